"""`python -m fastmvc`."""

import sys

from fastmvc._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
