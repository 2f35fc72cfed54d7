"""The passwords that the commands in a text are given, by `password_programs`.

The text may be a command, or a prompt or output that quotes one. So a program is looked for at
every word, which also finds it after `ssh host` or `docker exec box`, and inside every quotation.
Nor does a text say which shell it is for, so it is read as each that it could be for.
"""

import re
from collections.abc import Iterator

from agent_time_machine.store.model.timeline import Shell
from agent_time_machine.store.platform.system import HAS_SH
from agent_time_machine.store.redaction.password_phrases import is_ordinary_word
from agent_time_machine.store.redaction.password_programs import (
    Program,
    may_hold_password,
    programs_called,
)
from agent_time_machine.store.shell import shells
from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.words import Command, Kind, Word

_DEEPEST = 4
_MOST_ARGUMENTS = 100
_MOST_INPUT = 200
_LONGEST_VALUE = 10_000
_OPENINGS = ("'", '"', "`", "(", "{ ")
_CONTRACTION = re.compile(r"(?<=[A-Za-z])'(?=(?:s|t|m|d|re|ve|ll) )")
_ECHOING = ("echo", "printf", "yes")
# A program's name among their arguments is only text, as in `| grep passwd`.
_TAKE_TEXT = ("grep", "egrep", "fgrep", "rg", "sed", "awk", "tee", "findstr")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.ASCII | re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_WORD = re.compile(r"[\w./-]+=?")
# What PowerShell or cmd would read otherwise than sh does.
_SIGNS = {
    Shell.POWERSHELL: re.compile(r"""(?i)[`\\]|\$\w+\s*[:=]|['"@)\w]\s*\||pwsh|powershell"""),
    Shell.CMD: re.compile(r"""(?i)\^|%\w+%|\bset +"?\w+=|\bcmd\b|\.exe\b"""),
}
# Where their commands may begin in a sentence, before the name of any program.
_WINDOWS_START = re.compile(
    r"""(?i)(?<!\S)(?:(?:'[^']{1,200}+'|"[^"]{1,200}+") *\||\$[\w:]+ *=|set +"?\w+=|write-output)"""
)
_CODE_SPAN = re.compile(r"(?<![^\s(])`([^`\s][^`\n]*+)(?<! )`(?![^\s.,;:)])")
# A switch, a share or a drive.
_NO_OPERAND = re.compile(r"[/\\].*|[A-Za-z]:")
_SLASH = re.compile(r"[/\\]")
_FORMAT = re.compile(r"%[sbq]")
# A variable that is not set here, a command's output, a file, a placeholder, or an answer.
_NO_PASSWORD = re.compile(
    r"\$\{?\w*\}?|%\w+%|-|file://.*|<[\w -]+>|\.{3}|\*+|(?i:\$env:\w+|y|n|yes|no)"
)


def passwords_in(text: str) -> list[str]:
    """As the programs receive them, so without the shell's quotes."""
    found = _read(_CONTRACTION.sub("", text), Shell.SH)
    for shell, signs in _SIGNS.items():
        if signs.search(text) or not HAS_SH:
            for value in _read(_without_markdown(text, shell), shell):
                # To cmd, sh's quotes and the end of its subshell are a part of the word.
                if (bare := value.strip("')")) and bare not in found:
                    found[value] = None
    return list(found)


def _read(text: str, shell: Shell) -> dict[str, None]:
    reader = _Reader(len(text))
    reader.text(text, shell, [], 0)
    # Prose is no shell text: one stray quote or # would hide all that follows it.
    for line in dict.fromkeys(text.splitlines()):
        if may_hold_password(line) and (command := _from_first_program(line, shell)) != text:
            reader.text(command, shell, [], 0)
    return reader.found


def _without_markdown(text: str, shell: Shell) -> str:
    """A command between backticks gets a line of its own, as sh would run it by itself."""
    text = _CODE_SPAN.sub(r"\n\1\n", text)
    if shell is Shell.CMD:
        # It may be another shell's after all, whose `; ` ends a command. And in
        # `set A=x && run %A%`, x is meant for a password, though cmd fills in `%A%` too early.
        return re.sub(r"%(\w+)%", r"!\1!", text).replace("; ", "\n")
    return text


