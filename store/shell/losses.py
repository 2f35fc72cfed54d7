"""What a program takes away from the paths that it writes. `touch` and `chmod` take nothing."""

import os
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from agent_time_machine.store.shell import programs
from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.expanding import UNKNOWN
from agent_time_machine.store.shell.programs import Use, Writes
from agent_time_machine.store.shell.reading import words_of

_REMOVING = words_of("rm unlink rimraf shred")
_OVERWRITING = words_of("truncate dd sort uniq curl wget sponge sed gsed perl ruby")
# Another name has the content afterwards.
_PUTTING_AWAY = words_of("trash trash-put")


class How(Enum):
    REMOVED = auto()  # with all that is under it
    OVERWRITTEN = auto()  # if it is a file
    MOVED = auto()
    THINNED = auto()  # some of the files under it go, and only running would tell which
    CLEANED_IGNORED = auto()  # what git ignores under it goes
    CLEANED_UNTRACKED = auto()  # what git neither tracks nor ignores


class Loss(NamedTuple):
    path: str
    how: How


def losses_of(name: str, use: Use, writes: Writes) -> Iterator[Loss]:
    """`writes` is what the program's rule gave. Paths are as typed."""
    options = Arguments(use.words)
    if name == "git":
        yield from _git(use, writes)
    elif name in _REMOVING:
        takes_folders = name == "rimraf" or options.has("-r -R --recursive")
        chosen = writes.paths if takes_folders else use.without_folders(writes.paths)
        yield from (Loss(path, How.REMOVED) for path in chosen)
    elif name in _PUTTING_AWAY:
        yield from (Loss(path, How.MOVED) for path in writes.paths)
    elif name in _OVERWRITING or (name == "tee" and not options.has("-a --append")):
        yield from (Loss(path, How.OVERWRITTEN) for path in writes.paths)
    elif name in ("cp", "install", "mv") or (name == "ln" and options.has("-f --force")):
        yield from _transfer(use, moves=name == "mv")
    elif name == "find":
        run = [os.path.basename(words[0]) for words in programs.run_by_find(use)]
        if "-delete" in use.words or not _REMOVING.isdisjoint(run):
            yield from (Loss(path, How.REMOVED) for path in writes.swept)
    elif name == "rsync" and not options.has("-n --dry-run"):
        deletes = any(word.startswith("--del") for word in use.words)
        yield from (Loss(path, How.OVERWRITTEN) for path in writes.paths[-1:])
        yield from (Loss(path, How.THINNED) for path in writes.swept[-1:] if deletes)


def located(loss: Loss, cwd: str) -> Loss | None:
    """With an absolute path. `rm -r logs/$x` thins `logs`, and `rm -r $x` tells nothing."""
    path = os.path.join(cwd, loss.path)
    if UNKNOWN not in path:
        return Loss(path, loss.how) if loss.path else None
    spelt = UNKNOWN not in cwd and "/" in loss.path.partition(UNKNOWN)[0]
    folder = os.path.dirname(path.partition(UNKNOWN)[0])
    return Loss(folder, How.THINNED) if spelt and loss.how is How.REMOVED else None


def _transfer(use: Use, *, moves: bool) -> Iterator[Loss]:
    arguments = Arguments(use.words, "-t --target-directory -S --suffix -m -o -g")
    sources, landed = programs.copied(use, arguments)
    yield from (Loss(path, How.MOVED) for path in sources if moves)
    if not arguments.has("--no-clobber -n -b --backup"):
        yield from (Loss(path, How.OVERWRITTEN) for path in landed)


def _git(use: Use, writes: Writes) -> Iterator[Loss]:
    _, name, words = programs.git_command(use.words)
    arguments = Arguments(words, "-e --exclude")
    if name == "clean" and not arguments.has("-n --dry-run"):
        for folder in writes.swept or arguments.operands or ["."]:
            if arguments.has("-x -X"):
                yield Loss(folder, How.CLEANED_IGNORED)
            if not arguments.has("-X"):
                yield Loss(folder, How.CLEANED_UNTRACKED)
    elif name == "mv":
        yield from _transfer(use._replace(words=words), moves=True)
    elif name == "worktree" and words[:1] == ["move"]:
        yield from _transfer(use._replace(words=words[1:]), moves=True)
    elif name == "stash":
        yield from (Loss(path, How.MOVED) for path in writes.swept)
    elif name in ("rm", "worktree"):
        yield from (Loss(path, How.REMOVED) for path in writes.paths)
    elif name in ("restore", "checkout") and not arguments.has("--staged -S"):
        yield from (Loss(path, How.OVERWRITTEN) for path in writes.paths)
