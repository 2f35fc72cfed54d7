"""Taking keys and passwords out of prompts, commands and output. `redacting` is the way in."""
