"""What the agents' files are written with: `Agent`, and the values that it holds."""
