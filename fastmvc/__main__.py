"""`python -m fastmvc`."""

import sys

from fastmvc._command.main import main

if __name__ == "__main__":
    sys.exit(main())
