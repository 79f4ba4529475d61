import sys

from gec_eb_lib.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
