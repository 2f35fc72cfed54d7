"""Which agent's home a command means."""

from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.agents.base.agent import current_home
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.brain.brain import Brain, configured
from agent_time_machine.store.model.errors import BadInput


def existing(ctx: Context, agent: str | None = None, directory: str | None = None) -> Brain:
    """Like `named`, but with no folder given it prefers a brain whose backup is set up."""
    home = ctx.home
    known = [one for one in configured(home) if agent in (None, one.profile.agent)]
    directory = _here(ctx, agent) if directory is None else directory
    if directory is not None or not known:
        return named(ctx, agent, directory)
    current = [one for one in known if one.root == current_home(home.user_home, one.profile)]
    for fitting in (known, current):
        if len(fitting) == 1:
            return fitting[0]
    raise BadInput(
        f"Several backups are set up: {', '.join(str(one.root) for one in known)}.",
        hint="Choose one with --agent or --dir.",
    )


def named(ctx: Context, agent: str | None, directory: str | None) -> Brain:
    """The folder need not exist, or be set up."""
    home = ctx.home
    profile = home.profiles[agent] if agent else None
    default = next(iter(home.profiles.values()))
    directory = _here(ctx, agent) if directory is None else directory
    if directory is not None:
        root = real_path(directory)
        profile = profile or home.registry.brain_at(root) or default
    else:
        installed = (
            one for one in home.profiles.values() if current_home(home.user_home, one).is_dir()
        )
        profile = profile or next(installed, default)
        root = current_home(home.user_home, profile)
    if home.registry.never_scanned(root) or root.is_relative_to(home.path) or root.is_file():
        raise BadInput(
            f"{root} cannot be an agent's home.",
            hint=f"Name the agent's own folder, such as ~/{profile.homes[0]}.",
        )
    if home.registry.find(root) and not home.registry.brain_at(root):
        raise BadInput(
            f"{root} is recorded as a project. As an agent's home, most of it no longer would be.",
            hint="Check the path. If it is an agent's home, erase its timeline with `tm forget`.",
        )
    return Brain(home, root, profile)


def _here(ctx: Context, agent: str | None) -> str | None:
    """The workspace, if it is that agent's home."""
    profile = ctx.home.registry.brain_at(ctx.root)
    return str(ctx.root) if profile and agent in (None, profile.agent) else None
