from collections.abc import Iterable, Mapping
from typing import Any

import click

from agent_time_machine.resources.backups import backup_lines, sessions_lines, status_lines
from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.actions.brain import (
    backing_up,
    checking,
    choosing,
    scheduling,
    setting_up,
)
from agent_time_machine.server.actions.brain.backing_up import command_line
from agent_time_machine.server.agents import agents, brain_profiles
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.approval import confirm
from agent_time_machine.server.cli.commands.list import command as list_command
from agent_time_machine.server.cli.failures import DONE, FAILED, PARTLY_DONE
from agent_time_machine.server.cli.invocation import Invocation, tm_command, tm_group
from agent_time_machine.server.cli.options import (
    Function,
    consent_options,
    file_option,
    limit_option,
    recipient_option,
    token_option,
)
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import folder, red, warning
from agent_time_machine.server.cli.views import plan as view
from agent_time_machine.store.platform.installed_commands import SCHEDULE_ADVICE

command = tm_group(
    "brain", "Back up an agent's memories, skills, settings and conversations to a git remote."
)


def _which(function: Function) -> Function:
    agent = click.option("--agent", type=click.Choice([*brain_profiles()]), help="Whose brain.")
    place = click.option(
        "--dir",
        "place",
        metavar="DIR",
        type=click.Path(readable=False),
        help="The agent's home, if it is not in the usual place.",
    )
    return agent(place(function))


def _report(tm: Invocation, result: Mapping[str, Any], lines: Iterable[str]) -> None:
    tm.report(result, [*map(printable, lines), *map(warning, result["warnings"])])


@tm_command(
    "init",
    group=command,
    examples=[
        "tm brain init --remote git@example.com:me/brain.git",
        "tm brain init --agent codex --remote /media/backup/codex.git --recipient age1…",
    ],
)
@_which
@click.option(
    "--remote", metavar="URL", required=True, help="A private git repository, or a folder."
)
@recipient_option
@file_option("--identity", "Encrypt to this private key, which is made if need be.")
@token_option
@click.option("-y", "--yes", is_flag=True, help="Confirm that a key is kept off this machine.")
def init(tm: Invocation, agent: str | None, place: str | None, **settings: Any) -> None:
    """Say where an agent's backups go, and who can read them.

    With no key given, it makes one. Run it again to change the remote, the keys or the token.
    """
    brain = choosing.named(tm.ctx, agent, place)
    proposal = setting_up.propose(brain, **settings)
    policy = proposal.policy
    lines = [
        f"{brain.profile.agent} in {folder(str(brain.root))} goes to {printable(policy.remote)}.",
        "Memories and skills go as plain text, so keep that repository private.",
        f"Settings and conversations are encrypted to {', '.join(policy.recipients)}.",
    ]
    if policy.identity:
        lines.append(f"The {'new ' * bool(proposal.new_key)}key is {folder(policy.identity)}.")
    if tm.yes or asking.can_ask():
        setting_up.save_key(proposal)
    elif proposal.new_key:  # It is not kept, so nobody should copy it.
        lines[2:] = [f"A new key would be made in {folder(str(policy.identity))}."]
    if proposal.keys_changed and not tm.yes:
        lines.append(
            "If this machine is lost with the only key, so are the settings and conversations."
        )
        question = "Is one of these private keys kept off this machine?"
        confirm(tm, proposal.result(applied=False), lines, question)
        lines = []
    setting_up.adopt(tm.ctx, proposal)
    steps = "Next: `tm brain backup`, `tm brain sessions`, and `tm brain schedule` for every day."
    tm.report(proposal.result(applied=True), [*lines, *map(warning, proposal.warnings), steps])


@tm_command("backup", group=command)
@_which
def backup(tm: Invocation, agent: str | None, place: str | None) -> None:
    """Scan the memories, skills, jobs and scripts for secrets, and push what has changed."""
    result = backing_up.backup(tm.ctx, choosing.existing(tm.ctx, agent, place))
    _report(tm, result, backup_lines(result))


@tm_command("sessions", group=command)
@_which
def sessions(tm: Invocation, agent: str | None, place: str | None) -> None:
    """Push an encrypted archive of the conversations. The agent can keep running."""
    with progress_bar() as progress:
        result = backing_up.sessions(choosing.existing(tm.ctx, agent, place), progress)
    _report(tm, result, sessions_lines(result))


@tm_command("schedule", group=command)
@_which
def schedule(tm: Invocation, agent: str | None, place: str | None) -> None:
    """Run both backups every day, by Hermes' own cron or a line for yours."""
    result = scheduling.schedule(brain := choosing.existing(tm.ctx, agent, place))
    scheduler = agents()[brain.profile.agent].scheduler if result["scheduled"] else None
    lines = scheduler.accepted if scheduler else [SCHEDULE_ADVICE]
    _report(tm, result, [*lines, result["cron_line"]])


