"""``python -m nedgraph``."""

import sys

from nedgraph.cli import main

if __name__ == "__main__":
    sys.exit(main())
