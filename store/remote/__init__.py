"""What leaves the machine: the secret scan, and the way to a git remote and back."""
