"""All that tm knows about one coding agent."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.agents.base.chat import Chat
from agent_time_machine.server.agents.base.events import Event, Notices
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import Scope, Setup
from agent_time_machine.store.home.profiles import Profile

# Skills and instructions that several agents read, in the user's home.
SHARED_FOLDER = ".agents"


class Scheduler(NamedTuple):
    """An agent's own cron, for `tm brain schedule`. Its functions take the agent's home first."""

    # The folder in that home from which it runs scripts.
    scripts: str
    # The program's arguments that add a job, given a cron time, a name and a script.
    add_job: Callable[[Path, str, str, str], list[str]]
    has_job: Callable[[Path, str], bool]
    # What the person is told if it took the job, and if it did not.
    accepted: tuple[str, ...]
    refused: str


class Conversation(NamedTuple):
    """A session as far as one of its prompts, to go on with in a fork."""

    # The agent's own folder.
    home: Path
    session: str
    turn: str
    # That prompt and its answer are kept. Otherwise the conversation ends just before it.
    with_turn: bool
    # No prompt has followed it.
    is_newest: bool

    @property
    def is_whole(self) -> bool:
        """Most agents can fork only a whole session, by an id that does not read as a flag."""
        return self.with_turn and self.is_newest and not self.session.startswith("-")


class Agent(NamedTuple):
    name: str
    # Its own folder, relative to the user's home, and its commands.
    home: str
    programs: tuple[str, ...]
    # A hook's JSON and the request's fields as an event, or None to ignore it.
    parse: Callable[[Payload, Mapping[str, str]], Event | None]
    reply: Callable[[Event, Notices], Mapping[str, object]]
    setup: Callable[[Scope], Setup]
    # Environment variables: those that move its settings, and those that `parse` finds in fields.
    settings_variables: tuple[str, ...] = ()
    hook_variables: tuple[str, ...] = ()
    # The agents whose hooks it runs besides its own, each with how to tell that an event is its.
    guest_of: Mapping[str, Callable[[Payload], bool]] = {}
    # Where it names the session: to its shell, to an MCP server, and in an MCP request's `_meta`.
    shell_session_variable: str = ""
    server_session_variable: str = ""
    request_session_key: str = ""
    # Why it cannot be set up for one project, if it cannot.
    no_project: str = ""
    # If each of its profiles has its own settings: the scope for --profile and --private, and all.
    profile_scope: Callable[[Scope, str | None, bool], Scope] | None = None
    profile_scopes: Callable[[Scope], list[Scope]] = lambda scope: []
    # The commands that go on from there in a new session. There are none if it has no way.
    resume: Callable[[Conversation], list[list[str]]] = lambda cut: []
    # How its prompt hook answers `/tm`, if it can.
    chat: Chat | None = None
    brain: Profile | None = None
    # Whether `tm brain` tries this agent first.
    default_brain: bool = False
    scheduler: Scheduler | None = None


def current_home(user_home: Path, profile: Profile) -> Path:
    """The home that the agent would use if it were started from this shell."""
    from agent_time_machine.store.platform import reading
    from agent_time_machine.store.text.decoding import decoded

    if chosen := os.environ.get(profile.variable, "").strip():
        return Path(os.path.realpath(os.path.expanduser(chosen)))
    root = user_home / profile.homes[0]
    if above := os.environ.get(profile.variable_above, "").strip():
        root = Path(os.path.expanduser(above), root.name)
    if profile.active:
        name = decoded(reading.read_start(None, os.fsencode(root / profile.active), 100)).strip()
        chosen_home = user_home / profile.homes[-1].replace("*", name)
        if name.replace("-", "").replace("_", "").isalnum() and chosen_home.is_dir():
            root = chosen_home
    return Path(os.path.realpath(root))
