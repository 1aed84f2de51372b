"""What the decoding steps share. Its fields and its readers are in cursor.pxd."""

import cython


@cython.cclass
class Cursor:
    """A position in a frame, with the ends of its captured and its declared bytes."""
