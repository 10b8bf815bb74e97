"""`python -m gaia_ml` is the program `gaia_ml`."""

import os
import sys

from ._program import program

if __name__ == "__main__":
    os.environ.setdefault("GAIA_PYTHON", sys.executable)
    os.execv(program(), [program(), *sys.argv[1:]])
