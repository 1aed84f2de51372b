"""Messages to a person, through Apprise."""
