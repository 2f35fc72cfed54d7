from __future__ import annotations

from typing import TYPE_CHECKING

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.arguments import refuse_path, scope_of
from agent_time_machine.server.cli.completing import complete_id
from agent_time_machine.server.cli.failures import DONE, NOT_APPROVED, PARTLY_DONE
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import consent_options, session_option
from agent_time_machine.server.cli.terminal import say
from agent_time_machine.store.ledger.queries import SnapshotQuery

if TYPE_CHECKING:
    from agent_time_machine.server.cli.committing.proposal import Proposal

_NOTHING = "Nothing was committed."


@tm_command(
    "commit",
    examples=[
        "tm commit",
        'tm commit --turn -m "Round prices half up"',
        "tm commit --session 7f3a --branch tax",
    ],
)
@click.argument("id", required=False, shell_complete=complete_id)
@click.option("--turn", is_flag=True, help="Only the call's prompt, or the newest prompt.")
@session_option("Only the prompts of session S; with --turn, only its newest.")
@click.option("--subagent", is_flag=True, help="Only the work of the subagent that made the call.")
@click.option("--branch", metavar="NAME", help="Commit to a new branch from HEAD, and stay here.")
@click.option("-m", "--message", metavar="TEXT", help="The message, in place of the prompt.")
@click.option(
    "--with-others",
    is_flag=True,
    help="Where a prompt changed others' uncommitted lines, commit those lines first.",
)
@consent_options
def command(
    tm: Invocation,
    id: str | None,
    turn: bool,
    session: str | None,
    subagent: bool,
    branch: str | None,
    message: str | None,
    with_others: bool,
) -> int:
    """Make one commit for each prompt, holding that work alone.

    Your own edits stay uncommitted, even in the same files. The files do not change, and what you
    staged stays staged. What is committed already, undone or private is left out. It runs your
    git, with your settings and hooks, and makes all the commits or none. If a prompt has to be
    left out, because it changed lines that are not committed, the exit status is 4.
    """
    from agent_time_machine.server.actions.history.own_diffs import find_work
    from agent_time_machine.server.cli.committing.proposal import Proposal
    from agent_time_machine.server.cli.views.commits import outcome_lines, plan_lines
    from agent_time_machine.store.history.filters import require_session
    from agent_time_machine.store.history.selection import work_of

    refuse_path(tm, id, "commit --turn ID")
    scope = scope_of(id, turn=turn, session=session, subagent=subagent)
    if message is not None and not message.strip():
        raise click.UsageError("The message is empty.")

    def wanted() -> SnapshotQuery:
        workspace = tm.ctx.workspace
        if id is not None or turn:
            return work_of(find_work(workspace, id, scope, session)[0], scope)
        return SnapshotQuery(
            session=session if session is None else require_session(workspace, session)
        )

    proposal = Proposal(tm.ctx, wanted, branch)
    if not tm.dry_run:
        proposal.recover()
    proposal.plan(with_others=with_others, message=message and message.strip())
    result = proposal.result()
    lines = [*plan_lines(result)]
    asks = asking.can_ask() and not (tm.yes or tm.dry_run)
    if asks and result["held"]:
        asking.present(tm, lines)
        lines = []
        if asking.agrees("Commit those lines first?"):
            proposal.plan(with_others=True, message=message and message.strip())
            result = proposal.result()
            lines = [*plan_lines(result)]
    status = PARTLY_DONE if result["incomplete"] else DONE
    if not proposal.drafts:
        is_all = id is None and not turn and session is None
        why = [_NOTHING] if status or result["warnings"] else _none_left(tm, is_all=is_all)
        tm.report(result, [*lines, *why])
        return DONE if tm.dry_run else status
    if tm.dry_run:
        tm.report(result, [*lines, f"Dry run. {_NOTHING}"])
        return DONE
    if asks:
        asking.present(tm, lines)
        lines = []
    if not (tm.yes or (asks and _approves(tm, proposal))):
        advice = "" if asks else " There is no terminal to ask in. To go ahead, add --yes."
        tm.report(proposal.result(), [*lines, _NOTHING + advice])
        return NOT_APPROVED
    told = len(result["warnings"])
    result = proposal.commit(lambda text: say(*map(printable, text.splitlines()), err=True))
    recorded, root = result["snapshots"], tm.directory or ""
    way_back = tm.command("undo", *recorded, "--git", root=root) if recorded else ""
    tm.report(result, [*lines, *outcome_lines(result, way_back)])
    tm.warn(result["warnings"][told:])
    return status


def _none_left(tm: Invocation, *, is_all: bool) -> list[str]:
    """The plan starts from what git finds changed, so it cannot tell committed from discarded."""
    work, root = "the agents' work" if is_all else "that work", tm.directory or ""
    return [
        f"Nothing to commit: {work} is committed already, git-ignored, or no longer in the files.",
        f"If some was discarded, `{tm.command('list', root=root)}` shows by which change, "
        f"and `{tm.command('undo', 'ID', root=root)}` brings it back.",
    ]


def _approves(tm: Invocation, proposal: Proposal) -> bool:
    from agent_time_machine.server.cli.views.commits import plan_lines
    from agent_time_machine.server.cli.views.patch import patch_lines

    while (answer := asking.ask("Commit? [y]es [N]o [d]iff [e]dit titles:")) not in ("y", "yes"):
        if answer in ("", "n", "no", "q"):
            return False
        if answer in ("d", "diff"):
            for draft in proposal.drafts:
                chunks = (proposal.diff.patch(file, binary=False) for file in draft.files)
                title = printable(draft.message.partition("\n")[0])
                asking.present(tm, [title, *patch_lines(chunks)])
        elif answer in ("e", "edit"):
            _edit_titles(proposal)
            asking.present(tm, [*plan_lines(proposal.result())])
    return True


def _edit_titles(proposal: Proposal) -> None:
    for number, draft in enumerate(proposal.drafts):
        title = draft.message.partition("\n")[0]
        say(f"{number + 1}. {printable(title)}", err=True)
        if typed := asking.ask_text("New title, or Enter to keep it:"):
            proposal.drafts[number] = draft._replace(message=typed)
