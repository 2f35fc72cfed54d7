"""Telling what git has lost from what it has dropped, as garbage or into a pack."""

import contextlib
import stat
import sys
from collections.abc import Iterable

from agent_time_machine.store.kept import layout
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.loose import COMMIT, TAG, TREE
from agent_time_machine.store.kept.objects import Objects
from agent_time_machine.store.kept.parsing import GITLINK
from agent_time_machine.store.kept.withheld import PROMISED
from agent_time_machine.store.platform.reading import read_or_empty


def still_needed(
    pool: PoolFolder, common_dir: bytes, vanished: set[bytes], named: Iterable[bytes]
) -> set[bytes]:
    """Those of the `vanished` loose objects and packs that the `named` ids cannot do without."""
    folders, shallow = layout.object_folders(common_dir), read_or_empty(common_dir + b"/shallow")
    with (
        contextlib.closing(Objects(folders, pool.hash_size)) as own,
        contextlib.closing(Objects([*folders, pool.path], pool.hash_size, shallow.split())) as both,
    ):
        packs = {name for name in vanished if name.startswith(b"pack/")}
        ids = {oid for name in vanished - packs if (oid := name.replace(b"/", b"")) not in own}
        ids = {oid for oid in ids if both.withheld.get(oid) != PROMISED}
        tips = set(named) if ids or packs else set()
        found = _reached(both, own, tips, ids) if ids else set()
        # Reading lists the packs again, in case a `git gc` that is running has moved it.
        lost = {layout.loose_name(oid) for oid in found if own.read(oid) is None}
        commits = both.only_in(tips, (), sys.maxsize, 0) if packs else ()
        return lost | packs if any(o not in own and not own.read(o) for o in commits) else lost


def _reached(both: Objects, own: Objects, tips: set[bytes], wanted: set[bytes]) -> set[bytes]:
    """The walk ends at what is packed, since git packs an object along with all that it reaches."""
    seen, todo = set(tips), [(oid, True) for oid in tips]
    while todo:
        oid, has_children = todo.pop()
        if not has_children or any(pack.offset(oid) for pack in own.packs()):
            continue
        kind, children = both.kind(oid), []
        if kind == COMMIT and (commit := both.commit(oid)):
            children = [(one, True) for one in (commit.tree, *commit.parents)]
        elif kind == TAG:
            children = [(both.tag_target(oid), True)]
        elif kind == TREE:
            entries = (both.tree(oid) or {}).values()
            children = [(one, stat.S_ISDIR(mode)) for mode, one in entries if mode != GITLINK]
        todo += [child for child in children if child[0] not in seen]
        seen.update(one for one, _ in children)
    return wanted & seen
