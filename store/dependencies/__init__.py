"""Package managers: their files, their commands, and what they installed. None is ever run."""
