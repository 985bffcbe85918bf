"""`python -m kubedrift`."""

from kubedrift.cli.process import kubedrift

kubedrift()
