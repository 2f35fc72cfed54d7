"""The text of sh and bash as commands. Text that they would refuse is read as far as it goes."""

import re
from collections.abc import Iterator

from agent_time_machine.store.shell.words import Command, Kind, Parser, Word

_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"[0-9]{0,4}(&>>?|>>|>\||>&|<<<|<<-?|<&|<>|[<>](?!\())")
_SEPARATOR = re.compile(r"&&|\|\||\|&?|;;?&?|&|\n")
_BARE = re.compile(r"""[^ \t\r\n;&|<>()'"\\$`]+""")
_QUOTED = re.compile(r'[^"\\$`]+')
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?\?[^{}]{0,200})?\})", re.ASCII)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`?", re.DOTALL)
_C_STRING = re.compile(r"\$'((?:[^'\\]|\\.)*+)'?", re.DOTALL)
_C_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{1,2}|[0-3]?[0-7]{1,2}|u[0-9a-fA-F]{4}|.)", re.DOTALL)
_C_LETTERS = dict(zip(b"abefnrtv\\'\"", b"\a\b\x1b\f\n\r\t\v\\'\"", strict=True))


def parse(text: str) -> list[Command]:
    return _Parser(text).commands()


class _Parser(Parser):
    def __init__(self, text: str, pieces: Iterator[int] | None = None) -> None:
        super().__init__(text, pieces)
        self._awaited: list[tuple[Command, str, bool]] = []

    def read_into(self, commands: list[Command], depth: int, *, closed: bool) -> None:
        cases = 0
        while self._take(_BLANK) and self._goes_on(depth):
            command = commands[-1]
            raw = [word.raw for word in command.words[:2] + command.words[-1:]]
            comparing = "[[" in raw[:2] and raw[-1] != "]]"
            if comparing and self._text[self._at] in "<>()&|":
                self._at += 1
            elif found := self._take(_REDIRECTION):
                self._redirect(command, found[1], depth)
            elif found := self._take(_SEPARATOR):
                if found[0] == "\n":
                    self._read_documents()
                if command != Command():
                    command.separator = found[0]
                    commands.append(Command())
            elif self._text.startswith("((", self._at) and self._skip_arithmetic():
                continue
            elif self._skip("("):
                command.inner.append(self.script(depth + 1, closed=True))
                commands += [Command()] if command.words else []  # A function's body follows.
            elif self._skip(")"):
                if closed and not cases:
                    break
                command.words.clear()  # It was a pattern of a `case`.
            else:
                command.words.append(word := self._word(command, depth))
                if len(command.words) == 1:
                    cases = max(cases + (word.raw == "case") - (word.raw == "esac"), 0)

    def _redirect(self, command: Command, operator: str, depth: int) -> None:
        self._take(_BLANK)
        word = self._word(command, depth)
        if operator in ("<<", "<<-"):
            end = re.sub(r"""['"\\]""", "", word.raw)
            self._awaited.append((command, end, operator == "<<-"))
        elif operator == "<<<":
            command.documents.append(word.raw)
            command.here_strings.append(word)
        elif operator in ("<", "<&"):
            command.read.append(word)
        elif operator != ">&" or not re.fullmatch(r"[0-9]*-?", word.raw):
            command.written.append(word)
            command.overwritten += [word] * (operator not in (">>", "&>>", "<>"))

    def _read_documents(self) -> None:
        for command, end, indented in self._awaited:
            start = stop = self._at
            while self._at < len(self._text):
                line = self._until("\n").removesuffix("\r")
                if (line.lstrip("\t") if indented else line) == end:
                    break
                stop = self._at
            command.documents.append(self._text[start:stop].removesuffix("\n"))
        self._awaited.clear()

    def _word(self, command: Command, depth: int) -> Word:
        start, quoted = self._at, False
        parts: list[tuple[Kind, str]] = []
        while self._goes_on(depth):
            if found := self._take(_QUOTED if quoted else _BARE):
                parts.append((Kind.QUOTED if quoted else Kind.BARE, found[0]))
            elif self._skip('"'):
                quoted = not quoted
                parts.append((Kind.QUOTED, ""))
            elif self._skip("\\"):
                escaped = self._text[self._at : self._at + 1]
                self._at += 1
                if escaped != "\n":
                    stays = quoted and escaped not in '$`"\\'
                    parts.append((Kind.QUOTED, "\\" * stays + escaped))
            elif self._text[self._at] in "$`":
                parts.append(self._expansion(command, depth, quoted))
            elif self._skip("'"):
                parts.append((Kind.QUOTED, self._until("'")))
            elif self._skip("<(") or self._skip(">("):
                command.inner.append(self.script(depth + 1, closed=True))
                parts.append((Kind.QUOTED, "/dev/fd/0"))
            else:
                break
        return Word(parts, self._text[start : self._at])

    def _expansion(self, command: Command, depth: int, quoted: bool) -> tuple[Kind, str]:
        variable = Kind.QUOTED_VARIABLE if quoted else Kind.VARIABLE
        if found := self._take(_VARIABLE):
            return variable, found[1] or found[2]
        if self._skip("$(pwd)") or self._skip("`pwd`"):
            return variable, "PWD"
        if not quoted and (found := self._take(_C_STRING)):
            return Kind.QUOTED, _unescape(found[1])
        if found := self._take(_BACKTICKS):
            inner = _Parser(re.sub(r"\\([`\\$])", r"\1", found[1]), self._pieces)
            command.inner.append(inner.script(depth + 1, closed=False))
            return Kind.UNKNOWN, ""
        self._at += 1
        following = self._text[self._at : self._at + 1]
        if self._text.startswith("((", self._at) and self._skip_arithmetic():
            pass
        elif self._skip("("):
            command.inner.append(self.script(depth + 1, closed=True))
        elif self._skip("{"):
            self._until("}")
        elif following and following in "0123456789@*#?$!-":
            self._at += 1
        else:
            return Kind.QUOTED, "" if following == '"' and not quoted else "$"
        return Kind.UNKNOWN, ""

    def _skip_arithmetic(self) -> bool:
        """False where the two brackets open two subshells."""
        depth = 0
        for offset, character in enumerate(self._text[self._at + 1 : self._at + 200], 1):
            depth += (character == "(") - (character == ")")
            if not depth:
                if not self._text.startswith("))", self._at + offset):
                    break
                self._at += offset + 2
                return True
        return False


def _unescape(text: str) -> str:
    def meaning(match: re.Match[bytes]) -> bytes:
        code = match[1]
        if code[0] in b"01234567":
            return bytes([int(code, 8)])
        if len(code) > 1:
            number = int(code[1:], 16)
            return chr(number).encode(errors="replace") if len(code) == 5 else bytes([number])
        return bytes([_C_LETTERS[code[0]]]) if code[0] in _C_LETTERS else match[0]

    raw = _C_ESCAPE.sub(meaning, text.encode(errors="surrogateescape"))
    return raw.decode(errors="surrogateescape")
