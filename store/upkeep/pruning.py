"""Holding the whole home to its retention and its quota."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from agent_time_machine.store import quota
from agent_time_machine.store.errors import TimeMachineError
from agent_time_machine.store.finding.index import drop_index
from agent_time_machine.store.home import Home, cannot_write
from agent_time_machine.store.plans.plan import Status
from agent_time_machine.store.registry import Registration
from agent_time_machine.store.scanning.scan import Progress
from agent_time_machine.store.settings import MB
from agent_time_machine.store.upkeep import compacting, derived, retention, sweeping
from agent_time_machine.store.upkeep.dropping import DROPPED, drop_records, drop_snapshots
from agent_time_machine.store.upkeep.forgetting import finish_forgetting
from agent_time_machine.store.upkeep.inventory import take_inventory
from agent_time_machine.store.upkeep.locks import sole_upkeep
from agent_time_machine.store.upkeep.reach import Reach
from agent_time_machine.store.upkeep.retention import Row
from agent_time_machine.store.workspace import Workspace, disk_usage

# Sizes are estimates, since deltas depend on each other, so eviction measures and tries again.
_MOST_ROUNDS = 6
# While idle, a store is compacted once it has this many loose objects or small packs, or has
# dropped a tenth of its snapshots.
_MOST_LOOSE, _MOST_PACKS = 1000, 12
_EMPTY_LEDGER = 110_000


@dataclass
class Loss:
    """What one workspace gives up."""

    registration: Registration
    expired: list[str] = field(default_factory=list)
    evicted: list[str] = field(default_factory=list)
    erased: bool = False


@dataclass
class Report:
    quota: int
    before: int
    after: int
    losses: list[Loss] = field(default_factory=list)
    # One workspace's trouble does not keep the others from being pruned.
    problems: list[TimeMachineError] = field(default_factory=list)


@dataclass
class _Weight:
    """What dropping a snapshot frees, once all that go before it have gone."""

    loss: Loss
    row: Row
    size: int


def preview(home: Home, progress: Progress | None = None) -> Report:
    """What `prune` would drop. Packing may make room first, and then fewer are evicted."""
    return _Pruning(home, progress).preview()


def prune(home: Home, progress: Progress | None = None) -> Report:
    if not home.registry.folder.is_dir():
        return preview(home)
    with sole_upkeep(home):
        return _Pruning(home, progress).run(thorough=True)


def keep_up(workspace: Workspace, progress: Progress | None = None, patience: float = 0) -> None:
    """Prune the home with nobody asking, so pack only what is worth it."""
    with sole_upkeep(workspace.home, patience):
        report = _Pruning(workspace.home, progress).run(thorough=False)
    if report.problems:
        raise report.problems[0]


class _Pruning:
    def __init__(self, home: Home, progress: Progress | None) -> None:
        self._home = home
        self._progress = progress
        self._began = home.meter.read()
        self._now = time.time()
        used = disk_usage(home.path)
        self._report = Report(int(home.config().shared.quota_mb * MB), used, used)
        self._report.losses = [*map(Loss, home.registry.all())]
        self._failed: set[str] = set()

    def preview(self) -> Report:
        report, weights = self._report, list[_Weight]()

        def estimate(loss: Loss, workspace: Workspace) -> None:
            verdict = retention.judge(workspace, self._now)
            loss.erased = verdict.aged_out
            loss.expired = [row.id for row in verdict.expired]
            if loss.erased:
                report.after -= disk_usage(workspace.folder)
            else:
                waste, some = _weigh(loss, workspace, verdict)
                report.after -= waste
                weights.extend(some)

        self._in_each(estimate)
        for weight in self._to_evict(weights):
            weight.loss.evicted.append(weight.row.id)
            report.after -= weight.size
        return self._finished()

    def run(self, *, thorough: bool) -> Report:
        report = self._report
        sweeping.sweep_home(self._home)
        # Packing alone may make the room, so it comes before any eviction.
        self._in_each(partial(self._expire, thorough or report.before > report.quota))
        floor = report.after = disk_usage(self._home.path)
        for _ in range(_MOST_ROUNDS if report.after > report.quota // 2 else 0):
            weights = self._weigh_all()
            floor = report.after - sum(weight.size for weight in weights)
            if not (going := self._to_evict(weights)):
                break
            self._in_each(partial(self._evict, going))
            report.after = disk_usage(self._home.path)
        if report.after > report.quota:
            self._in_each(lambda _, workspace: drop_index(workspace))
            floor = report.after = disk_usage(self._home.path)
        self._home.meter.measured(report.after, max(floor, 0), self._began, self._now)
        return self._finished()

    def _in_each(self, work: Callable[[Loss, Workspace], object]) -> None:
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

    def _to_evict(self, weights: list[_Weight]) -> list[_Weight]:
        if self._report.after <= self._report.quota:
            return []
        going, excess = [], self._report.after - self._report.quota * quota.FILL
        for weight in sorted(weights, key=lambda one: retention.eviction_order(one.row)):
            if excess > 0:
                going.append(weight)
                excess -= weight.size
        return going

    def _finished(self) -> Report:
        report = self._report
        report.losses = [one for one in report.losses if one.expired or one.evicted or one.erased]
        return report

    def _expire(self, thorough: bool, loss: Loss, workspace: Workspace) -> None:
        sweeping.sweep_workspace(workspace)
        finish_forgetting(workspace, self._progress)
        verdict = retention.judge(workspace, self._now)
        if verdict.aged_out:
            sweeping.erase_workspace(workspace)
            loss.erased = True
            return
        workspace.facts.put(retention.VANISHED, verdict.vanished)
        loss.expired = drop_snapshots(workspace, [row.id for row in verdict.expired])
        drop_records(workspace, verdict.cutoff, verdict.cutoff, self._now)
        if thorough:
            self._compact(workspace, compacting.THOROUGH)
        elif _is_untidy(workspace):
            self._compact(workspace, compacting.IDLE)
        else:
            workspace.sql.shrink()

    def _weigh_all(self) -> list[_Weight]:
        weights: list[_Weight] = []

        def add(loss: Loss, workspace: Workspace) -> None:
            weights.extend(_weigh(loss, workspace, retention.judge(workspace, self._now))[1])

        self._in_each(add)
        return weights

    def _evict(self, going: list[_Weight], loss: Loss, workspace: Workspace) -> None:
        if ids := [weight.row.id for weight in going if weight.loss is loss]:
            loss.evicted += drop_snapshots(workspace, ids)
            cutoff = self._now - workspace.settings().retention_days * retention.DAY
            # A preview holds content too, and can always be asked for again.
            drop_records(workspace, self._now, cutoff, self._now)
            self._compact(workspace, compacting.THOROUGH)

    def _compact(self, workspace: Workspace, effort: compacting.Effort) -> None:
        compacting.compact(workspace, effort, self._progress)
        workspace.facts.put(DROPPED, None)
        sweeping.sweep_workspace(workspace)
        derived.trim(workspace)
        workspace.sql.shrink()


def _weigh(
    loss: Loss, workspace: Workspace, verdict: retention.Verdict
) -> tuple[int, list[_Weight]]:
    """The space that nothing kept needs, and the weight of each snapshot that may go."""
    inventory = take_inventory(workspace.objects)
    sizes, reach = inventory.sizes(), Reach(workspace)
    for row in verdict.protected:
        reach.commit(row.commit)
    reach.plans(workspace.plans.with_status(Status.STAGED, Status.APPLYING, Status.INTERRUPTED))
    count = len(verdict.protected) + len(verdict.evictable) + len(verdict.expired)
    indexes = workspace.sql.path.stat().st_size + derived.search_bytes(workspace)
    ledger = max(indexes - _EMPTY_LEDGER, 0) // max(count, 1)
    weights = [
        _Weight(loss, row, ledger + sum(sizes.get(oid, 0) for oid in reach.commit(row.commit)))
        for row in sorted(verdict.evictable, key=retention.eviction_order, reverse=True)
    ]
    waste = sum(size for oid, size in sizes.items() if oid not in reach.found)
    return waste + ledger * len(verdict.expired), weights


def _is_untidy(workspace: Workspace) -> bool:
    if (workspace.facts.get(DROPPED) or 0) * 10 > workspace.snapshots.count():
        return True
    # Objects spread evenly, so a sixteenth of the folders stands for all.
    sample = workspace.objects.path.glob("objects/?0/*")
    return 16 * sum(1 for _ in sample) > _MOST_LOOSE or len(_small_packs(workspace)) > _MOST_PACKS


def _small_packs(workspace: Workspace) -> list[Path]:
    packs = workspace.objects.pack_folder.glob("*.pack")
    return [pack for pack in packs if pack.stat().st_size < compacting.SMALL_PACK]
