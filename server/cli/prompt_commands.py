"""`/tm` by way of a prompt hook, which also hears prompts that no person typed.

So a line is only a request. A plan is applied once it has been shown in answer to a typed line, and
`/tm approve` has been typed after that. Nothing private is shown: a model that runs a headless
agent reads the answer, and agents keep it in their transcripts.

`events/chatting.py` runs this module with the home and the answer's file, and the hook's request
on stdin.
"""

import contextlib
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from agent_time_machine.resources.messages import error_text
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history import showing
from agent_time_machine.server.agents import agents, sender, shell_marks
from agent_time_machine.server.agents.base.chat import command_in
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.cli import failures, slash_commands
from agent_time_machine.server.cli.approval import NOTHING_WRITTEN
from agent_time_machine.server.cli.slash_commands import Consent, Run
from agent_time_machine.server.events import protocol
from agent_time_machine.server.events.chatting import ANSWER_SUFFIX, session_file
from agent_time_machine.server.events.describing import name_text
from agent_time_machine.server.events.routing import Router
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.model.errors import BadInput, TimeMachineError
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.locking import file_lock

# Claude Code moves a hook's text to a file from 10,000 characters on.
_ROOM = 9_000
# An agent may write its history a moment after it has started the hook.
_HISTORY_SECONDS = 1.5
_TWIN_SECONDS = 2
_KEPT_SECONDS = 86400
# After any other command, it would be unclear which plan a bare `/tm approve` means.
_SHOW_NO_PLAN = ("list", "show", "diff", "search", "blame", "export", "status")
_STAGED = re.compile(rf"{NOTHING_WRITTEN} To apply this plan, run `/tm approve (\w+)`.*")

# What followed `/tm` in each line that a person typed. None stands for any other prompt.
_Lines = list[str | None]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


class _Memory(NamedTuple):
    """Of one session."""

    # The plan that the person has just seen. How many lines they had typed by then, and which.
    shown: str = ""
    lines_seen: int = 0
    lines_digest: str = ""
    # The last event, by which a hook that is installed twice answers once.
    digest: str = ""
    since: float = 0

    def is_start_of(self, typed: _Lines) -> bool:
        """Not if the agent has cut its history, or has begun it anew."""
        return _digest(typed[: self.lines_seen]) == self.lines_digest

    def new_in(self, typed: _Lines) -> _Lines:
        return typed[self.lines_seen :] if self.is_start_of(typed) else typed


class _Review(Consent):
    """`was_typed` says whether a person typed the line that is being run."""

    rule = "A write shows its plan, and waits for /tm approve."
    not_offered = ("backup",)

    def __init__(self, shown: str, was_typed: Callable[[], bool], how_to_type: str) -> None:
        self.shown = shown
        self.shown_next = ""
        self._was_typed = was_typed
        self._how_to_type = how_to_type
        self._is_bare_approve = False

    def permitted(self, run: Run) -> Run:
        _refuse_private(run)
        if run.given.get("yes"):
            raise BadInput("/tm takes no --yes here; nothing was written.", hint=self.rule)
        if run.name in _SHOW_NO_PLAN:
            self.shown_next = self.shown
        if run.name == "prune":
            return run.with_option("--dry-run")
        if run.name == "approve" and run.given:
            self._is_bare_approve = not run.given["plan_id"]
            if run.given["dismiss"] and not self._was_typed():
                raise BadInput(
                    "Only a person can dismiss a plan, and this line is not known to be typed.",
                    hint=f"They can run `tm approve {run.plan} --dismiss` in a terminal.",
                )
            if run.plan == self.shown and self._was_typed():
                return run.with_option("--yes")
        return run

    def concluded(self, run: Run, status: int, lines: list[str]) -> list[str]:
        if run.name == "prune" and run.given and status == failures.DONE:
            return [*lines, "To go ahead, run `tm prune` in a terminal."]
        staged = _STAGED.fullmatch(lines[-1]) if status == failures.NOT_APPROVED else None
        if staged is None:
            return lines
        plan = staged[1]
        # Claude Code keeps a line that repeats the one before it out of its history. So such a
        # line may show the same plan again, and the advice is never to repeat a line.
        if self._was_typed() or (plan == self.shown and run.name != "approve"):
            self.shown_next = plan
            approve = f"/tm approve {plan}" if self._is_bare_approve else "/tm approve"
            advice = f"To apply this plan, type `{approve}`{self._how_to_type}."
        else:
            advice = (
                f"A person can apply this plan with `tm approve {plan}` in a terminal. "
                "This line is not known to be typed by one."
            )
        return [*lines[:-1], f"{NOTHING_WRITTEN} {advice}"]


