"""PowerShell's text as commands. Text that it would refuse is read as far as it goes.

Objects flow through its pipes, and of those only files are followed. They are the `items` here:
the words that stand for what `Get-ChildItem *.log` or `'a', 'b'` hands on.
"""

import re

from agent_time_machine.store.shell import cmdlets
from agent_time_machine.store.shell.cmdlets import Argument, Items
from agent_time_machine.store.shell.words import (
    Command,
    Kind,
    Parser,
    Word,
    as_path,
    assignment,
    environment_variable,
    literal,
    loop,
    unknown,
)

_SPACE = r"[ \t\r]|`\r?\n|<#.*?(?:#>|\Z)|#[^\n]*"
_BLANK = re.compile(rf"(?:{_SPACE})*+", re.DOTALL)
_LINES = re.compile(rf"(?:{_SPACE}|\n)*+", re.DOTALL)
_SEPARATOR = re.compile(r"&&|\|\||[;\n&]")
_PIPE = re.compile(r"\s*+\|(?!\|)")
_END = re.compile(r"[;\n|&)}]")
_REDIRECTION = re.compile(r"[1-6*]?(?:>&[12]|(>>?))|<")
_KEYWORD = re.compile(
    r"(?i)(?:(?:function|filter|class|enum)\s+[\w:-]+|(?:if|elseif|else|while|for|foreach|switch"
    r"(?:\s+-\w+)*|default|try|catch|finally|do|until|begin|process|end|param|trap))"
    r"(?=\s*[({\[])"
)
_PASSING_ON = re.compile(r"(?i)(?:return|throw|break|continue)(?![\w-])")
_FOREACH = re.compile(r"(?i)foreach\s*\(\s*\$(\w+)\s+in\b")
_TYPE = r"\[[\w.]++(?:\[[\w.,]*+\])?\]"
_CAST = re.compile(_TYPE)
_STATIC = re.compile(rf"({_TYPE})::(\w+)")
_ASSIGNMENT = re.compile(rf"(?:{_TYPE}\s*)?\$(?:(\w+):)?(\w+)([\w.\[\]'\"$]*+)\s*([-+*/]?)=(?!=)")
_KEY = re.compile(r"""(?:\w+|'[^']*+'|"[^"]*+")\s*=""")
_EXPRESSION = re.compile(r"""[$(\['"@{!,+-]|[0-9]++(?![\w\\/])""")
_INVOKING = re.compile(r"""&(?!&)|\.(?=[ \t$('"{])""")
_PARAMETER = re.compile(r"-([A-Za-z]\w*+)(?:(:)|(?![^\s;|&(){}]))")
_VARIABLE = re.compile(r"\$(?:(?:(\w+):)?(\w+|[?^$])|\{(?:(\w+):)?([^{}]{1,200})\})")
_MEMBER = re.compile(r"\.(\w+)|\[(?:[^\[\]\n]|\[[^\[\]\n]*+\])*+\]")
_BARE = re.compile(r"""[^ \t\r\n;&|(){},'"`$]+""")
_SINGLY_QUOTED = re.compile(r"'((?:[^']|'')*+)'?")
_HERE_STRING = re.compile(r"""@(['"])[ \t]*\r?\n""")
_QUOTED = re.compile(r'[^"`$]+')
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# These give the path of a file that they are asked of.
_SAME_FILE = ("fullname", "path", "pspath", "providerpath")
_DRIVE_OF_THE_ENVIRONMENT = "env"

Part = tuple[Kind, str]


def parse(text: str) -> list[Command]:
    return _Parser(text).commands()


