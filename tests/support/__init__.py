"""What the tests share: real programs, a real control plane, and a way to run the command."""
