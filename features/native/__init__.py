"""What every compiled module needs: memory, and primitives to inline."""
