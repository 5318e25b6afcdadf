import sys

from crossgap.cli.main import main

sys.exit(main())
