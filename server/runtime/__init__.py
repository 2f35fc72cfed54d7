"""What each of our processes needs: the environment, the recorder's address, the log."""
