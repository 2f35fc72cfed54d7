"""The text of cmd.exe as commands, with those that are built into it put in sh's terms."""

import re
from collections.abc import Callable

from agent_time_machine.store.shell import shells
from agent_time_machine.store.shell.programs import RENAMING
from agent_time_machine.store.shell.windows_programs import switches_in
from agent_time_machine.store.shell.words import (
    Command,
    Kind,
    Listing,
    Parser,
    Word,
    as_path,
    assignment,
    environment_variable,
    literal,
    loop,
    unknown,
)

_BLANK = re.compile(r"(?:[ \t\r]|\^\r?\n)*")
_START = re.compile(r"(?i)(?:[ \t\r@]|(?:call|else)\b)*(?:(?:rem\b|:)[^\n]*)?")
_SEPARATOR = re.compile(r"&&|\|\||[&|\n]")
_REDIRECTION = re.compile(r"[0-9]?(?:[<>]&[0-9]|(>>|[<>]))")
_PLAIN = re.compile(r'[^ \t\r\n&|<>()"^%!,;]+')
_QUOTED = re.compile(r'[^"%!\n]+')
_VARIABLE = re.compile(r"([%!])([A-Za-z_][\w()]{0,80})(:[^%!\n]{1,80})?\1")
# With `~f` it is the same file by its whole path. Any other letter takes a part of that.
_LOOP_VARIABLE = re.compile(r"%%?(~[fdpnxsatz]{0,9})?([A-Za-z0-9])")
_OPERAND = r'(?:"[^"\n]*+"|[^\s"=])++'
_CONDITION = re.compile(
    rf"(?i)if\s+(?:/i\s+)?(?:not\s+)?(?:(?:exist|defined|errorlevel)\s+{_OPERAND}"
    rf"|{_OPERAND}\s*(?:==|equ|neq|lss|leq|gtr|geq)\s*{_OPERAND})"
)
_FOR = re.compile(r'(?i)for\s+((?:(?:"[^"\n]*+"|[^\s"%]++)\s+){0,4})%%?([A-Za-z])\s+in\s*\(')
_DO = re.compile(r"(?i)\s*do\b")
# These need no space before their first argument, as in `cd..`, `echo.` and `rd/s`.
_JOINED = re.compile(r"(?i)(?:cd|chdir)(?=[.\\/])|echo[.:(]|(?:del|erase|rd|rmdir|dir)(?=/)")
_NULL = literal("/dev/null")[0]
_PICKING = Listing(wildcards="*?")


def parse(text: str) -> list[Command]:
    return _Parser(text).commands()


