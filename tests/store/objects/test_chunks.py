import random

import pytest

from agent_time_machine.store.model.entries import Area, Entry, Kind, chunked_id, split_chunked
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.objects import chunks, layout
from agent_time_machine.store.objects.database import object_id

DATA = random.Random(0).randbytes(24 << 20)


class Objects(dict):
    def add(self, kind, data):
        self[oid := object_id(kind, data)] = data
        return oid


def blocks(data, size=4 << 20):
    return (data[at : at + size] for at in range(0, len(data), size))


@pytest.mark.parametrize("block", [700_001, 1 << 30])
def test_the_id_never_changes_however_the_file_is_read(block):
    oid = chunks.store(blocks(DATA, block), object_id)
    assert oid.hex() == "728816f335810c69cf08d764377f54309540f48d0000000001800000"


@pytest.mark.parametrize("data", [DATA, b"x", bytes(5 << 20)], ids=len)
def test_the_chunks_are_the_file(data):
    objects = Objects()
    assert b"".join(chunks.stream(chunks.store(blocks(data), objects.add), objects.get)) == data


def test_an_insertion_costs_a_chunk_or_two():
    objects = Objects()
    chunks.store(blocks(DATA), objects.add)
    before = sum(map(len, objects.values()))
    chunks.store(blocks(DATA[:5000] + bytes(4096) + DATA[5000:]), objects.add)
    assert sum(map(len, objects.values())) - before < 1 << 20


@pytest.mark.parametrize("wrong", [-1, 1])
def test_chunks_that_do_not_add_up_are_damage(wrong):
    objects = Objects()
    tree, size = split_chunked(chunks.store([DATA[:900_000]], objects.add))
    with pytest.raises(Damaged):
        [*chunks.stream(chunked_id(tree, size + wrong), objects.get)]


@pytest.mark.parametrize("mode", [0o644, 0o755, 0o600])
@pytest.mark.parametrize("area", [Area.FILES, Area.IGNORED])
def test_a_folder_gives_a_large_file_back_as_a_file(mode, area):
    objects = Objects()
    children = {b"video": Entry(Kind.FILE, mode, chunks.store([b"x"], objects.add), area)}
    handle = layout.encode_folder(children, Area.FILES, objects.add)
    assert layout.decode_folder(handle, objects.get) == children
