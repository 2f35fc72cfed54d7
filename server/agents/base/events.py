"""The one event that every agent's hooks are translated into."""

from enum import StrEnum
from typing import NamedTuple

from agent_time_machine.store.model.timeline import Effect, Shell, Subagent


class EventKind(StrEnum):
    START = "start"  # a session begins
    PROMPT = "prompt"  # a person begins a turn
    COMMAND = "command"  # a `/tm` line: it ends an interrupted turn, and begins none
    BEFORE = "before"
    AFTER = "after"
    SETTLED = "settled"  # the calls in `Event.settled` are over, with or without an after-event
    JOBS_ENDED = "jobs-ended"  # so are the background jobs of the calls in `Event.settled`
    STOP = "stop"  # the turn ends
    END = "end"  # the session ends
    OTHER = "other"  # nothing to record, but a chance to tell the agent something


class Tool(NamedTuple):
    """A call, as the agent spelt it. Nothing here is redacted or resolved yet."""

    name: str
    # Pairs the before-event with the after-event.
    key: str
    # FILES changes only `paths`. SHELL may change anything. None changes nothing.
    effect: Effect | None = None
    # Absolute, or relative to the event's `cwd`.
    paths: tuple[str, ...] = ()
    # In the syntax of `shell`. It is read for the paths that it names.
    command: str = ""
    shell: Shell = Shell.SH
    exit_status: int | None = None
    output: str = ""
    # How long the tool itself ran, without any wait for permission.
    seconds: float | None = None
    # Its command goes on after the after-event.
    in_background: bool = False
    # What no snapshot will cover, in words.
    not_covered: tuple[str, ...] = ()


class Event(NamedTuple):
    kind: EventKind
    session: str
    # The agent's project, which stays put, and the folder of this call, which moves.
    root: str
    cwd: str
    # The agent's own id for the turn, if it has one.
    turn: str = ""
    prompt: str = ""
    # Whose event it is, if not the main conversation's. `session` is then the parent's, and
    # PROMPT and STOP say that the subagent starts and stops.
    subagent: Subagent | None = None
    tool: Tool | None = None
    settled: tuple[str, ...] = ()
    # The agent's own name for the event.
    name: str = ""
    # Whether the reply to this event can carry text for the model, and for the person.
    reaches_model: bool = False
    reaches_person: bool = False
    # Whether the reply can make the agent ask the person for permission. If not, the guard refuses.
    can_ask: bool = False
    # Where this agent keeps its own state, if that is not its usual `home`.
    agent_home: str = ""
    # Earlier events that the agent sends to no hook, as its transcript tells them, oldest first.
    # They may be old news. A PROMPT is known by its `turn`, and a call's end by its `time`.
    missed: tuple["Event", ...] = ()
    time: float = 0


class Notices(NamedTuple):
    to_model: str = ""
    to_person: str = ""
    # The guard's reason for the person, if the agent is to ask them.
    ask: str = ""
    # Its reason for the model. With no `ask`, the call must not run.
    refusal: str = ""