class _Parser(Parser):
    def read_into(self, commands: list[Command], depth: int, *, closed: bool) -> None:
        self._statements(commands, depth, closed=closed)

    def _statements(
        self, commands: list[Command], depth: int, *, closed: bool, table: bool = False
    ) -> Items:
        """Adds to `commands` before its last, which stays empty. A `table` is `@{ a = 1 }`."""
        items: Items = []
        while self._take(_LINES) and self._goes_on(depth):
            if self._skip(")") or self._skip("}"):
                if closed:
                    break
            elif not (self._skip(";") or self._take(_PASSING_ON) or (table and self._take(_KEY))):
                start, count = self._at, len(commands)
                items += self._statement(commands, depth)
                self._take(_BLANK)
                if (found := self._take(_SEPARATOR)) and len(commands) > count:
                    commands[-2].separator = found[0]
                self._at += self._at == start
        return items

    def _statement(self, commands: list[Command], depth: int) -> Items:
        self._goes_on(depth)
        if found := self._take(_FOREACH):
            commands.insert(-1, command := loop(found[1].lower(), []))
            command.words += self._group(command, depth)
            return self._block(commands, depth)
        if self._take(_KEYWORD):
            return self._block(commands, depth)
        if found := self._take(_ASSIGNMENT):
            self._take(_LINES)
            values = self._statement(inner := [Command()], depth + 1)
            name = _variable_name(found[1], found[2])
            if found[3] or found[4]:  # A property, an element, or `+=`.
                values = [unknown(" ".join(value.raw for value in values))]
            is_simple = len(values) == 1 and values[0].listing is None
            command = assignment(name, values[0]) if is_simple else loop(name, values)
            command.inner, command.separator = [inner] * _does_something(inner), ";"
            commands.insert(-1, command)
            if "." in found[3] and not found[3].lower().endswith("encoding"):
                commands.insert(-1, Command(literal(cmdlets.UNKNOWN_CODE), separator=";"))
            return []
        return self._pipeline(commands, depth)

    def _block(self, commands: list[Command], depth: int) -> Items:
        """What follows `if`, `catch` and the like. Its variables and its folder last after it."""
        commands.insert(-1, opening := Command(literal("{"), separator="&&"))
        while self._take(_LINES) and self._goes_on(depth):
            if self._skip("("):
                self._group(opening, depth)
            elif not (self._take(_CAST) or self._skip(",")):
                break
        items = self._statements(commands, depth + 1, closed=True) if self._skip("{") else []
        commands.insert(-1, Command(literal("}"), separator=";"))
        return items

    def _pipeline(self, commands: list[Command], depth: int) -> Items:
        items: Items | None = None
        while True:
            start, command = self._at, Command(separator=";")
            is_invoked = self._take(_INVOKING) is not None
            is_expression = not is_invoked and self._sees(_EXPRESSION) is not None
            arguments = self._arguments(command, depth, is_expression)
            command.spelling = self._text[start : self._at].strip()[:300]
            if is_expression:
                items = cmdlets.evaluate(arguments, command)
            else:
                items = cmdlets.translate(arguments, items, command)
            commands.insert(-1, command)
            if not self._take(_PIPE):
                return items
            command.separator = "|"
            for _ in (part for item in items for part in item.parts):
                self._goes_on(depth)  # The next command copies each.
            self._take(_LINES)

    def _arguments(self, command: Command, depth: int, is_expression: bool) -> list[Argument]:
        arguments: list[Argument] = []
        while self._take(_BLANK) and self._goes_on(depth) and not self._sees(_END):
            start = self._at
            if found := self._take(_REDIRECTION):
                if found[1] and self._take(_BLANK):
                    paths = [*map(as_path, self._value(command, depth))]
                    command.written += paths
                    command.overwritten += paths * (found[1] == ">")
            elif self._skip(","):
                self._take(_LINES)
                values = self._value(command, depth, is_expression)
                if arguments:
                    arguments[-1].values.extend(values)
            elif found := self._take(_PARAMETER):
                values = self._value(command, depth) if found[2] and self._take(_BLANK) else []
                arguments.append(Argument(values, self._text[start : self._at], found[1].lower()))
            else:
                values = self._value(command, depth, is_expression)
                arguments.append(Argument(values, self._text[start : self._at]))
        return arguments

    def _value(self, command: Command, depth: int, is_expression: bool = False) -> Items:
        self._goes_on(depth)
        start = self._at
        if is_expression and (found := self._take(_STATIC)):
            values = self._call(f"{found[1]}::{found[2]}", command, depth)
        elif is_expression and self._take(_CAST):
            return self._value(command, depth + 1, is_expression)
        elif self._skip("(") or self._skip("@("):
            values = self._group(command, depth)
        elif self._skip("@{") or self._skip("{"):
            table = self._text[start] == "@"
            self._statements(inner := [Command()], depth + 1, closed=True, table=table)
            command.inner.append(inner)
            values = [unknown(self._text[start : self._at])]
        elif found := self._take(_HERE_STRING):
            text = self._until(f"\n{found[1]}@")
            self._at += 2
            command.documents.append(text)
            if found[1] == '"':
                inside = _Parser(text, self._pieces)
                values = [Word(inside._string(command, depth + 1, ending=False), text)]
            else:
                values = literal(text)
        else:
            values = self._word(command, depth, is_expression)
        while self._goes_on(depth) and (found := self._take(_MEMBER)):
            if found[1] and self._text.startswith("(", self._at):
                self._call(found[1], command, depth)
            if (found[1] or "").lower() not in _SAME_FILE:
                values = [unknown(self._text[start : self._at])]
        return values

    def _call(self, method: str, command: Command, depth: int) -> Items:
        """A method of .NET, as in `[IO.File]::Delete('a')`. With no brackets it is a property."""
        if not self._skip("("):
            return [unknown()]
        start, arguments = self._at, []
        while self._take(_LINES) and self._goes_on(depth) and not self._skip(")"):
            before = self._at
            arguments += self._arguments(command, depth + 1, is_expression=True)
            self._at += self._at == before
        values = arguments[0].values if arguments else []
        if arguments[1:]:  # An operator stands somewhere among them.
            values = [*values[:-1], unknown(self._text[start : self._at - 1])]
        run = cmdlets.method(method.lower(), values)
        run.spelling = f"{method}({self._text[start : self._at]}"[:300]
        command.inner += [[run]] * bool(run.words)
        return [unknown()]

    def _group(self, command: Command, depth: int) -> Items:
        items = self._statements(inner := [Command()], depth + 1, closed=True)
        command.inner += [inner] * _does_something(inner)
        return items

    def _word(self, command: Command, depth: int, is_expression: bool) -> Items:
        start = self._at
        parts: list[Part] = []
        while self._goes_on(depth):
            is_first = self._at == start
            if found := self._take(_SINGLY_QUOTED):
                parts.append((Kind.QUOTED, found[1].replace("''", "'")))
            elif self._skip('"'):
                parts += self._string(command, depth)
            elif self._text[self._at] in "$`":
                parts.append(self._expansion(command, depth))
                if is_first and self._sees(_MEMBER):
                    break
            elif found := self._take(_BARE):
                parts.append((Kind.QUOTED, found[0]))
            else:
                break
            # A string that begins a word also ends it.
            if is_first and self._text[start] in "'\"":
                break
            if is_expression and self._text.startswith("+", self._at):
                break
            if is_expression and self._text[start] == "+":
                self._at, parts = start + 1, [(Kind.QUOTED, "+")]
                break
        raw = self._text[start : self._at]
        if raw.lower() == "$null":
            return literal("/dev/null")
        if re.fullmatch(r"@\w+", raw):  # A table of parameters.
            return [unknown(raw)]
        if parts and re.match(r"~(?:[\\/]|$)", parts[0][1]) and parts[0][0] is Kind.QUOTED:
            parts[:1] = [(Kind.QUOTED_VARIABLE, "HOME"), (Kind.QUOTED, parts[0][1][1:])]
        return [Word(parts, raw)] if raw else []

    def _string(self, command: Command, depth: int, *, ending: bool = True) -> list[Part]:
        """After the opening `"`. Without `ending`, as in a here-string, a quote is only text."""
        parts: list[Part] = []
        while self._goes_on(depth):
            if found := self._take(_QUOTED):
                parts.append((Kind.QUOTED, found[0]))
            elif not self._skip('"'):
                parts.append(self._expansion(command, depth))
            elif not ending or self._skip('"'):
                parts.append((Kind.QUOTED, '"'))
            else:
                break
        return parts or [(Kind.QUOTED, "")]

    def _expansion(self, command: Command, depth: int) -> Part:
        if self._skip("`"):
            escaped = self._text[self._at : self._at + 1]
            self._at += 1
            return Kind.QUOTED, _ESCAPES.get(escaped, escaped)
        if found := self._take(_VARIABLE):
            name = _variable_name(found[1] or found[3], found[2] or found[4])
            return Kind.QUOTED_VARIABLE, name
        if self._skip("$("):
            items = self._group(command, depth)
            if len(items) == 1 and len(items[0].parts) == 1 and items[0].listing is None:
                return items[0].parts[0]
            return Kind.UNKNOWN, ""
        self._at += 1
        return Kind.QUOTED, "$"


def _variable_name(scope: str | None, name: str) -> str:
    """Case means nothing to PowerShell. Here its own are in lower case, and the others in upper."""
    name = name.lower()
    if (scope or "").lower() == _DRIVE_OF_THE_ENVIRONMENT or name in ("home", "pwd"):
        return environment_variable(name)
    return "_" if name == "psitem" else name


def _does_something(commands: list[Command]) -> bool:
    """Not if it only has a value, as `('a', 'b')` does."""
    return any(
        one.inner or one.written or (one.words and one.words[0].raw != "echo") for one in commands
    )
