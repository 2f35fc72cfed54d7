"""A git directory while a plan for it is worked out."""

from agent_time_machine.store.objects.layout import Add
from agent_time_machine.store.repositories import tables
from agent_time_machine.store.repositories.state import GitDir, States


class DirDraft:
    """It starts as the directory is today. A part that cannot be read counts as empty."""

    def __init__(self, states: States, today: GitDir) -> None:
        self._states = states
        self.today = today
        self.pool = today.pool
        self.refs = dict(states.refs(today))
        self.stash = [*today.stash]
        self.files = dict(today.files)
        self.damaged = {*today.damaged}
        self._entries: tables.Rows | None = None

    @property
    def entries(self) -> tables.Rows:
        """The index, which is read only if a plan has to do with it."""
        if self._entries is None:
            self._entries = tables.rows_in(self.today.staged or (), self._states.read)
        return self._entries

    def finish(self, add: Add) -> GitDir:
        today, states = self.today, self._states
        refs, index = today.refs, today.staged
        is_mended = self.damaged != {*today.damaged}
        if self.refs != states.refs(today):
            refs = states.store_refs(self.refs, add, refs)
        if self._entries is not None and (index is not None or is_mended):
            records = [one for _, some in sorted(self._entries.items()) for one in some]
            index = tables.store_table(records, add, set(index or ()))
        damaged = tuple(name for name in today.damaged if name in self.damaged)
        finished = today._replace(
            refs=refs, staged=index, stash=tuple(self.stash), files=self.files
        )
        finished = finished._replace(damaged=damaged)
        return today if finished == today else finished._replace(pool=self.pool)
