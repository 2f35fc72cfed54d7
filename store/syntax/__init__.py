"""Reading source code without running it, even while it is broken."""
