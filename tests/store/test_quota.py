import random
import struct

from agent_time_machine.store.home.quota import UsageMeter, fair_shares

MB = 1 << 20


def test_the_largest_workspaces_are_cut_to_one_level():
    assert fair_shares({"a": 5, "b": 60, "c": 200}, {}, 95) == {"a": 5, "b": 42, "c": 42}


def test_others_make_up_for_what_cannot_go_unless_that_is_futile():
    used = {"small": 5, "large": 60, "pinned": 70}
    assert fair_shares(used, {"pinned": 70}, 100) == {"small": 5, "large": 20, "pinned": 70}
    assert fair_shares({"small": 5, "pinned": 300}, {"pinned": 300}, 100)["small"] == 5


def test_shares_keep_the_quota_and_spare_whoever_is_under_an_equal_part():
    chance = random.Random(1)
    for _ in range(200):
        used = {str(n): chance.randrange(2000) for n in range(chance.randrange(1, 8))}
        shares = fair_shares(used, {}, 1000)
        assert sum(shares.values()) <= 950
        assert all(shares[name] == size for name, size in used.items() if size <= 950 // len(used))


def test_workspaces_that_take_all_they_are_offered_leave_room_for_the_next(tmp_path):
    meter = UsageMeter(tmp_path / "usage")
    assert meter.read().room(100, "0" * 16).bulk >= 75 * MB
    for hog in (digit * 16 for digit in "0123"):
        for _ in range(20):
            room = meter.read().room(100, hog)
            meter.add(hog, room.edits, room.edits - room.bulk)
        assert meter.read().room(100, "f" * 16).edits >= MB
    assert meter.read().grown <= 100 * MB


def test_a_workspace_that_drew_on_its_reserve_keeps_room_for_edits_when_another_fills_up(tmp_path):
    meter = UsageMeter(tmp_path / "usage")
    for hog in ("0" * 16, "1" * 16, "2" * 16):
        room = meter.read().room(100, hog)
        meter.add(hog, room.small, room.small - room.bulk)
    room = meter.read().room(100, "0" * 16)
    assert room.small == 0 and room.few >= MB // 2 and room.edits >= MB


def test_a_meter_with_no_accounts_is_read(tmp_path):
    (tmp_path / "usage").write_bytes(struct.pack("<qqqd", 95 * MB, 95 * MB, 0, 1.0))
    assert UsageMeter(tmp_path / "usage").read().room(100, "0" * 16)[:4:3] == (0, MB)
