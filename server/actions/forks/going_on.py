"""Going on in a fork: the agent's conversation up to that point, and its hooks."""

import os
from pathlib import Path

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.fork_models import ConversationResult
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.agent import Conversation, current_home
from agent_time_machine.server.agents.base.scope import Scope
from agent_time_machine.server.setup import manifest
from agent_time_machine.store.history.points import Point
from agent_time_machine.store.history.selection import work_of
from agent_time_machine.store.platform import typed_commands
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace


def conversation(source: Workspace, point: Point) -> ConversationResult:
    """A conversation can be cut only between two prompts, so a point within one has no command."""
    snapshot, snapshots = point.snapshot, source.snapshots
    if snapshot.call is None:
        return {"agent": None, "prompt": None, "at": None, "resume_command": None}
    call, turn = public_call(Privacy(source), snapshot.call), work_of(snapshot, "turn")
    edge = snapshots.oldest(turn) if point.before else snapshots.newest(turn)
    result: ConversationResult = {
        "agent": call.agent,
        "prompt": call.prompt or None,
        "at": "within" if edge != snapshot else "before" if point.before else "after",
        "resume_command": None,
    }
    agent = agents().get(call.agent)
    if result["at"] != "within" and agent and agent.brain:
        session = source.runs.session(call.agent, call.session)
        is_newest = session is not None and session.turn == call.turn
        home = current_home(source.home.user_home, agent.brain)
        cut = Conversation(home, call.session, call.turn, not point.before, is_newest)
        line = typed_commands.THEN.join(map(typed_commands.joined, agent.resume(cut)))
        result["resume_command"] = valid_text(line) or None
    return result


def set_up_hooks(fork: Context, source: Path) -> tuple[list[str], list[str], list[str]]:
    """Install in the fork what is installed for the source alone. The state may be from before.

    Returns the agents, what only the person can do, and what went wrong.
    """
    known = [one for one in manifest.read(fork.home.path) if one.project == str(source)]
    if not known:
        return [], [], []
    from agent_time_machine.server.setup import installing

    scope = Scope(fork.home, fork.root, os.environ)
    names = [name for name in dict.fromkeys(one.agent for one in known) if name in agents()]
    plans = [installing.make_plan(scope, name, removing=False) for name in names]
    changes = [change for plan in plans for change in plan.files]
    # A link may lead back into the source, or to settings that several projects share.
    outside = [c for c in changes if not c.path.resolve().is_relative_to(fork.root)]
    problems = [f"{c.path} is a link out of the fork, and was left alone." for c in outside]
    plans = [installing.carry_out(p) for p in plans if not any(c in outside for c in p.files)]
    for change in (change for plan in plans for change in plan.files if change.problem):
        problems.append(f"The hook is not set up in {change.path}: {change.problem}.")
    if any(change.before != change.after for change in changes):
        fork.catch_up()  # Or the agent's first call would be blamed for these files.
    steps = [step for plan in plans for step in plan.setup.steps]
    return [plan.agent for plan in plans], steps, [*map(valid_text, problems)]
