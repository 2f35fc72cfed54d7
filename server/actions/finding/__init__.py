"""Finding the change behind a line or a failure. Each module is imported alone, to start fast."""
