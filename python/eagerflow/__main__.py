"""`python -m eagerflow` is the `eagerflow` command."""

import sys

from eagerflow._cli import main

if __name__ == "__main__":
    sys.exit(main())
