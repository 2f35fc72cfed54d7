"""Applying the retention settings and the quota to every workspace in the home."""

import contextlib
import time
from collections.abc import Callable
from functools import partial

from agent_time_machine.store.home import quota
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.model.errors import TimeMachineError, cannot_write
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.objects import siblings
from agent_time_machine.store.objects.shared_packs import SharedPacks
from agent_time_machine.store.privacy.scrubbing import scrub
from agent_time_machine.store.search.index import drop_index
from agent_time_machine.store.upkeep import caches, compacting, evicting, pools, retention, sweeping
from agent_time_machine.store.upkeep.charges import Charges
from agent_time_machine.store.upkeep.dropping import DROPPED, drop_records, drop_snapshots
from agent_time_machine.store.upkeep.evicting import enough_to_free, measure_snapshots
from agent_time_machine.store.upkeep.forgetting import erase_departed, finish_forgetting
from agent_time_machine.store.upkeep.locks import upkeep_lock
from agent_time_machine.store.upkeep.losses import Report, WorkspaceLoss, post_eviction
from agent_time_machine.store.upkeep.pool_quota import Eviction, PoolShare
from agent_time_machine.store.upkeep.retention import Classification
from agent_time_machine.store.workspace import Workspace, disk_usage

# Sizes are estimates, since deltas depend on each other, so eviction measures and tries again.
_MAX_ROUNDS = 8
# While idle, a store is compacted once it has this many loose objects or small packs, or has
# dropped a tenth of its snapshots.
_MAX_LOOSE, _MAX_PACKS = 1000, 12


def preview(home: Home, progress: Progress | None = None) -> Report:
    """What `prune` would drop. Packing may make room first, and then fewer are evicted."""
    return _Pruning(home, progress).preview()


def prune(home: Home, progress: Progress | None = None) -> Report:
    if not home.registry.folder.is_dir():
        return preview(home)
    with upkeep_lock(home):
        return _Pruning(home, progress).run(thorough=True)


def auto_prune(workspace: Workspace, progress: Progress | None = None, patience: float = 0) -> None:
    """The automatic prune, like `git gc --auto`: it repacks only where that is worth the time."""
    with upkeep_lock(workspace.home, patience):
        report = _Pruning(workspace.home, progress, automatic=True).run(thorough=False)
    if report.problems:
        raise report.problems[0]


