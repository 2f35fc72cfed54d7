"""How often an undo is right after later work, on real projects."""
