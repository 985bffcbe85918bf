"""`python -m kubedrift`."""

from kubedrift.cli.process import kubedrift

if __name__ == "__main__":
    kubedrift()