def _from_first_program(line: str, shell: Shell) -> str:
    start = None if shell is Shell.SH else _WINDOWS_START.search(line)
    for word in _WORD.finditer(line, 0, start.start() if start else len(line)):
        if word[0] in _ECHOING or word[0].endswith("=") or programs_called(word[0]):
            before = line[: word.start()]
            opening = next((mark for mark in _OPENINGS if before.endswith(mark)), "")
            return opening + line[word.start() :]
    return line[start.start() :] if start else ""


class _Reader:
    def __init__(self, length: int) -> None:
        self.found: dict[str, None] = {}
        self._variables: dict[str, str] = {}
        # Variables may add this much text in all, so that `a=$a$a` cannot grow without end.
        self._room = _LONGEST_VALUE + length

    def text(self, text: str, shell: Shell, fed: list[str], depth: int) -> None:
        if depth <= _DEEPEST and may_hold_password(text + "|" * bool(fed)):
            self._script(shells.parse(text, shell), shell, fed, depth)

    def _script(
        self, commands: list[Command], shell: Shell, given: list[str], depth: int
    ) -> list[str]:
        """`given` are the lines on its standard input. Returns the lines that it spells out."""
        printed: list[str] = []
        fed, group = given, 0
        for command in commands:
            inner = [line for one in command.inner for line in self._script(one, shell, fed, depth)]
            words = [self._value(word, inner) for word in _as_typed(command, shell)]
            for word in words:
                if assignment := _ASSIGNMENT.fullmatch(word):
                    self._variables[assignment[1]] = assignment[2]
            documents = self._documents(command)
            lines = [line for one in documents for line in one.splitlines()]
            fed = (lines or (inner if command.read or not words else []) or fed)[:_MOST_INPUT]
            self._command(words, fed)
            quoted_for = shell
            for quotation in (*words, *documents):
                if " " in quotation:
                    self.text(quotation, quoted_for, fed, depth + 1)
                quoted_for = shells.NAMES.get(shells.program_name(quotation), quoted_for)
            group = len(printed) if words[:1] == ["{"] else group
            output = printed[group:][:_MOST_INPUT] if words == ["}"] else _echoed(words) or fed
            if command.separator in ("|", "|&"):
                fed = output
            else:
                printed += output[: _MOST_INPUT - len(printed)]
                fed = given
        return printed

    def _documents(self, command: Command) -> list[str]:
        strings = {word.raw: self._value(word, []) for word in command.here_strings}
        return [
            strings.get(one) or _VARIABLE.sub(lambda found: self._variable(found[1]), one)
            for one in command.documents
        ]

    def _value(self, word: Word, substituted: list[str]) -> str:
        pieces = []
        for kind, text in word.parts:
            if kind in (Kind.VARIABLE, Kind.QUOTED_VARIABLE):
                pieces.append(self._variable(text))
            elif kind is Kind.UNKNOWN:
                pieces.append(substituted[0][:200] if len(substituted) == 1 else "$")
            else:
                pieces.append(text)
        return "".join(pieces)

    def _variable(self, name: str) -> str:
        value = self._variables.get(name)
        if value is None or len(value) > self._room:
            return f"${name}"
        self._room -= len(value)
        return value

    def _command(self, words: list[str], fed: list[str]) -> None:
        if words and words[0] in _TAKE_TEXT:
            return
        seen = set()
        for at, word in enumerate(words):
            # `/etc/passwd` is a file, and `/usr/bin/passwd` a program.
            is_file = "/" in word and "bin/" not in word and not word.lower().endswith(".exe")
            if word in seen or (at and is_file):
                continue
            seen.add(word)
            for program in programs_called(word):
                start = at + bool(program.names)
                for secret in _secrets(program, words[start : start + _MOST_ARGUMENTS], fed):
                    if secret.strip() and not _NO_PASSWORD.fullmatch(secret):
                        self.found[secret] = None


