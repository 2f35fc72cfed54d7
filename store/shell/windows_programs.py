"""Windows' own file programs, each as the Unix command that does the same to files."""

import re
from collections.abc import Callable

from agent_time_machine.store.shell.programs import Use

# `/MIR`, `/R:3` or `/s/q`, and not `/home/me`. Git Bash needs the first slash twice.
_SWITCHES = re.compile(r"/?(?:/[-+\w?]+(?::.*)?|(?:/-?\w)+)", re.ASCII)


def switches_in(word: str) -> list[str]:
    """In lower case, and without their values. Empty if the word is something else."""
    if len(word) > 300 or not _SWITCHES.fullmatch(word):
        return []
    return word.partition(":")[0].lower().strip("/").split("/")


def _split(words: list[str]) -> tuple[set[str], list[str]]:
    switches = {one for word in words for one in switches_in(word)}
    return switches, [word.replace("\\", "/") for word in words if not switches_in(word)]


def _xcopy(use: Use) -> list[str]:
    switches, operands = _split(use.words)
    if "l" in switches or not operands:
        return ["ls"]
    *sources, destination = operands if operands[1:] else [*operands, "."]
    # Of a folder, it copies the content.
    sources = [f"{one}/." if use.is_folder(one) else one for one in sources]
    return ["cp", "--", *sources, destination + "/" * ("i" in switches)]


def _robocopy(use: Use) -> list[str]:
    switches, operands = _split(use.words)
    if "l" in switches or not operands[1:]:
        return ["ls"]
    options = ["--delete"] * bool(switches & {"mir", "purge"})
    options += ["--remove-source-files"] * bool(switches & {"mov", "move"})
    return ["rsync", *options, "--", operands[0].rstrip("/") + "/", operands[1]]


def _findstr(use: Use) -> list[str]:
    switches, operands = _split(use.words)
    options = ["-r"] * ("s" in switches) + ["-l"] * ("m" in switches)
    return ["grep", *options, "--", *["pattern"] * bool(switches & {"c", "g"}), *operands]


EQUIVALENTS: dict[str, Callable[[Use], list[str]]] = {
    "xcopy": _xcopy,
    "robocopy": _robocopy,
    "findstr": _findstr,
    **dict.fromkeys(("where", "tasklist"), lambda _: ["which"]),
}
