"""An agent's own state: what of it is worth keeping, its backup, and the way back."""
