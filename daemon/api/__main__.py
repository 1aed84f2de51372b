"""`python -m nidsd`."""

import sys

from nidsd.daemon.cli.main import run_program

if __name__ == "__main__":
    sys.exit(run_program())
