"""What only Windows needs. The modules one folder up choose between this and `unix`."""
