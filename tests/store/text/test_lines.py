import random

import pytest

from agent_time_machine.store.text.diffing import count_lines, line_hunks
from agent_time_machine.store.text.lines import Hunk, hunks, is_binary, split_lines


def replay(old, new, changes):
    result, at = [], 0
    for hunk in changes:
        result += old[at : hunk.old_start]
        assert len(result) == hunk.new_start
        result += new[hunk.new_start : hunk.new_end]
        at = hunk.old_end
    return result + old[at:]


def common_length(old, new):
    row = [0] * (len(new) + 1)
    for line in old:
        above, row = row, [0]
        for at, other in enumerate(new):
            row.append(above[at] + 1 if line == other else max(row[at], above[at + 1]))
    return row[-1]


def test_only_a_newline_ends_a_line():
    assert split_lines(b"a\r\nb\rc\x0c\n\nd") == [b"a\r\n", b"b\rc\x0c\n", b"\n", b"d"]
    assert split_lines(b"") == []


def test_a_nul_byte_makes_data_binary_and_another_encoding_does_not():
    assert is_binary(b"PK\0")
    assert not is_binary(b"caf\xe9\n")
    assert count_lines(b"text\n", b"PK\0") is None


def test_hunks_and_counts_are_right_and_as_small_as_can_be():
    rng = random.Random(0)
    for _ in range(3000):
        before, after = (bytes(rng.choices(b"ab \n\n\n", k=rng.randint(0, 24))) for _ in "ab")
        old, new = split_lines(before), split_lines(after)
        common = common_length(old, new)

        changes = hunks(old, new)

        assert replay(old, new, changes) == replay(old, new, line_hunks(before, after)) == new
        assert sum(hunk.old_end - hunk.old_start for hunk in changes) == len(old) - common
        assert count_lines(before, after) == (len(new) - common, len(old) - common)


def test_an_added_function_is_shown_whole():
    first, second = (b"@test\ndef %s():\n    pass\n\n" % name for name in (b"a", b"b"))

    assert hunks(split_lines(second), split_lines(first + second)) == [Hunk(0, 0, 0, 4)]


@pytest.mark.slow
def test_scattered_changes_in_a_huge_file_stay_separate():
    old = [b"%d\n" % number if number % 5 else b"}\n" for number in range(200_000)]
    new = list(old)
    for at in range(1, len(old), 1000):
        new[at] = b"}\n"
    new.append(new.pop(7))

    changes = hunks(old, new)

    assert replay(old, new, changes) == new
    assert len(changes) == 202


@pytest.mark.parametrize("kinds", [2, 30_000])
def test_huge_files_with_no_order_in_common_still_get_a_true_answer(kinds):
    rng = random.Random(0)
    old, new = ([b"%d\n" % rng.randrange(kinds) for _ in range(60_000)] for _ in "ab")

    assert replay(old, new, hunks(old, new)) == new
