"""A history of files in memory, told one step at a time."""

import hashlib

from agent_time_machine.store.changes import (
    Blobs,
    Lineage,
    OnConflict,
    Step,
    blame,
    carry,
    resolve,
    total,
)


class Story:
    def __init__(self, files):
        self.contents, self.tree, self.steps, self.reads = {}, {}, [], []
        self.blobs = Blobs(self._read)
        self.step(files)

    def _read(self, oid):
        self.reads.append(oid)
        return self.contents[oid]

    def step(self, files):
        """None deletes a file. Returns the step's id."""
        changes = {}
        for name, text in files.items():
            data = text.encode() if isinstance(text, str) else text
            oid = None if data is None else hashlib.sha1(data).hexdigest().encode()
            self.contents[oid] = data
            if self.tree.get(name.encode()) != oid:
                changes[name.encode()] = self.tree.get(name.encode()), oid
                self.tree[name.encode()] = oid
        self.steps.append(Step(f"s{len(self.steps)}", changes))
        return self.steps[-1].id

    def edit(self, name, old, new):
        assert old in self.files[name]
        return self.step({name: self.files[name].replace(old, new)})

    @property
    def files(self):
        return self._texts(self.tree)

    def _texts(self, tree):
        return {
            path.decode(): self.blobs.data(oid).decode(errors="surrogateescape")
            for path, oid in tree.items()
            if oid
        }

    def total(self, *ids):
        return total(self.steps[min(int(id[1:]) for id in ids) :], ids, self.blobs)

    def carried(self, *ids, **selection):
        did, since = self.total(*ids)
        return carry(did.inverse().select(**selection) if selection else did.inverse(), since)

    def resolved(self, *ids, how=OnConflict.LEAVE, **selection):
        return resolve(self.carried(*ids, **selection), self.blobs, how)

    def without(self, *ids, **options):
        """The files as an undo would leave them."""
        return self._texts(self.tree | self.resolved(*ids, **options).files)

    def undo(self, *ids, **options):
        files = self.resolved(*ids, **options).files
        return self.step({p.decode(): oid and self.blobs.data(oid) for p, oid in files.items()})

    def conflicts(self, *ids):
        found = self.carried(*ids).conflicts
        return [(c.patch.conflict, c.path.decode(), c.line, c.patch.caused_by) for c in found]

    def authors(self, name):
        lines = range(1, self.files[name].count("\n") + 1)
        path = name.encode()
        origins = blame(path, self.tree[path], lines, Lineage(self.steps, self.blobs).reversed())
        return [origins[line].step for line in lines]


def undone(name, before, after, *later):
    """One file without its first change, or None if that conflicts."""
    story = Story({name: before})
    call = story.step({name: after})
    for text in later:
        story.step({name: text})
    return None if story.conflicts(call) else story.without(call)[name]


TAX = "def tax(net):\n    rate = lookup_rate(net)\n    return net * rate\n"
FEE = "def fee(net):\n    rate = lookup_rate(net)\n    return net * rate\n"
SHIP = "def ship(order):\n    weigh(order.parcel)\n    return carrier.book(order)\n"
BAD_TAX = TAX.replace("net * rate", "net / rate")


def module(*functions):
    return "\n\n".join(functions)