class _Parser(Parser):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._loop_variables: set[str] = set()
        # cmd fills in a whole line before it runs any of it, so `%X%` does not have these yet.
        self._set_on_line: set[str] = set()

    def read_into(self, commands: list[Command], depth: int, *, closed: bool) -> None:
        while self._take(_START) and self._goes_on(depth):
            if found := self._take(_SEPARATOR):
                if found[0] == "\n" and not closed:
                    self._set_on_line.clear()
                if commands[1:] and (found[0] != "\n" or commands[-2].separator == ";"):
                    commands[-2].separator = ";" if found[0] in ("&", "\n") else found[0]
            elif self._skip(")"):
                if closed:
                    break
            elif self._skip("("):
                commands.insert(-1, Command(literal("{"), separator="&&"))
                self.read_into(commands, depth + 1, closed=True)
                commands.insert(-1, self._command(depth, closed, "}"))
            elif self._take(_CONDITION):
                commands.insert(-1, Command(literal("if", "true"), separator="||"))
                commands.insert(-1, Command(literal("fi"), separator="||"))
            elif found := self._take(_FOR):
                commands.insert(-1, self._loop(found[1].split(), found[2], depth))
            else:
                joined = self._take(_JOINED)
                commands.insert(-1, self._command(depth, closed, joined and joined[0].strip(".:(")))

    def _loop(self, options: list[str], name: str, depth: int) -> Command:
        switches = {one for option in options for one in switches_in(option)}
        words, inner = [], []
        if self._take(_BLANK) and "f" in switches and self._skip("'"):
            inner.append(_Parser(self._until("'")).script(depth + 1, closed=False))
        while self._take(_BLANK) and self._goes_on(depth) and not self._skip(")"):
            word = self._word(depth, closed=True)
            self._at += not word.raw
            words += [word] * bool(word.raw)
        self._take(_DO)
        self._loop_variables.add(name)
        if "r" in switches:
            top = next((one for one in options if not switches_in(one)), ".").strip('"')
            words = [one._replace(parts=[(Kind.QUOTED, f"{top}/"), *one.parts]) for one in words]
        folders = "d" in switches
        listing = _PICKING._replace(deep="r" in switches, files=not folders, folders=folders)
        values = [unknown()] if switches & {"f", "l"} else _picked(words, listing)
        command = loop(f"%{name}", values)
        command.inner = inner
        return command

    def _command(self, depth: int, closed: bool, name: str | None) -> Command:
        """One simple command, or with the name `}` the redirections after a group."""
        start, command = self._at, Command(literal(name) if name else [], separator=";")
        while self._take(_BLANK) and self._goes_on(depth):
            if found := self._take(_REDIRECTION):
                if found[1] and self._take(_BLANK):
                    _redirect(command, found[1], self._word(depth, closed))
            elif name == "}":
                return command
            elif (word := self._word(depth, closed, whole=_is_handed_on(command))).raw:
                command.words.append(word)
            elif not (self._skip(",") or self._skip(";") or self._skip(" ")):
                break
        if name == "}" or not command.words:
            return command
        command.spelling = ((name or "") + self._text[start : self._at]).strip()[:300]
        program, *arguments = command.words
        name = program.text.lower()
        if name == "set":
            command.words = self._set(command.spelling, arguments)
        elif name in _BUILT_IN:
            switches = {one for word in arguments for one in switches_in(word.text)}
            operands = [_path(word) for word in arguments if not switches_in(word.text)]
            command.words = _BUILT_IN[name](switches, operands, command)
        elif shells.program_name(name) in shells.NAMES:
            command.words = [*literal(shells.program_name(name)), *arguments]
        else:
            program = as_path(program) if re.search(r"[\\/$]", name) else literal(name)[0]
            command.words = [program, *_picked(arguments)]
        return command

    def _set(self, spelling: str, arguments: list[Word]) -> list[Word]:
        whole = _joined(arguments)
        parts = [part for part in whole.parts if part != (Kind.QUOTED, "")]
        name, equals, value = (parts[0][1] if parts else "").partition("=")
        if not (equals and name.isascii() and name.isidentifier()):
            return literal("true")
        self._set_on_line.add(name := environment_variable(name))
        typed = spelling.partition("=")[2].strip('"')
        return assignment(name, as_path(Word([(Kind.QUOTED, value), *parts[1:]], typed))).words

    def _word(self, depth: int, closed: bool, *, whole: bool = False) -> Word:
        """With `whole`, a comma or semicolon does not end it."""
        start, quoted = self._at, False
        parts: list[tuple[Kind, str]] = []
        while self._goes_on(depth):
            character = self._text[self._at]
            if found := self._take(_QUOTED if quoted else _PLAIN):
                parts.append((Kind.QUOTED, found[0]))
            elif self._skip('"'):
                quoted = not quoted
                parts.append((Kind.QUOTED, ""))
            elif self._skip("^"):
                if self._text.startswith(" ", self._at):  # The command itself still splits there.
                    break
                parts.append((Kind.QUOTED, self._text[self._at : self._at + 1].strip("\r\n")))
                self._at += 1
            elif variable := self._variable():
                parts.append(variable)
            elif character in "%!(" + ",;" * whole + ")" * (not closed):
                parts.append((Kind.QUOTED, character))
                self._at += 1
            else:
                break
        return Word(parts, self._text[start : self._at])

    def _variable(self) -> tuple[Kind, str] | None:
        whole, looping = self._sees(_VARIABLE), self._sees(_LOOP_VARIABLE)
        if looping and (looping[2] in self._loop_variables or looping[2].isdigit()):
            self._at = looping.end()
            is_known = looping[1] in (None, "~", "~f")
            return (Kind.QUOTED_VARIABLE, f"%{looping[2]}") if is_known else (Kind.UNKNOWN, "")
        if whole is None:
            return None
        self._at, name = whole.end(), environment_variable(whole[2])
        if whole[3] or (whole[1] == "%" and name in self._set_on_line):
            return Kind.UNKNOWN, ""
        return Kind.QUOTED_VARIABLE, "PWD" if name == "CD" else name


