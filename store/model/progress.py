"""How long work reports on itself."""

from collections.abc import Callable

# Takes what is being done, how many are done, and of how many if that is known.
Progress = Callable[[str, int, int | None], None]
