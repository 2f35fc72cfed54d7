"""The installs in a command line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent_time_machine.store.dependencies.ecosystems import MANAGERS, Manager
from agent_time_machine.store.dependencies.listings import canonical, requirement
from agent_time_machine.store.model.timeline import Shell
from agent_time_machine.store.shell.arguments import Arguments

_INSTALLERS = {one.program: one for one in MANAGERS if one.verbs}
_NAMES_ONE = re.compile(rf"\b(?:{'|'.join(_INSTALLERS)})[\d.]*+\b")
# A bare `yarn` installs.
_VERBS = {"yarn", *(verb for one in MANAGERS for verb in one.verbs.split())}
_VALUED = (
    "-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url --index -f "
    "--find-links -t --target -p --python --group -G --extra --package --prefix --workspace "
    "--filter --cwd -C --dir --directory --project --registry --no-binary --only-binary"
)
_CHANGES_NOTHING_HERE = "-g --global --dry-run --package-lock-only --lockfile-only -h --help"
_NODE_PACKAGE = re.compile(r"((?:@[\w.-]++/)?\w[\w.-]*+)(?:@(.++))?")


class Install(NamedTuple):
    manager: Manager
    # As it was typed, up to the subcommand: `.venv/bin/python -m pip`.
    program: tuple[str, ...]
    folder: str
    # Each with the version that was asked for, or "". With none, it may have changed any.
    packages: dict[str, str]
    removes: bool = False
    upgrades: bool = False


def installs_in(command: str, folder: str, shell: Shell = Shell.SH) -> Iterator[Install]:
    if not _NAMES_ONE.search(command) or _VERBS.isdisjoint(re.findall(r"\w++", command)):
        return
    # Most commands install nothing, and the shell parser takes long to import.
    from agent_time_machine.store.shell.expanding import UNKNOWN
    from agent_time_machine.store.shell.shells import program_name
    from agent_time_machine.store.shell.targets import find_targets

    for program, use in find_targets(command, folder, UNKNOWN, shell=shell).runs:
        typed, words, name = [program], [*use.words], program_name(program)
        if name == "uv" and words[:1] == ["pip"]:
            typed, words, name = [program, "pip"], words[1:], "pip"
        elif name.startswith("py") and words[:1] == ["-m"] and words[1:]:
            typed, words, name = [program, *words[:2]], words[2:], words[1]
        manager = _INSTALLERS.get(name.rstrip("0123456789."))
        arguments = Arguments(words, _VALUED)
        verb, *operands = arguments.operands or ["install" * (name == "yarn" and not words)]
        if manager and verb in manager.verbs.split() and not arguments.has(_CHANGES_NOTHING_HERE):
            named = filter(None, (_package(manager, one) for one in operands if verb != "sync"))
            yield Install(
                *(manager, tuple(typed), folder if UNKNOWN in use.cwd else use.cwd),
                {canonical(name): version for name, version in named},
                removes=verb in ("uninstall", "un", "remove", "rm"),
                upgrades=verb.startswith("up") or arguments.has("-U --upgrade"),
            )


def _package(manager: Manager, word: str) -> tuple[str, str] | None:
    if manager.language == "javascript":
        found = _NODE_PACKAGE.fullmatch(word)
        return found and (found[1], found[2] or "")
    if wheel := re.fullmatch(r"(?:.*/)?([\w.]++)-(\d[^-]*?)(?:-.*\.whl|\.tar\.gz)", word):
        return wheel[1], wheel[2]
    name, version = requirement(word) or ("", "")
    return (name, re.sub("^(?:==|@)", "", version)) if name else None
