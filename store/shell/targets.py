"""The paths that a command line reads and changes, followed through `cd`, variables and loops."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_time_machine.store.model.file_names import names_credential
from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.model.timeline import Shell
from agent_time_machine.store.shell import flows, programs, reading, shells, side_effects
from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.cleaning import cleans_builds
from agent_time_machine.store.shell.expanding import SEARCH_COST, UNKNOWN, Expander
from agent_time_machine.store.shell.losses import How, Loss, located, losses_of
from agent_time_machine.store.shell.programs import Use, Writes
from agent_time_machine.store.shell.status import Status
from agent_time_machine.store.shell.windows_programs import EQUIVALENTS
from agent_time_machine.store.shell.words import Command, Kind, TooComplex, Word

_LONGEST_COMMAND = 500_000
_MOST_PATHS = 2000
_MOST_FOLDERS = 4
_MOST_RUNS = 100
_DEEPEST = 8
_KEYWORDS = ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!")
_GROUP_STARTS = ("{", "if", "for", "while", "until", "case")
_GROUP_ENDS = ("}", "fi", "done", "esac")
_PIPES = ("|", "|&")
_CLOSING = ("fi", "}", "esac")
_DECLARING = ("export", "local", "declare", "readonly", "esac")
_VARIABLES = (Kind.VARIABLE, Kind.QUOTED_VARIABLE)
_QUOTED_NAME = re.compile(r"""["']([\w./~-]{1,200})(?=\\?["'])""")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=", re.ASCII)
_EXPANDS = re.compile(r"[*?\[{$`]")
_WATCHED = ("git", "git-push", "gh", "glab", "tm")
_PRINTING = ("echo", "printf", "sed", "gsed", "perl", "apply_patch")


@dataclass
class Targets:
    """What a command line names and does. All paths are absolute."""

    paths: tuple[str, ...] = ()
    # Folders in which it may change anything.
    swept: tuple[str, ...] = ()
    # What it removes, overwrites or moves away.
    losses: tuple[Loss, ...] = ()
    # Where it runs a task such as `make clean`, which may delete any build folder below.
    cleaned: tuple[str, ...] = ()
    # Each run of a program whose harm no path shows, as with `git push`, by its name.
    watched_runs: tuple[tuple[str, Use], ...] = ()
    # Every program that it runs, as it was typed.
    runs: list[tuple[str, Use]] = field(default_factory=list)
    # Where its tests run, and whatever else may change more than it names.
    folders: tuple[str, ...] = ()
    # It only reads, or runs tests and writes nothing but `paths`.
    harmless: bool = False
    # It only reads, tests, lints or builds: it has no other effect, here or anywhere else.
    only_looks: bool = False
    # It changes only `paths`, and what a build or a test run leaves behind.
    bounded: bool = False
    # All that it does is to remove files.
    only_removes: bool = False
    # It runs a formatter or the like, or a server.
    rewrites: bool = False
    serves: bool = False
    # It leaves something running, with `&`.
    detaches: bool = False
    tests: bool = False
    # It runs tests or a linter, so its result says something of the files as they are.
    checks: bool = False
    not_covered: tuple[str, ...] = ()
    # Whatever a program is given that could be a file. `*` stands for a part that is not known.
    reads: tuple[str, ...] = ()
    # Those that a program prints from. A folder stands for any file below it.
    shows: tuple[str, ...] = ()
    # Source and destination, where content flows within one simple command or pipeline.
    copies: tuple[tuple[str, str], ...] = ()
    # Those of them that `mv` makes, in order.
    moves: tuple[tuple[str, str], ...] = ()
    # The pieces of its text that may end up in the files that it writes.
    contents: tuple[str, ...] = ()
    # One of those files may be a credential, going by its name.
    writes_credential: bool = False
    # What its exit status is evidence of.
    status: Status = field(default_factory=Status)


class _Flow(NamedTuple):
    """The files whose content reaches a command."""

    # On its standard input.
    incoming: list[str]
    # Printed by its `$(...)`, or by the subshell or group that it closes.
    substituted: list[str]


@dataclass
class _Shell:
    # Several after a `cd` that may have failed.
    folders: list[str]
    variables: dict[str, list[str]]
    earlier: list[list[str]]

    def copy(self) -> _Shell:
        return _Shell([*self.folders], {**self.variables}, [*self.earlier])


def find_targets(
    command: str, cwd: str, user_home: str, tm_home: str = "", *, shell: Shell = Shell.SH
) -> Targets:
    walk = _Walk()
    known = {"HOME": [user_home]} | ({"TM_HOME": [tm_home]} if tm_home else {})
    found, status = walk.found, walk.found.status
    try:
        walk.script(shells.parse(command[:_LONGEST_COMMAND], shell), _Shell([cwd], known, []), 0)
        if len(command) > _LONGEST_COMMAND:
            raise TooComplex
    except TooComplex:
        walk.not_covered["the command is too long or too deeply nested to follow"] = None
        walk.folders[cwd] = None
        walk.has_effects = status.does_work = status.hidden = True
        names = dict.fromkeys(re.findall(r"[\w./~-]+", command[:_LONGEST_COMMAND]))
        credentials = itertools.islice(filter(_is_credential, names), _MOST_PATHS)
        walk.reads |= dict.fromkeys(_absolute(name, cwd) or cwd for name in credentials)
    found.paths = tuple(walk.paths)
    found.swept = tuple(walk.swept)
    found.losses = tuple(walk.losses)
    found.watched_runs = tuple(walk.watched_runs)
    found.folders = tuple(walk.folders)
    found.not_covered = tuple(walk.not_covered)
    found.reads = tuple(walk.reads)
    found.shows = tuple(walk.shows)
    found.copies = tuple(walk.copies)
    found.moves = tuple(walk.moves)
    found.contents = tuple(walk.contents)
    found.rewrites |= walk.told_to_rewrite and status.has_check
    found.writes_credential |= any(map(_is_credential, found.paths))
    open_ended = found.rewrites or found.swept or found.not_covered
    # A glob or a variable may stand for other files by the time that its command runs.
    literal = status.has_check or not (_EXPANDS.search(command) or walk.has_listed)
    found.bounded = literal and not (walk.changes_unnamed or open_ended)
    found.harmless = not (walk.writes or open_ended or (found.paths and not found.checks))
    names_nothing = not (found.paths or found.not_covered)
    found.only_looks = not walk.has_effects and (status.has_check or names_nothing)
    found.only_removes = walk.removes and not (walk.writes_named or walk.changes_unnamed)
    return found


class _Walk:
    def __init__(self) -> None:
        self.found = Targets()
        self.status = self.found.status
        # Ordered sets, for the fields of `found` that have the same names.
        self.paths: dict[str, None] = {}
        self.swept: dict[str, None] = {}
        self.losses: dict[Loss, None] = {}
        self.watched_runs: list[tuple[str, Use]] = []
        self.folders: dict[str, None] = {}
        self.not_covered: dict[str, None] = {}
        self.reads: dict[str, None] = {}
        self.shows: dict[str, None] = {}
        self.copies: dict[tuple[str, str], None] = {}
        self.moves: list[tuple[str, str]] = []
        self.contents: list[str] = []
        self.writes = self.has_effects = self.told_to_rewrite = self.changes_unnamed = False
        # A path is named by a program that removes it, and by any other.
        self.removes = self.writes_named = False
        self._expander = Expander()
        # The `find` earlier in this pipeline.
        self._finding: Use | None = None
        # What the command before this one in the pipeline printed: its arguments, if it is `echo`.
        self._echoed: list[str] = []

    @property
    def has_listed(self) -> bool:
        return self._expander.has_listed

    def script(
        self, commands: list[Command], shell: _Shell, depth: int, incoming: Iterable[str] = ()
    ) -> list[str]:
        """Returns the files whose content it prints. `incoming` are those on its input."""
        separator = "&&"
        printed: list[str] = []
        # For each `{`, `if` or loop that is open, how much had been printed before it.
        groups: list[int] = []
        flow = _Flow(list(incoming), [])
        for command in commands:
            if command.unread:
                raise TooComplex
            first = command.words[0].raw if command.words else ""
            if (first or command.inner) and first not in _CLOSING:
                self.status.follows(separator)
            had_check = self.status.has_check
            piped = separator in _PIPES
            self._expander.spend(1 + len(shell.variables) // 10 + len(shell.earlier) // 10)
            for inner in command.inner:
                flow.substituted.extend(self.script(inner, shell.copy(), depth + 1, flow.incoming))
            if first and self.status.has_check and not had_check:  # As in `echo $(pytest)`.
                self.status.is_lost()
            groups += [len(printed)] * (first in _GROUP_STARTS)
            if first in _GROUP_ENDS and groups:
                start = groups.pop()
                flow.substituted.extend(printed[start:])
                del printed[start:]
            if not piped:
                self._finding, self._echoed = None, []
            apart = piped or command.separator in (*_PIPES, "&")
            output = self._command(command, shell.copy() if apart else shell, depth, flow, piped)
            self._expander.spend(len(output) // 10)
            # `! pytest`, `pytest &`, and `true || pytest`, which may not run at all.
            if first == "!" or command.separator == "&" or separator == "||":
                self.status.is_lost()
            separator = command.separator
            self.found.detaches = (self.found.detaches or separator == "&") and first != "wait"
            flow = _Flow(output if separator in _PIPES else [], [])
            printed += [] if separator in _PIPES else output
        return printed

    def read(self, typed: Iterable[str], cwd: str, *, shown: bool = False) -> list[str]:
        """Note files that a program is given, and return their absolute paths."""
        paths = [path for one in typed if (path := _absolute(one, cwd))]
        self._expander.spend(len(paths) // 20)
        for path in paths:
            for found in (self.reads, self.shows)[: 1 + shown]:
                if len(found) < _MOST_PATHS or _is_credential(path):
                    found[path] = None
        return paths

    def _copy(self, pairs: Iterable[tuple[str, str]], cwd: str, *, moves: bool = False) -> None:
        for count, (typed, landing) in enumerate(pairs, 1):
            self._expander.spend(count % 10 == 0)
            source, destination = _absolute(typed, cwd), _absolute(landing, cwd)
            known = source and destination and UNKNOWN not in landing and source != destination
            if known and (len(self.copies) < _MOST_PATHS or _is_credential(source)):
                self.copies[source, destination] = None
                self.moves += [(source, destination)] * moves

    def _command(
        self, command: Command, shell: _Shell, depth: int, flow: _Flow, piped: bool
    ) -> list[str]:
        """Returns the files whose content it prints, as `_run` does."""
        printed: list[str] = []
        self.contents += command.documents
        words, start = command.words, 0
        while start < len(words) and (
            words[start].raw in _KEYWORDS + _DECLARING or self._assign(words[start], shell)
        ):
            start += 1
        words = words[start:]
        head = [word.raw for word in words[:3]]
        if head[:1] == ["function"]:
            self._command(Command(words[2:]), shell, _deeper(depth), flow, piped)
        elif head[:1] == ["for"] and head[2:] == ["in"]:
            shell.variables[head[1]] = self._fields(words[3:], shell)
            spelt = (word for word in words[3:] if not (word.listing or "/" in word.raw))
            self.contents += [word.raw for word in spelt if _is_content(word)]
        elif head[:1] in (["cd"], ["pushd"], ["popd"]):
            certain = command.separator in ("&&", "||")
            self._move(head[0], self._fields(words[1:], shell), shell, certain=certain)
        else:
            words = [] if head[:1] in (["for"], ["case"]) else words
            for each in self._rounds([*words, *command.written], shell):
                cwd, inputs = each.folders[0], self._fields(command.read, each)
                written = self._fields(command.written, each)
                self._note(Writes(written), cwd, command)
                emptied = self._fields(command.overwritten, each)
                self._lose((Loss(path, How.OVERWRITTEN) for path in emptied), cwd)
                home = (each.variables.get("HOME") or [UNKNOWN])[0]
                use = Use(self._fields(words, each), cwd, command.documents, inputs, piped, home)
                fed = flow._replace(incoming=[*flow.incoming, *self.read(inputs, cwd)])
                output = self._run(use, command, each, depth, fed)
                self._copy(itertools.product(output, written), cwd)
                printed += output
        return printed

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
        self.told_to_rewrite |= any(reading.sets_rewriting(f"{found[1]}={one}") for one in values)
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

    def _run(self, use: Use, command: Command, shell: _Shell, depth: int, flow: _Flow) -> list[str]:
        self._expander.spend(len(use.words) // 10)
        start = next((at for at, w in enumerate(use.words) if not _ASSIGNMENT.match(w)), None)
        self.told_to_rewrite |= any(map(reading.sets_rewriting, use.words[:start]))
        if start is None:
            return [*flow.substituted, *flow.incoming]
        program, words = use.words[start], use.words[start + 1 :]
        name = shells.program_name(program)
        use = use._replace(words=words)
        self.found.detaches |= name == "setsid"
        if started := reading.started_by(name, words):
            self.read(flows.named_files(words[: len(words) - len(started)]), use.cwd)
            return self._run(use._replace(words=started), command, shell, _deeper(depth), flow)
        if name in EQUIVALENTS:
            same = EQUIVALENTS[name](use)
            return self._run(use._replace(words=same), command, shell, _deeper(depth), flow)
        if name == "xargs":
            options = Arguments(words, "-I -n -P -L -d -s -E", leading=True)
            holes = options.values("-I") or ["{}"]
            started, given = options.operands or ["echo"], self._echoed or [UNKNOWN]
            if self._finding:
                self._expander.spend(SEARCH_COST)
                given = programs.found_by(self._finding)
            at = started.index(holes[0]) if holes[0] in started else len(started)
            started = [*started[:at], *given, *started[at + 1 :]]
            started = [word.replace(holes[0], UNKNOWN) for word in started]
            self.read(flows.named_files(words[: len(words) - len(options.operands)]), use.cwd)
            flow = _Flow([], flow.incoming)  # Its input becomes arguments.
            return self._run(use._replace(words=started), command, shell, _deeper(depth), flow)
        if scripts := shells.scripts(name, use):
            printed = []
            self.status.takes_options(words)
            for text, language in scripts:
                self._expander.spend(len(text) // 10)
                inner = shell if name == "eval" else shell.copy()
                commands = shells.parse(text, language)
                printed += self.script(commands, inner, _deeper(depth), flow.incoming)
            return printed
        if name in _PRINTING:
            self.contents += [word.raw for word in command.words[1:] if _is_content(word)]
        if name == "find":
            self._finding = use
            self._expander.spend(SEARCH_COST)
        if name == "git":
            use = use._replace(cwd=os.path.join(use.cwd, programs.git_command(words)[0]))
        if rule := programs.RULES.get(name):
            written = rule(use)
            self._note(written, use.cwd, command, removes=name in side_effects.REMOVERS)
            self._lose(losses_of(name, use, written), use.cwd)
        if (folder := _known_part(use.cwd)) and cleans_builds(name, program, words, folder):
            self.found.cleaned = (*dict.fromkeys([*self.found.cleaned, folder]),)
        if len(self.found.runs) < _MOST_RUNS:
            self.found.runs.append((program, use))
        if name in _WATCHED:
            self.watched_runs.append((name, use))
        tests, writes = reading.runs_tests(name, words), not reading.only_reads(name, words)
        self.status.runs(name, words)
        self.found.tests |= tests
        self.found.checks |= tests or name in reading.CHECKERS
        self.writes |= writes
        self.changes_unnamed |= not side_effects.keeps_to_its_names(name, words)
        self.found.rewrites |= side_effects.rewrites(name, words)
        self.found.serves |= side_effects.serves(name, words)
        self.has_effects |= not reading.only_looks(name, words)
        if tests or writes or (name == "git" and not reading.only_looks(name, words)):
            self.folders[_known_part(use.cwd) or "/"] = None
        return self._follow_content(name, use, flow) + self._follow_inline(use, command, shell)

    def _follow_content(self, name: str, use: Use, flow: _Flow) -> list[str]:
        """Note what one program reads and copies. Returns the files whose content it prints."""
        self._echoed = use.words if name in flows.ECHOING else []
        if name in flows.ECHOING:
            return flow.substituted
        self.read(flows.named_files(use.words), use.cwd)
        printed = []
        for run, *arguments in programs.run_by_find(use) if name == "find" else ():
            self._expander.spend(SEARCH_COST // 4)
            printed += self._follow_content(
                os.path.basename(run), use._replace(words=arguments), flow
            )
        if name == "find":
            return printed
        copies = flows.copied_files(name, use, [*flow.incoming, *flow.substituted])
        self._copy(copies, use.cwd, moves=name in ("mv", "git"))
        printed = self.read(flows.printed_files(name, use), use.cwd, shown=True)
        if flows.passes_input_on(name, use.words):
            self.read(use.inputs, use.cwd, shown=flows.is_filter(name))
            printed += flow.incoming + flow.substituted * flows.is_filter(name)
        return printed

    def _follow_inline(self, use: Use, command: Command, shell: _Shell) -> list[str]:
        """A program that is written out on the line names its files in its own language."""
        printed = []
        inline = [word.raw for word in command.words[1:] if "(" in word.raw]
        home = shell.variables.get("HOME", [UNKNOWN])[:1] or [UNKNOWN]
        for text in (*inline, *command.documents):
            self._expander.spend(len(text) // 100)
            names = _QUOTED_NAME.findall(text[1:])[:1000]
            names = [home[0] + name[1:] if name[:2] == "~/" else name for name in names]
            files = [name for name in names if name.strip("./")]
            shown = flows.script_prints_files(text)
            printed += self.read(files, use.cwd, shown=shown) * shown
            self._copy(flows.copied_by_script(text), use.cwd)
            if any(map(_is_credential, files)):
                self.found.writes_credential = True
                self.contents.append(text)
        return printed

    def _lose(self, losses: Iterable[Loss], cwd: str) -> None:
        for loss in filter(None, (located(one, cwd) for one in losses)):
            if _is_device(loss.path):
                continue
            if len(self.losses) < _MOST_PATHS:
                self.losses[loss] = None
            elif loss.how is How.REMOVED:
                self.losses[Loss(os.path.dirname(loss.path), How.THINNED)] = None

    def _note(self, writes: Writes, cwd: str, command: Command, *, removes: bool = False) -> None:
        self._expander.spend(len(writes.paths) + len(writes.swept))
        for chosen, found in ((writes.paths, self.paths), (writes.swept, self.swept)):
            for typed in filter(None, chosen):
                path = os.path.join(cwd, typed)
                if _is_device(path):
                    continue
                self.removes |= removes
                self.writes_named |= not removes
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


def _is_content(word: Word) -> bool:
    return not word.raw.startswith("-") and not _is_credential(word.raw)


def _is_credential(name: str) -> bool:
    return names_credential(name[-200:])


def _absolute(typed: str, cwd: str) -> str:
    """Empty for what is no file. `logs/$x` is some file in `logs`, so it gives that folder."""
    folder, name = os.path.split(typed)
    if name == UNKNOWN:
        typed = "" if UNKNOWN in folder else folder
    if typed in ("", "-"):
        return ""
    path = os.path.normpath(os.path.join("/", cwd, typed).replace(UNKNOWN, "*"))
    return "" if _is_device(path) else path


def _is_device(path: str) -> bool:
    """On Windows, Git Bash's `/dev/null` has become `C:/dev/null` by now."""
    path = slashed(os.path.splitdrive(path)[1])
    return path.startswith("/dev/") and not path.startswith("/dev/shm/")


def _known_part(path: str) -> str:
    if UNKNOWN not in path:
        return path
    return os.path.dirname(path.partition(UNKNOWN)[0]).rstrip("/")


def _remark(command: Command) -> str:
    words = [word.raw for word in command.words[:20]] + [f"> {w.raw}" for w in command.written[:5]]
    return f"{command.spelling or ' '.join(words)}: its paths are known only once it runs"


def _deeper(depth: int) -> int:
    if depth >= _DEEPEST:
        raise TooComplex
    return depth + 1
