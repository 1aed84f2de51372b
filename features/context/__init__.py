"""What the hosts of a flow have done lately, and the inputs of the default model."""