def _is_handed_on(command: Command) -> bool:
    """Whether its arguments go to a program, or to `echo`, as they were typed."""
    name = command.words[0].text.lower() if command.words else None
    return name == "echo" or (name is not None and name not in _BUILT_IN)


def _redirect(command: Command, operator: str, word: Word) -> None:
    (command.read if operator == "<" else command.written).append(path := _path(word))
    command.overwritten += [path] * (operator == ">")


def _path(word: Word) -> Word:
    return _NULL if word.text.lower() in ("nul", "nul:", "con") else as_path(word)


def _picked(words: list[Word], listing: Listing = _PICKING) -> list[Word]:
    """`*.*` is every name, with a dot or without."""
    return [
        as_path(Word([(k, text.replace("*.*", "*")) for k, text in word.parts], word.raw, listing))
        for word in words
    ]


def _joined(words: list[Word]) -> Word:
    parts = [part for word in words for part in ((Kind.QUOTED, " "), *word.parts)]
    return Word(parts[1:], " ".join(word.raw for word in words))


def _delete(switches: set[str], operands: list[Word], _: Command) -> list[Word]:
    listing = _PICKING._replace(inside=True, deep="s" in switches, folders=False)
    return [*literal("rm", "--"), *_picked(operands, listing)]


def _copy(_: set[str], operands: list[Word], command: Command) -> list[Word]:
    if not any("+" in word.text for word in operands[:-1]) and _NULL not in operands[:1]:
        sources, destination = operands[:-1] or operands, operands[1:][-1:] or literal(".")
        listing = _PICKING._replace(inside=True, folders=False)
        return [*literal("cp", "--"), *_picked(sources, listing), *destination]
    # `copy a+b c` joins files, and `copy nul c` makes an empty one.
    command.written += operands[-1:]
    command.overwritten += operands[-1:]
    return literal("cat", "--", *(n for w in operands[:-1] for n in w.text.split("+") if n))


def _move(_: set[str], operands: list[Word], __: Command) -> list[Word]:
    sources, destination = operands[:-1] or operands, operands[1:][-1:] or literal(".")
    return [*literal("mv", "--"), *_picked(sources), *destination]


def _rename(_: set[str], operands: list[Word], __: Command) -> list[Word]:
    return [*literal("mv", "-n", RENAMING, "--"), *_picked(operands[:1]), *operands[1:2]]


def _remove_folder(switches: set[str], operands: list[Word], _: Command) -> list[Word]:
    return [*(literal("rm", "-r", "--") if "s" in switches else literal("rmdir", "--")), *operands]


def _change_folder(_: set[str], operands: list[Word], command: Command) -> list[Word]:
    """Its path needs no quotes, and with none it only prints where it is."""
    name = "pushd" if command.words[0].text.lower() == "pushd" else "cd"
    return [*literal(name), _joined(operands)] if operands else literal("pwd")


def _as(*words: str) -> Callable[[set[str], list[Word], Command], list[Word]]:
    return lambda _, operands, __: [*literal(*words), *_picked(operands)]


_BUILT_IN: dict[str, Callable[[set[str], list[Word], Command], list[Word]]] = {
    **dict.fromkeys(("del", "erase"), _delete),
    **dict.fromkeys(("rd", "rmdir"), _remove_folder),
    **dict.fromkeys(("ren", "rename"), _rename),
    **dict.fromkeys(("cd", "chdir", "pushd"), _change_folder),
    **dict.fromkeys(("md", "mkdir"), _as("mkdir", "--")),
    **dict.fromkeys(("type", "more"), _as("cat", "--")),
    **dict.fromkeys(
        ("cls", "ver", "title", "chcp", "setlocal", "endlocal", "timeout"), _as("true")
    ),
    "copy": _copy,
    "move": _move,
    "dir": _as("ls", "--"),
    "fc": _as("diff", "--"),
    "find": _as("grep", "--"),
    "popd": _as("popd"),
    "echo": lambda _, __, command: [*literal("echo"), *command.words[1:]],
    "mklink": lambda _, operands, __: [*literal("ln", "-sT", "--"), *reversed(operands)],
    "start": lambda _, operands, __: [*literal("setsid", "--"), *(o for o in operands if o.text)],
}
