"""Why the user's repository could not be read or changed."""

import os

from agent_time_machine.store.model.errors import TimeMachineError


class GitDamaged(TimeMachineError):
    """One of git's files cannot be read or parsed, or is half written."""

    def __init__(self, path: bytes) -> None:
        super().__init__(
            f"Git's file {os.fsdecode(path)} is damaged or cannot be read.",
            hint="Mend the repository, then try again.",
        )
        self.path = path


class GitLocked(TimeMachineError):
    """Another program holds one of git's locks. `path` is the `.lock` file."""

    def __init__(self, path: bytes) -> None:
        super().__init__(
            f"Another program holds git's lock {os.fsdecode(path)}.",
            hint="Try again when git has finished. If no git is running, delete that file.",
        )
        self.path = path


class RefMoved(TimeMachineError):
    """A ref, or a path in the index, is not as expected or has another in its way."""

    def __init__(self, name: bytes) -> None:
        super().__init__(
            f"{os.fsdecode(name)} has changed in git meanwhile.", hint="Make a new plan."
        )
        self.name = name
