import io
import random

from dulwich.pack import write_pack_index_v2

from agent_time_machine.store.objects import pack_index
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.objects.packing import PackWriter
from agent_time_machine.store.objects.packs import PackReader
from tests.store.stock_git import git


def test_an_index_is_spelt_as_dulwich_spells_it():
    chance = random.Random(1)
    for count in (0, 1, 700):
        offsets = chance.sample(range(12, 1 << 32), count)
        rows = [(chance.randbytes(20), offset, chance.getrandbits(32)) for offset in offsets]
        theirs = io.BytesIO()
        write_pack_index_v2(theirs, sorted(rows), b"c" * 20)

        assert pack_index.encode(rows, b"c" * 20) == theirs.getvalue()


def test_objects_of_every_size_are_read_back_without_dulwich(tmp_path, monkeypatch):
    chance = random.Random(2)
    sizes = [0, 1, 15, 16, 2047, 2048, 2900, 4090, 4096, 300_000, 2 << 20]
    blobs = [data for size in sizes for data in (chance.randbytes(size), b"x" * size)]
    objects = {object_id(BLOB, data): data for data in blobs}
    writer = PackWriter(tmp_path)
    for oid, data in objects.items():
        writer.add(oid, BLOB, data)
    assert {oid: writer.read(oid) for oid in objects} == objects
    name = writer.finish()
    monkeypatch.delattr(PackReader, "_opened")

    reader = PackReader(f"{tmp_path}/{name}")
    found = {oid: reader.get(oid) for oid in [*objects, bytes(20)]}
    reader.close()

    assert found == {oid: (BLOB, data) for oid, data in objects.items()} | {bytes(20): None}
    git(tmp_path, "verify-pack", f"{name}.idx")
