"""Reading source code without running it, roughly, in any language, and even while it is broken."""
