import random
from collections import Counter

import pytest

from agent_time_machine.store.text.close_merge import merge_closely
from agent_time_machine.store.text.diffing import count_lines
from agent_time_machine.store.text.merge import merge
from agent_time_machine.store.text.patch import Version, file_patch
from tests.sampling import slow
from tests.store.stock_git import run_git
from tests.store.text.samples import code_lines, distinct_lines, edited, text


def compare_with_git(folder, make, cases):
    rng = random.Random(0)
    outcomes = Counter()
    for _ in range(cases):
        lines = text(rng, make)
        base, ours, theirs = (
            b"".join(side) for side in (lines, edited(rng, lines, make), edited(rng, lines, make))
        )
        for name, data in {"base": base, "ours": ours, "theirs": theirs}.items():
            (folder / name).write_bytes(data)
        judged = run_git(folder, "merge-file", "-p", "ours", "base", "theirs")
        expected, merged = None if judged.returncode else judged.stdout, merge(base, ours, theirs)
        if merged == expected:
            outcomes["both conflict" if merged is None else "same merge"] += 1
        elif merged is None or expected is None:
            outcomes["only git merges" if merged is None else "only git conflicts"] += 1
        else:
            outcomes["different merges"] += 1
    return outcomes


@pytest.mark.parametrize("cases", [60, slow(300)])
def test_merges_of_distinct_lines_are_gits(tmp_path, cases):
    outcomes = compare_with_git(tmp_path, distinct_lines, cases)

    assert set(outcomes) == {"same merge", "both conflict"}


@pytest.mark.parametrize("cases", [100, slow(500)])
def test_clean_merges_of_code_with_repeated_lines_are_gits(tmp_path, cases):
    outcomes = compare_with_git(tmp_path, code_lines, cases)

    assert outcomes["different merges"] == 0
    # Two equally short diffs can differ on whether changes touch.
    assert outcomes["only git merges"] + outcomes["only git conflicts"] <= 5


def test_changes_that_touch_conflict():
    assert merge(b"a\nb\n", b"A\nb\n", b"a\nB\n") is None
    assert merge(b"a\n", b"a\nb\n", b"a\nc\n") is None


def test_a_change_that_both_sides_made_is_made_once():
    assert merge(b"a\nb\nc\n", b"a\nb\nc\nd\n", b"A\nb\nc\nd\n") == b"A\nb\nc\nd\n"


def test_line_ends_are_kept_as_they_are():
    assert merge(b"a\r\nb\r\nc", b"A\r\nb\r\nc", b"a\r\nb\r\nC") == b"A\r\nb\r\nC"


def test_binary_data_is_never_combined():
    assert merge(b"a\n\0\nc\n", b"A\n\0\nc\n", b"a\n\0\nC\n") is None
    assert merge(b"\0", b"\0", b"\0new") == b"\0new"


def test_a_table_of_repeated_rows_merges_and_shows_only_its_changed_rows():
    def table(*changed):
        return b"".join(b"%d,%d\n" % (n % 7, (n + (n in changed)) % 3) for n in range(60_000))

    base, ours, theirs = table(), table(5, 59_990), table(100, 30_000)

    assert merge(base, ours, theirs) == table(5, 100, 30_000, 59_990)
    assert merge_closely(base, ours, theirs, override=False) == table(5, 100, 30_000, 59_990)
    assert count_lines(base, ours) == (2, 2)
    assert len(file_patch(b"t.csv", Version(base, 0o100644), Version(ours, 0o100644))) < 400
