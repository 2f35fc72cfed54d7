"""What to run so that the installed packages match the files again."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.store.dependencies.reinstalling import reinstalls
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import encode_path, some_names
from agent_time_machine.store.platform import typed_commands
from agent_time_machine.store.platform.system import HAS_SH


def install_hints(
    root: Path, changed: Mapping[str, bool], here: Path
) -> Iterator[tuple[str, Message]]:
    """Each command, and the sentence that gives it."""
    needed = reinstalls(root, changed)
    for one in needed:
        command = command_in(one.folder, one.words, here, returns=len(needed) > 1)
        yield command, Hint.INSTALL_AGAIN(some_names([*map(encode_path, one.paths)]), command)


def command_in(folder: Path, words: Sequence[str], here: Path, *, returns: bool = True) -> str:
    """To be typed in `here`. If it `returns`, the shell is there again for the next command."""
    line = typed_commands.joined(words)
    if folder != here:
        place = folder.relative_to(here) if folder.is_relative_to(here) else folder
        spelt = "./" * place.as_posix().startswith(("-", "+")) + place.as_posix()
        move = typed_commands.joined([typed_commands.CHANGE_FOLDER, spelt])
        line = f"{move}{typed_commands.THEN}{line}"
        line = f"({line})" if returns and HAS_SH else line
    return valid_text(line)
