import os

import pytest

from agent_time_machine.store.objects.refs import FOLDER, Refs
from tests import needs

ONE, TWO = b"\x01" * 20, b"\x02" * 20


def test_a_lock_left_by_a_killed_writer_blocks_nothing_and_is_cleared(tmp_path):
    (folder := tmp_path / FOLDER).mkdir(parents=True)
    for lock in (folder / "a.lock", folder / "b.lock", tmp_path / "packed-refs.lock"):
        lock.write_text(TWO.hex())
    refs = Refs(tmp_path)

    refs.write("a", ONE)
    assert refs.all() == {"a": ONE}
    refs.pack({"c": TWO})

    assert refs.all() == {"a": ONE, "c": TWO}
    assert os.listdir(folder) == []


def test_a_new_ref_is_private_and_waits_for_no_sync(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: pytest.fail("synced before its objects"))

    Refs(tmp_path).write("a", ONE)

    assert needs.may_have_mode(tmp_path / FOLDER / "a", 0o600)


def test_packed_refs_keep_their_format_and_a_damaged_line_costs_only_itself(tmp_path):
    refs, packed = Refs(tmp_path), tmp_path / "packed-refs"
    refs.pack({"b": TWO, "a": ONE, "gone": b""})
    lines = ["# pack-refs with: sorted ", f"{ONE.hex()} {FOLDER}/a", f"{TWO.hex()} {FOLDER}/b", ""]
    assert packed.read_text() == "\n".join(lines)

    packed.write_bytes(packed.read_bytes().replace(b"0101 ", b"\xff\0"))

    assert refs.all() == {"b": TWO}
