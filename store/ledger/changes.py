"""Questions about the paths that snapshots changed, across the whole timeline."""

from typing import NamedTuple

from agent_time_machine.store.ledger.connection import Table
from agent_time_machine.store.ledger.queries import Changed, change_condition


class PathChange(NamedTuple):
    seq: int
    path: bytes
    change: str


class Changes(Table):
    def while_ignored(self) -> list[PathChange]:
        """Every change that may have to do with an ignored file, oldest first.

        A folder that was read for the first time may hold some. A file that came as another went
        may be an ignored one under a new name.
        """
        return self._rows(
            "(ignored AND kind != 'folder') OR (change = 'saved' AND kind = 'folder') "
            "OR (change = 'added' AND kind = 'file' AND seq IN (SELECT seq FROM changes "
            "WHERE change = 'deleted' AND kind != 'folder')) ORDER BY seq"
        )

    def without_lines(self, seq: int, limit: int) -> list[PathChange]:
        """A snapshot's changes to ignored files, to links, and to modes."""
        return self._rows(
            "seq = ? AND kind IN ('file', 'link') AND change IN ('modified', 'deleted') "
            "AND (ignored OR kind = 'link' OR added = 0) LIMIT ?",
            *(seq, limit),
        )

    def files_between(self, first_seq: int, last_seq: int) -> dict[str, dict[bytes, str]]:
        """By snapshot id, each path and its change. Both ends count, and new folders do not."""
        rows = self._sql.query(
            "SELECT id, path, change FROM changes JOIN snapshots USING (seq) "
            "WHERE seq BETWEEN ? AND ? AND (kind != 'folder' OR change = 'modified')",
            *(first_seq, last_seq),
        )
        found: dict[str, dict[bytes, str]] = {}
        for id, path, change in rows:
            found.setdefault(id, {})[path] = change
        return found

    def paths_holding(self, text: bytes) -> list[bytes]:
        """Every changed path that has this text in it."""
        rows = self._sql.query("SELECT DISTINCT path FROM changes WHERE instr(path, ?)", text)
        return [path for (path,) in rows]

    def of_newest_undos(self, limit: int, among: list[bytes]) -> dict[int, list[bytes]]:
        """Oldest first, those of the paths that each of the last snapshots to undo any changed."""
        newest = self._sql.column(
            "SELECT DISTINCT seq FROM undoings ORDER BY seq DESC LIMIT ?", limit
        )
        found: dict[int, list[bytes]] = {}
        if newest:
            condition = change_condition(Changed(exactly=among))
            seqs = ",".join(map(str, newest))
            for row in self._rows(f"seq IN ({seqs}) AND {condition} ORDER BY seq"):
                found.setdefault(row.seq, []).append(row.path)
        return found

    def are_several(self, seq: int) -> bool:
        """Whether a snapshot changed more than one path."""
        return bool(self._sql.value("SELECT 1 FROM changes WHERE seq = ? LIMIT 1 OFFSET 1", seq))

    def next_to_the_files_of(self, seq: int, after_seq: int) -> int | None:
        """The first snapshot after `after_seq` that changed a file which `seq` changed."""
        found: int | None = self._sql.value(
            "SELECT min(seq) FROM changes WHERE seq > ? AND kind != 'folder' "
            "AND path IN (SELECT path FROM changes WHERE seq = ?)",
            *(after_seq, seq),
        )
        return found

    def untouched_until(self, path: bytes, after_seq: int) -> int | None:
        """The newest snapshot's number, unless one after `after_seq` changed the path."""
        touched = (
            f"SELECT 1 FROM changes WHERE seq > ? AND {change_condition(Changed(within=[path]))}"
        )
        found: int | None = self._sql.value(
            f"SELECT max(seq) FROM snapshots WHERE NOT EXISTS ({touched})",
            after_seq,
        )
        return found

    def mass_deletions(self, least: int) -> set[int]:
        """The snapshots that deleted this many files or more."""
        rows = self._sql.query(
            "SELECT seq FROM changes WHERE change = 'deleted' AND kind != 'folder' "
            "GROUP BY seq HAVING count(*) >= ?",
            least,
        )
        return {seq for (seq,) in rows}

    def last_that_did_not_only_delete(self) -> int:
        """Deleting a large folder can take several snapshots. This is the last one before them."""
        newest = "SELECT seq FROM changes WHERE change != 'deleted' ORDER BY seq DESC LIMIT 1"
        return int(self._sql.value(newest) or 0)

    def forget(self, path: bytes) -> None:
        """Erase the names under a path, and its line counts. Needs a transaction."""
        self._sql.query("DELETE FROM changes WHERE path > ? AND path < ?", path + b"/", path + b"0")
        self._sql.query("UPDATE changes SET added = NULL, removed = NULL WHERE path = ?", path)

    def _rows(self, condition: str, *values: object) -> list[PathChange]:
        rows = self._sql.query(f"SELECT seq, path, change FROM changes WHERE {condition}", *values)
        return [*map(PathChange._make, rows)]
