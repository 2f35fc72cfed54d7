"""A timeline on its way through a git remote: `tm push`, `tm pull`, and restoring from a pull.

It travels as one branch, `time-machine/NAME`, with a commit for each snapshot in the form that the
store uses. A snapshot that does not start where the last one ended has a "before" commit under it.
"""

BRANCHES = "time-machine/"
