import random

import pytest

from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.objects.commits import commit_text, parse_commit, read_commit
from agent_time_machine.store.objects.layout import tree_rows

TREE, PARENT = b"\x01" * 20, b"\x02" * 20


def test_a_commit_keeps_the_bytes_of_format_1():
    signature = "time-machine <time-machine@localhost> 7 +0000"
    rest = f"author {signature}\ncommitter {signature}\n\né\n\n{{}}\n"

    root, child = (commit_text(TREE, parent, 7.9, "é\n\n{}") for parent in (b"", PARENT))

    assert root.decode() == f"tree {TREE.hex()}\n{rest}"
    assert child.decode() == f"tree {TREE.hex()}\nparent {PARENT.hex()}\n{rest}"
    assert parse_commit(child) == (TREE, [PARENT], "é\n\n{}\n".encode())


def test_a_malformed_commit_is_reported_as_damage():
    chance, sound = random.Random(0), commit_text(TREE, PARENT, 7, "manual\n\n{}")
    for cut in range(len(sound)):
        for rest in (b"", sound[cut + chance.randrange(9) :]):
            with pytest.raises(Damaged):
                read_commit(TREE, {TREE: sound[:cut] + rest}.__getitem__)


def test_a_tree_that_is_cut_short_is_reported_as_damage():
    row = b"100644 a\0" + TREE
    assert tree_rows(row) == [(0o100644, b"a", TREE)]
    for cut in range(1, len(row)):
        with pytest.raises(Damaged):
            tree_rows(row + row[:cut])
