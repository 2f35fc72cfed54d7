"""The dates of deleted files, and the hard links of changed ones. A row goes with its change."""

from collections.abc import Iterator, Mapping

from agent_time_machine.store.ledger.connection import Table
from agent_time_machine.store.model.former import Former

# Made at first need, so that a ledger of any age can have it.
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS formers (seq INTEGER NOT NULL, path BLOB NOT NULL, "
    "version BLOB NOT NULL, date INTEGER NOT NULL, other_names BLOB NOT NULL, "
    "names_outside INTEGER NOT NULL, PRIMARY KEY (seq, path), "
    "FOREIGN KEY (seq, path) REFERENCES changes ON DELETE CASCADE) WITHOUT ROWID",
    "CREATE INDEX IF NOT EXISTS formers_linked ON formers (seq) "
    "WHERE length(other_names) OR names_outside",
)


class Formers(Table):
    def put(self, seq: int, formers: Mapping[bytes, Former]) -> None:
        """Needs the transaction that adds the snapshot."""
        for statement in _SCHEMA if formers else ():
            self._sql.query(statement)
        if formers:
            rows = (
                (seq, path, one.version, one.date, b"\0".join(one.other_names), one.names_outside)
                for path, one in formers.items()
            )
            self._sql.insert_many("REPLACE INTO formers VALUES (?,?,?,?,?,?)", rows)

    def rename_versions(self, since: int, names: Mapping[bytes, bytes]) -> None:
        """From snapshot number `since` on. Needs a transaction."""
        if self.exist():
            rows = ((new, since, old) for old, new in names.items())
            self._sql.insert_many(
                "UPDATE formers SET version = ? WHERE seq >= ? AND version = ?", rows
            )

    def exist(self) -> bool:
        return bool(self._sql.value("SELECT 1 FROM sqlite_master WHERE name = 'formers'"))

    def deletions(self, path: bytes) -> list[tuple[bytes | None, int | None]]:
        """The version and date of what each deletion of this path took, newest first.

        Both are None for one that was not noted. Ask `exist` first.
        """
        return self._sql.query(
            "SELECT version, date FROM changes LEFT JOIN formers USING (seq, path) "
            "WHERE path = ? AND change = 'deleted' ORDER BY seq DESC",
            path,
        )

    def linked(self) -> Iterator[tuple[str, bytes, Former]]:
        """Each change to a file that had other names, with its snapshot's id. Newest first."""
        statement = (
            "SELECT id, path, version, date, other_names, names_outside FROM formers "
            "JOIN snapshots USING (seq) WHERE length(other_names) OR names_outside "
            "ORDER BY seq DESC"
        )
        rows = self._sql.query(statement) if self.exist() else []
        for id, path, version, date, names, outside in rows:
            yield id, path, Former(version, date, tuple(filter(None, names.split(b"\0"))), outside)
