"""`python -m kubedrift`."""

import sys

from kubedrift.cli.main import main

sys.exit(main())