def _as_typed(command: Command, shell: Shell) -> list[Word]:
    """The parsers for PowerShell and cmd look for files, and give sh's words for a command."""
    if shell is Shell.SH:
        return command.words
    words = [*map(_with_backslashes, command.words)]
    # `'a' | b` has become `echo a | b`. So has prose such as `+ cat a | b`, which prints no "cat".
    if words and words[0].raw == "echo" and not command.spelling[:1].isalpha():
        return [words[0], *(one for one in words[1:] if one.raw.startswith(("'", '"', "$")))]
    return words


def _with_backslashes(word: Word) -> Word:
    slashes = iter(_SLASH.findall(word.raw))
    parts = [(kind, _SLASH.sub(lambda _: next(slashes, "/"), text)) for kind, text in word.parts]
    return word._replace(parts=parts)


def _echoed(words: list[str]) -> list[str]:
    """The lines that an `echo`, `printf` or `yes` among these words prints."""
    names = [word.rpartition("/")[2] for word in words]
    # The last, since "yes" may also be a word of the sentence before the command.
    starts = [at for at, name in enumerate(names[:-1]) if name in _ECHOING]
    if not starts:
        return []
    name, rest = names[starts[-1]], words[starts[-1] + 1 :]
    while rest[1:] and re.fullmatch(r"-[neE]+|--", rest[0]):
        rest = rest[1:_MOST_ARGUMENTS]
    text = " ".join(rest)
    if name == "printf" and _FORMAT.search(rest[0]):
        values, holes = iter(rest[1:]), len(_FORMAT.findall(rest[0]))
        rounds = min(-(-len(rest[1:]) // holes), 8) or 1
        text = _FORMAT.sub(lambda _: next(values, ""), rest[0] * rounds)
    return [line for line in re.split(r"\\[nr]|\n", text) if line][:_MOST_INPUT]


def _secrets(program: Program, words: list[str], fed: list[str]) -> Iterator[str]:
    arguments = Arguments(words, program.valued, leading=program.leading)
    if program.leading:
        words = words[: len(words) - len(arguments.operands)]
    operands = arguments.operands
    if program.is_windows:
        operands = [one for one in operands if not _NO_OPERAND.fullmatch(one)]
        operands[:1] = [one.lower() if program.given else one for one in operands[:1]]
    for either in program.given.split():
        choices = either.split("|")
        commands = [choice for choice in choices if not choice.startswith("-")]
        # `profile.work.aws_session_token` is that setting too.
        named = [at for at, one in enumerate(operands) if one.rpartition(".")[2] in commands]
        if named:
            operands = operands[named[0] + 1 :]
        elif not arguments.has(" ".join(choices)) and set(choices).isdisjoint(words):
            return
    # "the vault login fails" is a sentence.
    is_sentence = not any(word.startswith(("-", "/")[: 1 + program.is_windows]) for word in words)
    chosen = [
        one for one in operands[program.operands] if not (is_sentence and is_ordinary_word(one))
    ]
    for value in (*_option_values(program, words), *fed[: program.lines], *chosen):
        if program.after.startswith("?"):
            name, mark, rest = value.partition(program.after[1:])
            yield value if not mark else rest * (name in ("token", "password"))
        else:
            yield value.partition(program.after)[2] if program.after else value


def _option_values(program: Program, words: list[str]) -> Iterator[str]:
    for option in program.options.split():
        name = option.removesuffix("+")
        short = program.clusters and len(name) == 2
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if program.is_windows:
                word = word[: len(name)].lower() + word[len(name) :]
            ends_cluster = short and re.fullmatch(rf"-[A-Za-z]{{1,3}}{name[1]}", word)
            if word.startswith(f"{name}="):
                yield word[len(name) + 1 :]
            elif word.startswith(name) and word != name and (short or name != option):
                yield word[len(name) :]
            elif name == option and (word == name or ends_cluster):
                yield following
