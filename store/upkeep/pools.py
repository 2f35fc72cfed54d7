"""Collecting the pools that keep git's objects. Needs `upkeep_lock`."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.kept import space
from agent_time_machine.store.kept.collecting import Collector, Patience
from agent_time_machine.store.kept.layout import EVERYTHING
from agent_time_machine.store.kept.pool import Pool, all_pools, take_up_stopped
from agent_time_machine.store.kept.withheld import Keeper
from agent_time_machine.store.model.errors import TimeMachineError, cannot_write
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.repositories.credentials import WorkspaceKeeper
from agent_time_machine.store.repositories.needed import needed_objects
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.upkeep.locks import writer_lock
from agent_time_machine.store.workspace import Workspace

# A pool's key and hash size.
PoolName = tuple[str, int]
# A pool is made before the snapshot that needs it, and a first snapshot can take long.
_NEW_POOL_SECONDS = 3600


@dataclass
class Needs:
    """What all workspaces need of the pools."""

    objects: dict[PoolName, set[bytes]] = field(default_factory=lambda: defaultdict(set))
    workspace_ids: dict[PoolName, set[str]] = field(default_factory=lambda: defaultdict(set))
    # False if a timeline cannot be read. It may need anything.
    is_complete: bool = True

    def of(self, pool: Pool) -> set[bytes] | None:
        return self.objects.get(name_of(pool), set()) if self.is_complete else None

    def can_erase(self, pool: Pool) -> bool:
        return self.is_complete and name_of(pool) not in self.objects


def name_of(pool: Pool) -> PoolName:
    return pool.key, pool.hash_size


def names_used_by(workspace: Workspace) -> list[PoolName]:
    """Every pool, if its timeline cannot be read."""
    try:
        return list(needed_objects(workspace))
    except (TimeMachineError, OSError):
        return [name_of(pool) for pool in all_pools(workspace.home)]


def read_needs(home: Home, *, settled: bool = False) -> Needs:
    """With `settled`, it first waits for each snapshot that is being recorded."""
    needs, registrations = Needs(), home.registry.all()
    known = {registration.id for registration in registrations}
    needs.is_complete = all(one.name in known for one in home.registry.folder.glob("[0-9a-f]" * 16))
    for registration in registrations:
        try:
            with contextlib.closing(Workspace(home, registration)) as workspace:
                with writer_lock(workspace) if settled else contextlib.nullcontext():
                    pass
                for name, ids in needed_objects(workspace).items():
                    needs.objects[name] |= ids
                    needs.workspace_ids[name].add(workspace.id)
        except (TimeMachineError, OSError):
            needs.is_complete = False
    return needs


def collect_all(
    home: Home, *, thorough: bool, progress: Progress | None = None
) -> list[TimeMachineError]:
    """Erase the pools that nothing needs, and collect the others. Returns what went wrong."""
    space.sweep(home)
    if not (pools := all_pools(home)):
        return []
    problems: list[TimeMachineError] = []

    @contextlib.contextmanager
    def reported() -> Iterator[None]:
        try:
            yield
        except (TimeMachineError, OSError) as error:
            problems.append(cannot_write(home.path, error) if isinstance(error, OSError) else error)

    needs, old = read_needs(home), (time.time() - _NEW_POOL_SECONDS) * 1e9
    with reported():
        _erase_unneeded(
            home, [p for p in pools if needs.can_erase(p) and space.made_ns(p.folder) < old]
        )
    short = {}
    for pool in all_pools(home):
        is_short = False
        with reported():  # The old packs can go only once we have the new one.
            is_short = not catch_up(pool) and pool.has_pending()
        for workspace_id in needs.workspace_ids[name_of(pool)] if is_short else ():
            short[workspace_id] = decode_path(pool.folder.repository())
    _tell_of(home, short)
    due = []
    for holdings in space.all_holdings(home):
        collector = Collector(holdings)
        if collector.has_work() and (thorough or collector.has_news()):
            with reported():
                collector.begin()
                due.append((holdings.pool, collector))
    needs, settings = read_needs(home, settled=True) if due else needs, home.config().shared
    patience = Patience(int(settings.quota_mb * MB / 100), settings.retention_days)
    for pool, collector in due:
        with reported():
            collector.finish(needs.of(pool), patience, progress=progress)
    return problems


def finish_copying(workspace: Workspace, progress: Progress | None = None) -> None:
    """What hooks had no time for. It needs no lock."""
    for pool in take_up_stopped(workspace.home):
        catch_up(pool)


def catch_up(pool: Pool) -> bool:
    with keeper_of(pool) as keeper:
        return pool.working_for(keeper).catch_up()


@contextlib.contextmanager
def keeper_of(pool: Pool) -> Iterator[Keeper]:
    """If its workspace was erased, the next one to use the pool seals what git has by then."""
    wanted = pool.keeper_id()
    if found := next((one for one in pool.home.registry.all() if one.id == wanted), None):
        with contextlib.closing(Workspace(pool.home, found)) as workspace:
            yield WorkspaceKeeper(workspace, Rules(workspace), workspace.objects.read)
    else:
        yield Keeper()


def release(home: Home, names: Collection[PoolName], progress: Progress | None = None) -> None:
    """Free at once what only a workspace that has just been erased needed of these pools."""
    _erase_unneeded(home, [pool for pool in all_pools(home) if name_of(pool) in names])
    for name in names:
        collect_exactly(Pool(home, *name), progress=progress)


def collect_exactly(
    pool: Pool, without: Collection[bytes] = (), progress: Progress | None = None
) -> None:
    """Of what git has dropped, leave only what is needed, and none of `without`."""
    if not pool.path.is_dir():
        return
    catch_up(pool)
    if without:
        pool.folder.mark_broken()
    while True:
        holdings = next(one for one in space.all_holdings(pool.home) if one.pool.path == pool.path)
        if not (collector := Collector(holdings, shared_too=bool(without))).has_work():
            return
        collector.begin()
        needed = read_needs(pool.home, settled=True).of(pool)
        if collector.finish(needed, Patience(), without=without, progress=progress):
            return


def _tell_of(home: Home, short: dict[str, str]) -> None:
    """`short` has, by workspace id, a repository whose objects could not all be copied."""
    for registration in home.registry.all():
        if path := short.get(registration.id):
            home.notices.post(registration.id, Topic.GIT_NOT_KEPT, {"path": path})
        else:
            home.notices.end(registration.id, Topic.GIT_NOT_KEPT, withdraw=True)


def _erase_unneeded(home: Home, pools: list[Pool]) -> None:
    for pool in pools:
        space.doom(pool.folder, [EVERYTHING])
    needs = read_needs(home, settled=True) if pools else Needs()
    for pool in pools:
        if needs.can_erase(pool):
            space.erase(pool)
        else:
            space.acquit(pool.folder)
