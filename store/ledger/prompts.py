"""Snapshots and runs, summed up by the prompt that led to them. Few records are decoded."""

from typing import NamedTuple

from agent_time_machine.store.ledger.connection import Table
from agent_time_machine.store.ledger.queries import How, RunQuery, SnapshotQuery, condition_of
from agent_time_machine.store.ledger.snapshots import ChangeRow

# A switch or a pull is no part of a prompt's work.
_NO_GIT_MOVE = condition_of(SnapshotQuery(git_move=False))[0]
_IS_WORK = f"{How.ON_DISK.value} AND kind != 'folder' AND NOT ignored"
_OF_PROMPT = "agent = ? AND session = ? AND turn = ?"


class PromptKey(NamedTuple):
    agent: str
    session: str
    turn: str


class Part(NamedTuple):
    """One of a prompt's snapshots."""

    id: str
    call: str
    time: float
    subagent: str | None
    changes_files: bool
    changes_git: bool
    names_elsewhere: bool
    # A restore names it, though that restore may have been taken back in its turn.
    was_undone: bool


class PromptOutline(NamedTuple):
    key: PromptKey
    calls: int
    first: float
    last: float


class PromptRows(Table):
    def outlines(self, agent_family: str | None, session: str | None) -> list[PromptOutline]:
        """Every prompt that led to a call, in no order."""
        condition, values = condition_of(RunQuery(agent_family=agent_family, session=session))
        # A run that has a snapshot is counted there, which spares reading its record.
        rows = self._sql.query(
            "SELECT agent, session, turn, count(DISTINCT call), min(time), max(time) FROM ("
            f"SELECT agent, session, turn, call, time FROM snapshots WHERE {condition} "
            "AND call IS NOT NULL UNION ALL SELECT agent, session, "
            "json_extract(record, '$.turn'), id, coalesce(ended, started) FROM runs "
            f"WHERE {condition} AND NOT changed) GROUP BY agent, session, turn",
            *(*values, *values),
        )
        return [PromptOutline(PromptKey(*row[:3]), *row[3:]) for row in rows]

    def keys(self, query: SnapshotQuery) -> set[PromptKey]:
        """The prompts that have such a snapshot."""
        condition, values = condition_of(query._replace(by_call=True))
        found = f"SELECT DISTINCT agent, session, turn FROM snapshots WHERE {condition}"
        return {*map(PromptKey._make, self._sql.query(found, *values))}

    def parts(self, key: PromptKey) -> list[Part]:
        """Oldest first."""
        rows = self._sql.query(
            "SELECT id, call, time, json_extract(record, '$.call.subagent.id'), "
            f"{_NO_GIT_MOVE} AND EXISTS (SELECT 1 FROM changes WHERE changes.seq = snapshots.seq "
            f"""AND {_IS_WORK}), instr(record, '"git_changes": '), """
            """instr(record, '"elsewhere": '), """
            "EXISTS (SELECT 1 FROM undoings WHERE target >= id AND target < id || ';') "
            f"FROM snapshots WHERE {_OF_PROMPT} ORDER BY seq",
            *key,
        )
        return [*map(Part._make, rows)]

    def files(self, key: PromptKey) -> list[tuple[ChangeRow, int]]:
        """Each path with the lines of its snapshots added up, and how many those are.

        A file that the prompt made and deleted again is left out, and so is an ignored one.
        """
        numbered = "printf('%012d%s', seq, change)"
        rows = self._sql.query(
            f"SELECT path, substr(min({numbered}), 13), substr(max({numbered}), 13), min(kind), "
            f"sum(added), sum(removed), count(*) FROM changes WHERE {_IS_WORK} AND seq IN "
            f"(SELECT seq FROM snapshots WHERE {_OF_PROMPT} AND {_NO_GIT_MOVE}) "
            "GROUP BY path",
            *key,
        )
        return [
            (ChangeRow(path, _overall(first, last), kind, False, added, removed), times)
            for path, first, last, kind, added, removed, times in rows
            if (first, last) != ("added", "deleted")
        ]

    def runs(self, agent: str, session: str, since: float) -> list[tuple[str, str, bool]]:
        """The id and turn of each, newest first, and whether it may be a test or another check."""
        return self._sql.query(
            "SELECT id, json_extract(record, '$.turn'), ended IS NOT NULL AND "
            """(instr(record, '"is_check": true') OR NOT instr(record, '"verdict": ') """
            """AND instr(record, '"command": ')) FROM runs """
            "WHERE (ended >= ? OR ended IS NULL) AND agent = ? AND session = ? ORDER BY seq DESC",
            *(since, agent, session),
        )


def _overall(first: str, last: str) -> str:
    return "deleted" if last == "deleted" else "added" if first == "added" else "modified"
