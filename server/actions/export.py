"""A workspace's history, or one session's, as a document."""

from agent_time_machine.resources import markdown
from agent_time_machine.resources.models import ExportResult, RunResult, SnapshotResult
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history.listing import list_snapshots
from agent_time_machine.store.history.filters import require_session

_PATHS_PER_SNAPSHOT = 100


def export(ctx: Context, session: str | None = None) -> ExportResult:
    if session is not None:
        session = require_session(ctx.workspace, session)
    snapshots: list[SnapshotResult] = []
    runs: dict[str, RunResult] = {}
    cursor = None
    while True:
        page = list_snapshots(
            ctx, session=session, limit=200, cursor=cursor, max_changes=_PATHS_PER_SNAPSHOT
        )
        snapshots += page["snapshots"]
        runs.update((run["id"], run) for run in page["runs"])
        cursor = page["next_cursor"]
        if cursor is None:
            document = markdown.history(page["workspace"], snapshots, [*runs.values()], session)
            return {"workspace": page["workspace"], "markdown": document}
