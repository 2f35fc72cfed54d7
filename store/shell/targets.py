"""The paths that a command line will change, followed through `cd`, variables and loops."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from agent_time_machine.store.scanning.names import is_credential
from agent_time_machine.store.shell import programs, reading
from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.expanding import UNKNOWN, Expander
from agent_time_machine.store.shell.programs import Use, Writes
from agent_time_machine.store.shell.syntax import Command, Kind, TooComplex, Word, parse

_LONGEST_COMMAND = 500_000
_MOST_PATHS = 2000
_MOST_FOLDERS = 4
_DEEPEST = 8
# It may walk a tree, so one line gets only a few.
_FIND_COST = 2000
_KEYWORDS = ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!")
_CLOSING = ("fi", "}", "esac")
_DECLARING = ("export", "local", "declare", "readonly", "esac")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_VARIABLES = (Kind.VARIABLE, Kind.QUOTED_VARIABLE)
_QUOTED_NAME = re.compile(r"""["']([\w./~-]{1,200})(?=\\?["'])""")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=", re.ASCII)
_PRINTING = ("echo", "printf", "sed", "gsed", "perl", "apply_patch")


class Targets(NamedTuple):
    """All paths are absolute."""

    paths: tuple[str, ...] = ()
    # Folders in which it may change anything.
    swept: tuple[str, ...] = ()
    # Where its tests run, and whatever else may change more than it names.
    folders: tuple[str, ...] = ()
    # It only reads, or runs tests and writes nothing but `paths`.
    harmless: bool = False
    tests: bool = False
    # It runs tests or a linter, so its result says something of the files as they are.
    checks: bool = False
    not_covered: tuple[str, ...] = ()
    # The pieces of its text that may end up in a credential file.
    secrets: tuple[str, ...] = ()
    reads_credential: bool = False
    # It can exit with 0 though its tests failed, or with no tests its last real program.
    hides_status: bool = False


@dataclass
class _Shell:
    # Several after a `cd` that may have failed.
    folders: list[str]
    variables: dict[str, list[str]]
    earlier: list[list[str]]

    def copy(self) -> _Shell:
        return _Shell([*self.folders], {**self.variables}, [*self.earlier])


def find_targets(command: str, cwd: str, user_home: str) -> Targets:
    walk = _Walk()
    try:
        walk.script(parse(command[:_LONGEST_COMMAND]), _Shell([cwd], {"HOME": [user_home]}, []), 0)
        if len(command) > _LONGEST_COMMAND:
            raise TooComplex
    except TooComplex:
        walk.not_covered["the command is too long or too deeply nested to follow"] = None
        walk.folders[cwd] = None
    secret = walk.writes_credential or any(map(_is_credential, walk.paths))
    changes = walk.writes or walk.swept or walk.not_covered or (walk.paths and not walk.checks)
    return Targets(
        paths=tuple(walk.paths),
        swept=tuple(walk.swept),
        folders=tuple(walk.folders),
        harmless=not changes,
        tests=walk.tests,
        checks=walk.checks,
        not_covered=tuple(walk.not_covered),
        secrets=tuple(walk.contents) if secret else (),
        reads_credential=walk.reads_credential,
        hides_status=walk.hides_status,
    )


class _Walk:
    def __init__(self) -> None:
        self.paths: dict[str, None] = {}
        self.swept: dict[str, None] = {}
        self.folders: dict[str, None] = {}
        self.not_covered: dict[str, None] = {}
        self.contents: list[str] = []
        self.writes = self.tests = self.checks = False
        self.reads_credential = self.writes_credential = False
        self.hides_status = False
        # The status that matters is that of a command which has been met already.
        self._status_due = False
        self._expander = Expander()
        # The `find` earlier in this pipeline.
        self._finding: Use | None = None

    def script(self, commands: list[Command], shell: _Shell, depth: int) -> None:
        separator = "&&"
        for command in commands:
            if command.unread:
                raise TooComplex
            if command.words and command.words[0].raw not in _CLOSING and separator != "&&":
                self.hides_status |= self._status_due
            piped = separator in ("|", "|&")
            self._expander.spend(1 + len(shell.variables) // 10 + len(shell.earlier) // 10)
            for inner in command.inner:
                self.script(inner, shell.copy(), depth + 1)
            self._finding = self._finding if piped else None
            apart = piped or command.separator in ("|", "|&", "&")
            self._command(command, shell.copy() if apart else shell, depth)
            separator = command.separator

    def _command(self, command: Command, shell: _Shell, depth: int) -> None:
        self.contents += command.documents
        words, start = command.words, 0
        while start < len(words) and (
            words[start].raw in _KEYWORDS + _DECLARING or self._assign(words[start], shell)
        ):
            start += 1
        words = words[start:]
        head = [word.raw for word in words[:3]]
        if head[:1] == ["function"]:
            self._command(Command(words[2:]), shell, _deeper(depth))
        elif head[:1] == ["for"] and head[2:] == ["in"]:
            shell.variables[head[1]] = self._fields(words[3:], shell)
        elif head[:1] in (["cd"], ["pushd"], ["popd"]):
            certain = command.separator in ("&&", "||")
            self._move(head[0], self._fields(words[1:], shell), shell, certain=certain)
        else:
            words = [] if head[:1] in (["for"], ["case"]) else words
            for each in self._rounds([*words, *command.written], shell):
                cwd, inputs = each.folders[0], self._fields(command.read, each)
                self._note(Writes(self._fields(command.written, each)), cwd, command)
                use = Use(self._fields(words, each), cwd, command.documents, inputs)
                self._run(use, command, each, depth)

    def _rounds(self, words: list[Word], shell: _Shell) -> Iterator[_Shell]:
        """The shell once for each folder that it may be in, and each round of a loop."""
        used = {text for word in words for kind, text in word.parts if kind in _VARIABLES}
        looping = sorted(name for name in used - {"PWD"} if len(shell.variables.get(name, "")) > 1)
        if not looping and len(shell.folders) == 1:
            yield shell
            return
        for cwd, *values in itertools.product(
            shell.folders, *map(shell.variables.__getitem__, looping)
        ):
            self._expander.spend(1 + len(shell.variables) // 10)
            chosen = {name: [value] for name, value in zip(looping, values, strict=True)}
            yield _Shell([cwd], shell.variables | chosen, [])

    def _fields(self, words: list[Word], shell: _Shell) -> list[str]:
        found = []
        for cwd in shell.folders:
            shell.variables["PWD"] = [cwd]
            for word in words:
                found += self._expander.fields(word, shell.variables, cwd)
        return found

    def _assign(self, word: Word, shell: _Shell) -> bool:
        found = _ASSIGNMENT.match(word.raw)
        if found is None or not word.parts[0][1].startswith(found[0]):
            return False
        value = Word([(Kind.BARE, word.parts[0][1][found.end() :]), *word.parts[1:]], "")
        shell.variables["PWD"] = shell.folders
        values = self._expander.joined(value, shell.variables)
        is_array = word.raw == found[0]  # Or is empty, which no path should be built on either.
        shell.variables[found[1]] = [UNKNOWN] if found[2] or is_array else values
        self.contents.append(word.raw[found.end() :] * ("/" not in word.raw))
        return True

    def _move(self, name: str, words: list[str], shell: _Shell, *, certain: bool) -> None:
        before = shell.folders
        named = Arguments(words).operands or shell.variables.get("HOME", [UNKNOWN])
        if name == "popd" or named == ["-"]:
            shell.folders = shell.earlier.pop() if shell.earlier else [UNKNOWN]
            return
        after = [os.path.normpath(os.path.join(cwd, one)) for cwd in before for one in named]
        there = [one for one in after if UNKNOWN in one or os.path.isdir(one) or one in self.paths]
        # If it fails, what follows runs where the shell was.
        stays = not certain and len(there) < len(after)
        shell.folders = list(dict.fromkeys([*(there or after), *before * stays])) or before
        if len(shell.folders) > _MOST_FOLDERS:
            shell.folders = [UNKNOWN]
        shell.earlier.append(before)

    def _run(self, use: Use, command: Command, shell: _Shell, depth: int) -> None:
        self._expander.spend(len(use.words) // 10)
        start = next((at for at, w in enumerate(use.words) if not _ASSIGNMENT.match(w)), None)
        if start is None:
            return
        name, words = os.path.basename(use.words[start]), use.words[start + 1 :]
        use = use._replace(words=words)
        if started := reading.started_by(name, words):
            self._run(use._replace(words=started), command, shell, _deeper(depth))
            return
        if name == "xargs":
            options = Arguments(words, "-I -n -P -L -d -s -E", leading=True)
            holes = options.values("-I") or ["{}"]
            started, given = options.operands or ["echo"], [UNKNOWN]
            if self._finding and started[0] in programs.RULES:
                self._expander.spend(_FIND_COST)
                given = programs.found_by(self._finding)
            at = started.index(holes[0]) if holes[0] in started else len(started)
            started = [*started[:at], *given, *started[at + 1 :]]
            started = [word.replace(holes[0], UNKNOWN) for word in started]
            self._run(use._replace(words=started), command, shell, _deeper(depth))
            return
        if scripts := _scripts(name, use):
            for text in scripts:
                self._expander.spend(len(text) // 10)
                inner = shell if name == "eval" else shell.copy()
                self.script(parse(text), inner, _deeper(depth))
            return
        if name in _PRINTING:
            self.contents += [word.raw for word in command.words[1:] if _is_content(word)]
        self.reads_credential |= any(map(_is_credential, [*words[:100], *use.inputs]))
        # A program that is written out on the line names its files in its own language.
        inline = [word.raw for word in command.words[1:] if "(" in word.raw]
        for text in (*inline, *command.documents):
            self._expander.spend(len(text) // 100)
            if any(map(_is_credential, _QUOTED_NAME.findall(text[1:])[:1000])):
                self.reads_credential = self.writes_credential = True
                self.contents.append(text)
        if name == "find":
            self._finding = use
            self._expander.spend(_FIND_COST)
        if name == "git":
            use = use._replace(cwd=os.path.join(use.cwd, programs.git_command(words)[0]))
        if rule := programs.RULES.get(name):
            self._note(rule(use), use.cwd, command)
        tests, writes = reading.runs_tests(name, words), not reading.only_reads(name, words)
        if not self.tests and (tests or writes):
            self._status_due, self.hides_status = True, False
        self.tests |= tests
        self.checks |= tests or name in reading.CHECKERS
        self.writes |= writes
        if tests or writes:
            self.folders[_known_part(use.cwd) or "/"] = None

    def _note(self, writes: Writes, cwd: str, command: Command) -> None:
        self._expander.spend(len(writes.paths) + len(writes.swept))
        for chosen, found in ((writes.paths, self.paths), (writes.swept, self.swept)):
            for typed in filter(None, chosen):
                path = os.path.join(cwd, typed)
                if path.startswith("/dev/"):
                    continue
                if UNKNOWN not in path and len(self.paths) < _MOST_PATHS:
                    found[path] = None
                    continue
                # It is somewhere under the folder that is spelt out, if one is.
                spelt = UNKNOWN not in cwd and "/" in typed.partition(UNKNOWN)[0]
                if (spelt or UNKNOWN not in path) and (folder := _known_part(path + UNKNOWN)):
                    self.swept[folder] = None
                if UNKNOWN in path:
                    self.not_covered[_remark(command)] = None
                    self.folders[_known_part(cwd) or "/"] = None


def _scripts(name: str, use: Use) -> list[str]:
    """Shell text that this command runs."""
    if name == "eval":
        return [" ".join(use.words)]
    if name not in _SHELLS:
        return []
    arguments = Arguments(use.words, "-o", leading=True)
    if arguments.has("-c"):
        return arguments.operands[:1]
    return [] if arguments.operands else list(use.documents)


def _is_content(word: Word) -> bool:
    return not word.raw.startswith("-") and not _is_credential(word.raw)


def _is_credential(name: str) -> bool:
    return is_credential(os.fsencode(name[-200:]))


def _known_part(path: str) -> str:
    if UNKNOWN not in path:
        return path
    return os.path.dirname(path.partition(UNKNOWN)[0]).rstrip("/")


def _remark(command: Command) -> str:
    words = [word.raw for word in command.words[:20]] + [f"> {w.raw}" for w in command.written[:5]]
    return f"{' '.join(words)}: its paths are known only once it runs"


def _deeper(depth: int) -> int:
    if depth >= _DEEPEST:
        raise TooComplex
    return depth + 1
