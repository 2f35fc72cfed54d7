"""The part of a plan that puts git's own state back.

| The work                                   | Its undo                                     |
|--------------------------------------------|----------------------------------------------|
| Deleted or rewrote a ref, a stash, `.git`  | Puts it back                                 |
| The same, and the ref has moved on since   | Leaves the ref; the commits get a new branch |
| Only added a commit, a branch or a tag     | Leaves it, unless everything is to go back   |
| Staged something                           | Unstages that, unless it is committed by now |
"""
