"""What the decoding steps share. Its fields and its readers are in cursor.pxd."""

import cython


@cython.cclass
class Cursor:
    pass
