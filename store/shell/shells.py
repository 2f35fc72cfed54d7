"""Which parser reads a text, and the text that one shell hands to another."""

import base64
import contextlib
import re

from agent_time_machine.store.model.timeline import Shell
from agent_time_machine.store.shell import syntax
from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.programs import Use
from agent_time_machine.store.shell.words import Command

_POSIX = ("sh", "bash", "zsh", "dash", "ksh")
_POWERSHELLS = ("powershell", "pwsh")
# A backslash in their arguments may be syntax, and not a part of a path.
NAMES = {
    **dict.fromkeys(_POSIX, Shell.SH),
    **dict.fromkeys(_POWERSHELLS, Shell.POWERSHELL),
    "cmd": Shell.CMD,
}
_WINDOWS_SUFFIXES = (".exe", ".cmd", ".bat", ".ps1")
# PowerShell's own options that take a value. Like the others, they may be cut short.
_VALUED = re.compile(
    r"ex\w*|ep|w\w*|o\w*|if|inp\w*|v\w*|conf\w*|custom\w*|settings\w*|psc\w*", re.ASCII
)
# Git Bash would make a path of `/c`, so there it is typed `//c`.
_CMD_OPTIONS = re.compile(r"(?i)(?://?[a-z](?::\w+)?)*?//?[ck](.*)", re.DOTALL)

Script = tuple[str, Shell]


def parse(text: str, shell: Shell) -> list[Command]:
    if shell is Shell.SH:
        return syntax.parse(text)
    # Most recorders never meet these two, and should not pay for compiling their patterns.
    from agent_time_machine.store.shell import cmd, powershell

    return cmd.parse(text) if shell is Shell.CMD else powershell.parse(text)


def program_name(typed: str) -> str:
    """`git` for `/usr/bin/git`, and for `C:\\Git\\cmd\\Git.exe`."""
    name = typed.rpartition("/")[2]
    if name[-4:].lower() in _WINDOWS_SUFFIXES:
        return name[:-4].rpartition("\\")[2].lower()
    return name


def scripts(name: str, use: Use) -> list[Script]:
    """Shell text that this command runs."""
    if name == "eval":
        return [(" ".join(use.words), Shell.SH)]
    if name in _POWERSHELLS:
        return [(text, Shell.POWERSHELL) for text in _for_powershell(name, use)]
    if name == "cmd":
        return [(text, Shell.CMD) for text in _for_cmd(use.words)]
    if name not in _POSIX:
        return []
    arguments = Arguments(use.words, "-o", leading=True)
    if arguments.has("-c"):
        return [(text, Shell.SH) for text in arguments.operands[:1]]
    return [] if arguments.operands else [(text, Shell.SH) for text in use.documents]


def _for_powershell(name: str, use: Use) -> list[str]:
    rest, moving = iter(use.words), ""
    for word in rest:
        option = word.lstrip("-/").lower() if re.fullmatch(r"(?:--?|//?)\w+", word) else ""
        if word == "-":
            break
        if not option:  # To pwsh that is a file, and to Windows PowerShell a command.
            return [" ".join([word, *rest])] if name == "powershell" else []
        if "command".startswith(option):
            text = " ".join(rest)
            return list(use.documents) if text == "-" else [moving + text]
        if "file".startswith(option):
            return []
        if option == "ec" or "encodedcommand".startswith(option):
            with contextlib.suppress(ValueError):
                return [moving + base64.b64decode(next(rest, "")).decode("utf-16-le")]
            return []
        if option == "wd" or option.startswith("wo"):
            moving = "Set-Location '{}' && ".format(next(rest, "").replace("'", "''"))
        elif _VALUED.fullmatch(option):
            next(rest, "")
    return list(use.documents)


def _for_cmd(words: list[str]) -> list[str]:
    for at, word in enumerate(words):
        if found := _CMD_OPTIONS.fullmatch(word[:200]):
            rest = [one for one in (word[found.start(1) :], *words[at + 1 :]) if one]
            # The caller puts back the quotes that its own shell took off.
            quoted = (f'"{one}"' if " " in one and rest[1:] else one for one in rest)
            return [" ".join(re.sub(r"^//(?=\w$)", "/", one) for one in quoted)]
    return []