@tm_command("status", group=command)
@_which
def status(tm: Invocation, agent: str | None, place: str | None) -> None:
    """Say what is saved and what is not, without asking the remote."""
    result = checking.status(choosing.existing(tm.ctx, agent, place))
    _report(tm, result, status_lines(result))


@tm_command("verify", group=command, examples=["tm brain verify --identity /media/usb/brain.key"])
@_which
@file_option("--identity", "Prove that this private key opens the backup.")
def verify(tm: Invocation, agent: str | None, place: str | None, identity: str | None) -> int:
    """Download the backup and check all of it. Exits with 1 if it could not be restored."""
    result = checking.verify(choosing.existing(tm.ctx, agent, place), identity)
    lines = [*map(printable, status_lines(result)), *map(warning, result["warnings"])]
    lines += [f"{red('problem:')} {printable(problem)}" for problem in result["problems"]]
    if result["ok"]:
        lines.append(f"What is on the remote is whole{', and decrypts' * result['decrypted']}.")
    tm.report(result, lines)
    return DONE if result["ok"] else FAILED


@tm_command("log", group=command, examples=["tm brain log memories/MEMORY.md"])
@click.argument("path", required=False)
@_which
@limit_option(50, "At most N (default 50).")
def log(tm: Invocation, path: str | None, agent: str | None, place: str | None, limit: int) -> None:
    """Show each change to a memory or skill. PATH is from the agent's home.

    That home is a workspace like any other: `tm -C ~/.hermes diff|blame|undo` work on it.
    """
    brain = choosing.existing(tm.ctx, agent, place)
    if place is None or tm.ctx.home.registry.brain_at(brain.root):
        backing_up.record_locally(tm.ctx, brain)
    tm.close()
    tm.directory = str(brain.root)
    click.get_current_context().invoke(list_command, path=path, limit=limit, unfold=True)


@tm_command(
    "restore",
    group=command,
    examples=[
        "tm brain restore git@example.com:me/brain.git --identity brain.key --sessions",
        "tm brain restore git@example.com:me/brain.git --take-theirs SOUL.md",
    ],
)
@click.argument("remote")
@_which
@file_option("--identity", "The private key that opens what is encrypted.")
@click.option("--sessions", is_flag=True, help="Bring the conversations back too.")
@click.option("--at", metavar="COMMIT", help="Take the files from this older backup.")
@click.option("--archive", metavar="BRANCH", help="Take them from this archive, not the newest.")
@click.option(
    "--keep-mine",
    metavar="PATH",
    multiple=True,
    help="Keep this machine's version of a file, or of each conflict in a folder (`.` for all).",
)
@click.option(
    "--take-theirs",
    metavar="PATH",
    multiple=True,
    help="Take the backup's version instead. What it replaces is saved first.",
)
@click.option(
    "--project",
    "projects",
    metavar="OLD=NEW",
    multiple=True,
    help="Where a project is now, if that cannot be found out. Its memory follows it.",
)
@token_option
@consent_options
def restore(tm: Invocation, remote: str, place: str | None, **options: Any) -> int:
    """Merge a backup into an agent's home, which need not exist.

    Missing files come back, and changes that are not backed up stay. A conflict is left alone, and
    the exit status is 4. Paths in settings, and projects' memory, are fitted to this machine. It
    shows the plan first, and restores no sign-in. Quit the agent first.
    """
    from agent_time_machine.server.actions.brain import restoring

    with restoring.prepare(tm.ctx, remote, directory=place, **options) as (prepared, plan):
        lines = view.plan_lines(plan, elsewhere=True)
        # With nothing to write, all that is left is to note that the remote's files are known.
        tm.yes |= not view.has_steps(plan)
        confirm(tm, plan, lines, "Apply?")
        done = restoring.apply(tm.ctx, prepared, plan)
    lines = [*view.surprise_lines(plan, done), *view.outcome_lines(done)]
    if prepared.files.superseded and not (view.has_steps(done) or view.falls_short(done)):
        lines = [f"Settled. Send it with `{printable(command_line(prepared.brain, 'backup'))}`."]
    if not prepared.brain.has_policy:
        again = printable(command_line(prepared.brain, "init"))
        lines.append(f"Sign the agent in again, and go on backing up with `{again} --remote URL`.")
    tm.report(done, lines)
    return PARTLY_DONE if view.falls_short(done) else DONE
