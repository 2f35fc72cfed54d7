"""What Linux and macOS share, where Windows needs a module of its own."""
