"""The state of the user's git repositories: reading it, storing it, and putting it back."""
