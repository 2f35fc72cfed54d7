"""`/tm`: a command that a person typed into an agent's chat, where nothing can be asked back.

It runs the real command, so that the two cannot differ. A `Consent` says what it may write.
"""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import click
from typing_extensions import TypedDict

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.readers import Command, Reader
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.cli import commands, failures
from agent_time_machine.server.cli.invocation import READER_VARIABLE, Invocation
from agent_time_machine.server.cli.terminal import folder, table
from agent_time_machine.store.model.errors import BadInput, Damaged, TimeMachineError
from agent_time_machine.store.model.kinds import Hint

OFFERED = {
    "list": ("[PATH]", "what happened, newest first; also bare /tm"),
    "show": ("ID [-p] [PATH]", "one change, or a file as it was"),
    "diff": ("[ID [ID2]] [--turn] [-- PATH…]", "a prompt's work alone, or two states"),
    "undo": ("[ID…] [--turn] [--hunk H]", "take back calls, a prompt or a hunk; keep later work"),
    "redo": ("[ID]", "take back the last undo or restore, or bring back a call"),
    "restore": ("ID [PATH…]", "go back to a state"),
    "approve": ("[PLAN]", "apply a plan that waits"),
    "recover": ("[ERROR]", "find the edit that broke a test, and stage its undo"),
    "search": ("QUERY [PATH…]", "the change that added or removed a text"),
    "blame": ("PATH [-L A,B]", "the call and prompt behind each line"),
    "export": ("", "the history as Markdown"),
    "status": ("", "what is protected, and what is not"),
    "prune": ("", "drop what is past retention"),
    "backup": ("", "push memories and skills to their remote"),
}
_WRITE_COMMANDS = ("restore", "undo", "redo", "approve")
_ROOM_IN_CHAT = 3_500
_ROOM_IN_TERMINAL = 100_000
_LAST_LINES = 4


class CommandResult(TypedDict):
    workspace: str
    exit_status: int
    # For the person, as it is.
    reply: str


class Run(NamedTuple):
    ctx: Context
    # The command that was typed, and the arguments of the `tm` that does it.
    name: str
    words: list[str]
    # What was typed, as that command reads it. Empty for --help.
    given: Mapping[str, Any] = {}
    # The id of the plan that `approve` means.
    plan: str = ""
    stdin: str = ""

    def with_option(self, option: str) -> "Run":
        return self._replace(words=[self.words[0], option, *self.words[1:]])


class Consent:
    """For a host that passes on only what a person typed, as Hermes does: that is the approval."""

    rule = "Typing one is your approval."
    not_offered: tuple[str, ...] = ()
    # The plan that a bare `/tm approve` means, if not the only one that waits.
    shown = ""

    def permitted(self, run: Run) -> Run:
        return run.with_option("--yes") if "yes" in run.given else run

    def concluded(self, run: Run, status: int, lines: list[str]) -> list[str]:
        return lines


def run(
    ctx: Context,
    line: str,
    *,
    context_for: Callable[[str], Context],
    session: str | None,
    guessed: bool,
    chat: bool,
    consent: Consent | None = None,
    room: int = 0,
) -> CommandResult:
    """`context_for` opens another folder, if that is permitted. `guessed` says that the person
    may have meant another workspace than `ctx`, so a write needs an id or -C."""
    consent, room = consent or Consent(), room or (_ROOM_IN_CHAT if chat else _ROOM_IN_TERMINAL)
    try:
        words = _split(line)
        if words[:1] == ["recover"] and "\n" in line.strip():
            # Pasted output is read by its lines and their indents, and holds no options.
            words = ["recover", re.sub(r"\A\s*recover ?", "", line)]
        if (directory := _pop_option(words, "-C")) is not None:
            ctx, guessed = context_for(str(ctx.root / os.path.expanduser(directory))), False
        name = words.pop(0) if words and not words[0].startswith("-") else "list"
        if name == "help" or (name == "list" and words in (["-h"], ["--help"])):
            status, lines = failures.DONE, _help(consent)
        else:
            prepared = _prepare(ctx, name, words, context_for, session, guessed, consent)
            ctx = prepared.ctx
            status, lines = _execute(consent.permitted(prepared), room)
            lines = consent.concluded(prepared, status, lines)
    except (TimeMachineError, click.ClickException) as error:
        failure = failures.explain(error, Reader.CHAT)
        hint = "See `/tm help`." if isinstance(error, click.UsageError) else failure.hint
        status = failure.status
        lines = [f"error: {failure.message}", *[f"hint: {hint}"] * bool(hint)]
    body = "\n".join([f"Workspace: {folder(str(ctx.root))}", *_truncated(lines, room)])
    reply = _fenced(body) if chat else body
    return {"workspace": ctx.root_text, "exit_status": status, "reply": reply}