class _Pruning:
    def __init__(self, home: Home, progress: Progress | None, *, automatic: bool = False) -> None:
        self._home = home
        self._progress = progress
        self._now = time.time()
        self._pools = PoolShare(home, with_grace=automatic)
        used = self._pools.measure_home()
        self._report = Report(int(home.config().shared.quota_mb * MB), used, used)
        self._report.losses = [*map(WorkspaceLoss, home.registry.all())]
        self._failed: set[str] = set()
        # By workspace: the evictable bytes that large files must leave room for.
        self._history: dict[str, int] = {}
        self._charges = Charges(home, self._now)
        # For each workspace that shares packs, a name that it has in common with its siblings.
        self._projects: dict[str, str] = {}
        # The shared packs that `_pack` has compacted, for all their members at once.
        self._compacted: set[str] = set()

    def preview(self) -> Report:
        report = self._report
        used, floors = self._measure(exact=True)
        gone: dict[str, list[evicting.Version]] = {}

        def expire(loss: WorkspaceLoss, workspace: Workspace) -> None:
            classified = retention.classify(workspace, self._now)
            loss.erased = classified.aged_out
            loss.expired = [row.id for row in classified.expired]
            waste, sizes = (
                (used[workspace.id], [])
                if loss.erased
                else measure_snapshots(workspace, classified, self._charges)
            )
            used[workspace.id] -= waste
            floors[workspace.id] = used[workspace.id] - sum(one.size for one in sizes)
            report.after -= waste

        def evict_versions(loss: WorkspaceLoss, workspace: Workspace, owed: int) -> None:
            classified = retention.classify(workspace, self._now)
            gone[workspace.id] = versions = self._versions_to_evict(workspace, classified, owed)
            loss.versions.update(version.path for version in versions)
            freed = sum(version.size for version in versions)
            used[workspace.id] -= freed
            report.after -= freed

        def evict_snapshots(loss: WorkspaceLoss, workspace: Workspace, owed: int) -> None:
            classified, versions = (
                retention.classify(workspace, self._now),
                gone.get(workspace.id, []),
            )
            sizes = measure_snapshots(workspace, classified, self._charges, versions)[1]
            evicted = enough_to_free(sizes, owed)
            loss.evicted = [one.row.id for one in evicted]
            report.after -= sum(one.size for one in evicted)

        def excess() -> dict[str, int]:
            return self._excess(used | self._pools.sizes(), floors | self._pools.sizes())

        self._in_each(expire)
        report.after -= self._pools.assume_collected()
        self._evict_pools(self._pools.beyond_share(report.after), apply=False)
        self._in_each_over_share(excess(), evict_versions)
        self._evict_pools(self._pools.over_quota(report.after), apply=False)
        self._in_each_over_share(excess(), evict_snapshots)
        return self._finished()

    def run(self, *, thorough: bool) -> Report:
        report = self._report
        sweeping.sweep_home(self._home)
        siblings.join_worktrees(self._home, self._home.registry.all())
        self._in_each(self._expire)
        sweeping.sweep_shared(self._home)
        # Packing alone may make the room, so it comes before any eviction.
        self._in_each(partial(self._pack, thorough or report.before > report.quota))
        report.problems += pools.collect_all(
            self._home, thorough=thorough or report.before > report.quota, progress=self._progress
        )
        for rounds_left in reversed(range(_MAX_ROUNDS + 1)):
            began = self._home.meter.read()
            used, floors = self._measure(exact=thorough)
            self._history.clear()
            if report.after > report.quota // 2:
                self._lower_floors(floors)
            if not rounds_left or report.after <= report.quota:
                break
            if self._evict_pools(self._pools.beyond_share(report.after)):
                continue
            excess = self._excess(used, floors)
            versions = sum(loss.versions.total() for loss in report.losses)
            # Sizes are only estimates, so the home is measured again before any snapshot goes.
            self._in_each_over_share(excess, self._evict_versions)
            if sum(loss.versions.total() for loss in report.losses) > versions:
                continue
            if self._evict_pools(self._pools.over_quota(report.after)):
                continue
            if not excess:
                break
            self._in_each_over_share(excess, self._evict_snapshots)
        if report.after > report.quota:
            self._in_each(lambda _, workspace: drop_index(workspace))
            used = self._measure()[0]
            floors = {name: min(size, floors.get(name, size)) for name, size in used.items()}
        self._charges.save()
        self._home.meter.measured(
            report.after, floors, began, self._now, sum(self._history.values())
        )
        return self._finished()

    def _measure(self, *, exact: bool = False) -> tuple[dict[str, int], dict[str, int]]:
        """Bytes used by workspace id or pool key, with "" for the rest, and a copy for the floors.

        A workspace's floor is what it would still use with all that is evictable gone.
        """
        home = self._home
        used = {one.id: disk_usage(home.registry.folder / one.id) for one in home.registry.all()}
        self._report.after = self._pools.measure_home()
        used |= self._pools.sizes()
        self._charges = Charges(home, self._now)
        exact |= self._report.after > self._report.quota // 2
        self._projects = {}
        for shared in SharedPacks.all(home.path):
            for name, size in self._charges.totals(shared, exact=exact).items():
                if name in used:
                    used[name] += size
                    self._projects[name] = f"shared {shared.name}"
        used[""] = max(self._report.after - sum(used.values()), 0)
        return used, dict(used)

    def _lower_floors(self, floors: dict[str, int]) -> None:
        """Take what is evictable off the bytes that each workspace uses."""

        def lower(_: WorkspaceLoss, workspace: Workspace) -> None:
            classified, charges = retention.classify(workspace, self._now), self._charges
            sizes = measure_snapshots(workspace, classified, charges)[1]
            evictable = sum(one.size for one in sizes)
            bulky = evicting.bulky_versions(workspace, classified, charges, self._report.quota)
            others = sum(one.size for one in bulky if not one.is_source)
            self._history[workspace.id] = max(evictable - others, 0)
            floors[workspace.id] = max(floors.get(workspace.id, 0) - evictable, 0)

        self._in_each(lower)

    def _excess(self, used: dict[str, int], floors: dict[str, int]) -> dict[str, int]:
        """How many bytes each workspace must free to reach its fair share, or its floor."""
        if self._report.after <= self._report.quota:
            return {}
        shares = quota.fair_shares(used, floors, self._report.quota, self._projects)
        over = {name: size - max(shares[name], floors[name]) for name, size in used.items()}
        return {name: size for name, size in over.items() if size > 0}

    def _in_each(self, work: Callable[[WorkspaceLoss, Workspace], object]) -> None:
        """A workspace that fails is reported once, and is left out from then on."""
        for loss in self._report.losses:
            if loss.erased or loss.registration.id in self._failed:
                continue
            try:
                with contextlib.closing(Workspace(self._home, loss.registration)) as workspace:
                    work(loss, workspace)
            except (TimeMachineError, OSError) as error:
                self._failed.add(loss.registration.id)
                self._report.problems.append(
                    cannot_write(self._home.path, error) if isinstance(error, OSError) else error
                )

    def _in_each_over_share(
        self, excess: dict[str, int], work: Callable[[WorkspaceLoss, Workspace, int], None]
    ) -> None:
        def if_over(loss: WorkspaceLoss, workspace: Workspace) -> None:
            if owed := excess.get(workspace.id):
                work(loss, workspace, owed)

        self._in_each(if_over)

    def _finished(self) -> Report:
        report = self._report
        report.losses = [
            one for one in report.losses if one.expired or one.evicted or one.versions or one.erased
        ]
        return report

    def _expire(self, loss: WorkspaceLoss, workspace: Workspace) -> None:
        sweeping.sweep_workspace(workspace)
        finish_forgetting(workspace, self._progress)
        scrub(workspace)
        classified = retention.classify(workspace, self._now)
        if classified.aged_out:
            sweeping.erase_workspace(workspace)
            loss.erased = True
            return
        workspace.facts.put(retention.VANISHED, classified.vanished)
        loss.expired = drop_snapshots(workspace, [row.id for row in classified.expired])
        drop_records(workspace, classified.cutoff, classified.cutoff, self._now)

    def _pack(self, thorough: bool, _: WorkspaceLoss, workspace: Workspace) -> None:
        erase_departed(workspace, self._progress)
        shared = workspace.objects.find_shared()
        if shared and shared.name in self._compacted:
            _tidy(workspace)
        elif thorough or _needs_compaction(workspace):
            self._compact(workspace, compacting.THOROUGH if thorough else compacting.IDLE)
            self._compacted.update([shared.name] if shared else [])
        else:
            workspace.sql.shrink()

    def _versions_to_evict(
        self, workspace: Workspace, classified: Classification, owed: int
    ) -> list[evicting.Version]:
        versions = evicting.bulky_versions(workspace, classified, self._charges, self._report.quota)
        return enough_to_free(versions, owed)

    def _evict_versions(self, loss: WorkspaceLoss, workspace: Workspace, owed: int) -> None:
        classified = retention.classify(workspace, self._now)
        if versions := self._versions_to_evict(workspace, classified, owed):
            if young := [version for version in versions if version.time > classified.cutoff]:
                post_eviction(self._home, workspace.id, path=decode_path(young[0].path))
            evicting.evict_versions(workspace, classified, versions, self._progress)
            loss.versions.update(version.path for version in versions)
            self._free(workspace, classified)

    def _evict_pools(self, evictions: list[Eviction], *, apply: bool = True) -> bool:
        """To a workspace, the objects that git dropped are an old version of `.git`."""
        users = pools.read_needs(self._home).workspace_ids if evictions else {}
        for eviction in evictions:
            losers = users[pools.name_of(eviction.pool)] if eviction.is_loss else set()
            for loss in self._report.losses:
                if loss.registration.id in losers:
                    loss.versions[b".git"] += 1
                    if apply:
                        post_eviction(self._home, loss.registration.id, path=".git")
            self._pools.evict(eviction, apply=apply)
            self._report.after -= eviction.size
        return bool(evictions)

    def _evict_snapshots(self, loss: WorkspaceLoss, workspace: Workspace, owed: int) -> None:
        classified = retention.classify(workspace, self._now)
        sizes = measure_snapshots(workspace, classified, self._charges)[1]
        rows = [one.row for one in enough_to_free(sizes, owed)]
        if any(row.time > classified.cutoff for row in rows):
            post_eviction(self._home, workspace.id, snapshots=True)
        loss.evicted += drop_snapshots(workspace, [row.id for row in rows])
        self._free(workspace, classified)

    def _free(self, workspace: Workspace, classified: Classification) -> None:
        # Previewed plans keep objects alive too, and can always be made again.
        drop_records(workspace, self._now, classified.cutoff, self._now)
        self._compact(workspace, compacting.THOROUGH)

    def _compact(self, workspace: Workspace, effort: compacting.Effort) -> None:
        compacting.compact(workspace, effort, self._progress)
        _tidy(workspace)


def _tidy(workspace: Workspace) -> None:
    """What follows a compaction."""
    workspace.facts.put(DROPPED, None)
    sweeping.sweep_workspace(workspace)
    caches.trim(workspace)
    workspace.sql.shrink()


def _needs_compaction(workspace: Workspace) -> bool:
    if (workspace.facts.get(DROPPED) or 0) * 10 > workspace.snapshots.count():
        return True
    # Objects spread evenly, so a sixteenth of the folders stands for all.
    sample = workspace.objects.path.glob("objects/?0/*")
    if 16 * sum(1 for _ in sample) > _MAX_LOOSE:
        return True
    packs = workspace.objects.pack_folder.glob("*.pack")
    return sum(pack.stat().st_size < compacting.SMALL_PACK for pack in packs) > _MAX_PACKS