def _refuse_private(run: Run) -> None:
    given = run.given
    if run.name == "show" and given.get("path") is not None and not given["patch"]:
        showing.file_bytes(run.ctx, given["id"], given["path"], for_model=True)
    elif (run.name == "diff" and given.get("ignored")) or given.get("file"):
        raise BadInput(
            "That could show a private file, and a model may get to read this chat.",
            hint="Run it in a terminal. For `/tm recover`, you can paste the error after it.",
        )


def _reply(home: Context, request: protocol.Request, answer_file: Path) -> None:
    payload = Payload.read(request.payload)
    agent = sender(agents()[request.agent], payload)
    event, chat = agent.parse(payload, request.fields), agent.chat
    assert event is not None and chat is not None
    line = command_in(event.prompt) or ""
    folder = Path(event.agent_home or home.home.user_home / agent.home)
    router = Router(home.home, event, request.fields.get("workspace", ""), agent.name)
    ctx = home.of(router.root or Path(event.root))
    # A model can start an agent on a terminal of its own, with a prompt that enters the history.
    is_nested = any(name in request.fields for name in shell_marks(agent))
    history = chat.typed if event.session and not is_nested else None

    def typed() -> _Lines:
        return [*map(command_in, history(folder, payload))] if history else []

    def was_typed() -> bool:
        while line not in memory.new_in(typed()):
            if history is None or time.time() > request.since + _HISTORY_SECONDS:
                return False
            time.sleep(0.05)
        return True

    file = session_file(ctx.home.path, agent.name, event.session)
    with file_lock(file, None) as fd:
        memory, digest = _read(fd), _digest(request.payload)
        if memory.digest == digest and abs(request.since - memory.since) < _TWIN_SECONDS:
            return
        late, lines = _take_late_answers(file), typed()
        # The person has not seen that plan yet, or has gone on to other things since.
        is_current = not late and memory.is_start_of(lines) and None not in memory.new_in(lines)
        review = _Review(memory.shown if is_current else "", was_typed, chat.how_to_type)
        memory = memory._replace(shown="", digest=digest, since=request.since)
        _write(fd, memory)
        result = slash_commands.run(
            ctx,
            line,
            context_for=lambda named: ctx.at(real_path(named)),
            session=name_text(event.session),
            guessed=False,
            chat=False,
            consent=review,
            room=_ROOM // (len(late) + 1),
        )
        text = "\n\n".join([*(f"From the /tm before: {one}" for one in late), result["reply"]])
        if lines := typed():
            _write(
                fd, _Memory(review.shown_next, len(lines), _digest(lines), digest, request.since)
            )
        durable.replace(answer_file, text.encode(errors="backslashreplace"), synced=False)


def _read(fd: int) -> _Memory:
    try:
        fields: Any = json.loads(os.read(fd, 4096))
        return _Memory(*fields)
    except (ValueError, TypeError):
        return _Memory()


def _write(fd: int, memory: _Memory) -> None:
    data = json.dumps(memory).encode()
    durable.write_at(fd, data, 0)
    os.ftruncate(fd, len(data))


def _take_late_answers(file: Path) -> list[str]:
    texts = []
    for late in sorted(file.parent.glob(f"{file.name}-*{ANSWER_SUFFIX}")):
        with contextlib.suppress(FileNotFoundError):
            texts.append(late.read_text("utf-8"))
            late.unlink()
    return texts


def _drop_old_files(folder: Path) -> None:
    for file in folder.iterdir():
        with contextlib.suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


def main() -> None:
    home, answer_file = sys.argv[1], Path(sys.argv[2])
    request = protocol.decode(sys.stdin.buffer.read())
    try:
        with Context.open(home, "/") as ctx:
            durable.make_folder(answer_file.parent)
            _drop_old_files(answer_file.parent)
            _reply(ctx, request, answer_file)
    except TimeMachineError as error:
        sys.exit(error_text(error))


if __name__ == "__main__":
    main()