def _split(line: str) -> list[str]:
    # Phones curl quotes and join two dashes.
    line = re.sub(r"(?<!\S)[—–](?=[a-z]|\s)", "--", line).translate({0x201C: '"', 0x201D: '"'})
    if "\0" in line:
        raise click.UsageError("The line holds a NUL character.")
    reader = shlex.shlex(line, posix=True)
    reader.whitespace_split, reader.commenters, reader.escape = True, "", ""
    try:
        return list(reader)
    except ValueError:  # An apostrophe.
        return line.split()


def _pop_option(words: list[str], option: str) -> str | None:
    """Removes an option from the words, and gives its value."""
    if option not in (words[: words.index("--")] if "--" in words else words):
        return None
    at = words.index(option)
    if not "".join(words[at + 1 : at + 2]):
        raise click.UsageError(f"{option} needs a value.")
    value = words[at + 1]
    del words[at : at + 2]
    return value


def _prepare(
    ctx: Context,
    name: str,
    words: list[str],
    context_for: Callable[[str], Context],
    session: str | None,
    guessed: bool,
    consent: Consent,
) -> Run:
    if name not in (offered := _offered(consent)):
        raise BadInput(
            f"There is no /tm {name[:40]}.",
            hint=f"It has {', '.join(offered)}. Other commands are for a terminal.",
        )
    if name == "backup":
        return _backup(ctx, words)
    if name == "recover" and words and not _are_arguments(ctx, words):
        return Run(ctx, name, [name, "-"], stdin=" ".join(words))
    if name == "restore" and (files := _pop_option(words, "--files")) is not None:
        words += files.split(",")
    if name == "search" and "--" not in words:
        words = _split_query(ctx, words)
    given = _parameters(name, words)
    if given.get("help"):
        return Run(ctx, name, [name, "--help"])
    named = next(iter(given.get("ids", ())), given.get("id"))
    if guessed and (found := _workspace_with(ctx, named)):
        ctx, guessed = context_for(found), False
    plan = (given["plan_id"] or consent.shown) if name == "approve" else ""
    if plan:
        place, located = plans.locate(ctx, plan)
        ctx, plan, guessed = context_for(str(place.root)), located["id"], False
    if guessed and name in _WRITE_COMMANDS and not given["dry_run"]:
        again = Command(name, *words, root=str(ctx.root)).line(Reader.CHAT)
        raise BadInput(
            "It is not certain which project this was typed in, so nothing was written.",
            hint=f"Name a snapshot or a plan by its id, or the project, as in `{again}`.",
        )
    if name == "approve" and not given["plan_id"]:
        plan = plan or _only_plan(ctx)
        words = [*words, plan]
    if (
        name == "undo"
        and session
        and not (given["ids"] or given["session"] or given["subagent"])
        and given["line"] is None
    ):
        return Run(ctx, name, _undo_within(ctx, session, given), given)
    return Run(ctx, name, [name, *words], given, plan)


def _offered(consent: Consent) -> list[str]:
    return [name for name in OFFERED if name not in consent.not_offered]


def _parameters(name: str, words: list[str]) -> dict[str, Any]:
    """As the command itself will read them."""
    if {"-h", "--help"} & set(words[: words.index("--")] if "--" in words else words):
        return {"help": True}
    command, tm = import_module(f"{commands.__name__}.{name}").command, Invocation()
    given: dict[str, Any] = command.make_context(name, list(words), obj=tm).params
    if tm.home or tm.directory or given.get("to"):
        raise click.UsageError("--home and --to are for a terminal, and -C takes a separate word.")
    return given


def _are_arguments(ctx: Context, words: list[str]) -> bool:
    """Whatever else follows `recover` is the failure itself."""
    is_file = len(words) == 1 and os.path.isfile(ctx.root / words[0])
    return is_file or words[0] in ("--session", "--json", "-h", "--help")


def _split_query(ctx: Context, words: list[str]) -> list[str]:
    """Nobody quotes in a chat: `/tm search def total cart.py`."""
    options = [word for word in words if word == "--regex"]
    plain = [word for word in words if word not in options]
    if not plain or any(word.startswith("-") for word in plain):
        return words
    paths = [plain.pop()] if len(plain) > 1 and os.path.lexists(ctx.root / plain[-1]) else []
    return [*options, " ".join(plain), "--", *paths]


