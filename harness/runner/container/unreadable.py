"""Run inside the image: print one mounted file or folder that the container may not read, if there is any.

Usage: python -m harness.runner.container.unreadable FOLDER...
"""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    paths = (path for folder in sys.argv[1:] for path in Path(folder).rglob("*"))
    if denied := next((path for path in paths if not os.access(path, os.R_OK)), None):
        sys.stdout.buffer.write(os.fsencode(os.path.realpath(denied)))