def _backup(ctx: Context, words: list[str]) -> Run:
    if words:
        raise click.UsageError("/tm backup takes nothing after it; nothing was sent.")
    if not (home := os.environ.get("HERMES_HOME")):
        return Run(ctx, "backup", ["brain", "backup"])
    words = ["brain", "backup", "--agent", "hermes", "--dir", home]
    return Run(ctx.of(Path(home)), "backup", words)


def _workspace_with(ctx: Context, id: str | None) -> str | None:
    """The workspace with a snapshot of exactly this id. No two have the same."""
    for registration in ctx.home.registry.all() if id else ():
        with contextlib.suppress(Damaged):
            there = ctx.of(Path(registration.path))
            if not registration.origin and there.workspace.snapshots.get(str(id).rstrip("^")):
                return registration.path
    return None


def _only_plan(ctx: Context) -> str:
    """The one staged plan. With several, the person must choose: the newest may be unseen."""
    waiting = plans.staged(ctx.read_by(Reader.CHAT))["plans"]
    if len(waiting) == 1:
        return waiting[0]["id"]
    if not waiting:
        raise BadInput("No plan is waiting here.", hint=Hint.MAKE_A_PLAN())
    choices = "; ".join(f"`{plan['approve_command']}` to {plan['title']}" for plan in waiting[:10])
    raise BadInput(
        f"{len(waiting)} plans are waiting, so nothing was written.",
        hint=f"Choose one, with --dry-run to see it first: {choices}.",
    )


def _undo_within(ctx: Context, session: str, given: dict[str, Any]) -> list[str]:
    """A bare undo stays in the conversation that it was typed in, which no flag can ask for."""
    plan = plans.undo(
        ctx,
        scope="turn" if given["turn"] else "call",
        session=session,
        paths=given["paths"],
        hunks=given["hunks"],
        conflicts=given["conflicts"],
        git=given["git"],
        force=given["force"],
        by_person=True,
    )
    return ["approve", plan["id"], *["--dry-run"] * given["dry_run"]]


def _execute(run: Run, room: int) -> tuple[int, list[str]]:
    ctx = run.ctx
    tm = [sys.executable, "-P", "-Xutf8", "-m", "agent_time_machine.server"]
    # Run from inside, its advice needs no -C.
    inside = ctx.root.is_dir() and ctx.at(ctx.root).root == ctx.root
    place = [] if inside else ["-C", str(ctx.root)]
    with tempfile.TemporaryFile() as output:
        done = subprocess.run(
            [*tm, "--home", str(ctx.home.path), *place, *run.words],
            input=run.stdin.encode(errors="replace"),
            stdout=output,
            stderr=output,
            env=os.environ | {READER_VARIABLE: Reader.CHAT},
            cwd=ctx.root if inside else "/",
        )
        size, most = output.seek(0, os.SEEK_END), 4 * room
        output.seek(0)
        printed = output.read(most)
        output.seek(max(size - most, len(printed)))
        printed += output.read()
    text = printed.decode(errors="backslashreplace").replace("\r\n", "\n").rstrip("\n")
    return done.returncode, text.split("\n") if text else ["Nothing to show."]


def _truncated(lines: list[str], room: int) -> list[str]:
    """The start, and the last lines, which say what came of it."""
    lines = [printable(line.expandtabs(4)) for line in lines]
    if sum(len(line) + 1 for line in lines) <= room:
        return lines
    lines = [line if len(line) < room // 12 else f"{line[: room // 12]}…" for line in lines]
    end = ["… cut to fit. For all of it, run this in a terminal.", *lines[1:][-_LAST_LINES:]]
    room -= sum(len(line) + 1 for line in end)
    start = []
    for line in lines[: max(len(lines) - _LAST_LINES, 1)]:
        if (room := room - len(line) - 1) < 0:
            break
        start.append(line)
    return [*start, *end]


def _fenced(text: str) -> str:
    """Chats read Markdown, and not all of them know a fence longer than three."""
    return "```\n" + re.sub("`(?=``)", "`\u200b", text) + "\n```"


def _help(consent: Consent) -> list[str]:
    rows = [(name, *OFFERED[name]) for name in _offered(consent)]
    return [
        *table([f"/tm {name} {usage}".rstrip(), does] for name, usage, does in rows),
        "",
        f"{consent.rule} --dry-run only shows, and --force overrides conflicts.",
        "-C FOLDER names another project, and `/tm COMMAND --help` has every option.",
    ]
