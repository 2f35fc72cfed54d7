"""Seeded. `TM_ROUNDS` makes a long run of them."""

import os
import random
import subprocess

import pytest

from agent_time_machine.store.changes import OnConflict
from agent_time_machine.store.text.diffing import changed_spans
from tests.store.changes.story import Story, undone

ROUNDS = int(os.environ.get("TM_ROUNDS", 150))


def edited(lines, rng, common):
    lines = list(lines)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.choice([0, 1, 1, 2])] = fresh(rng.choice([0, 1, 1, 2]), rng, common)
    return lines


def fresh(count, rng, common):
    return [
        rng.choice(["\n", "}\n", "end\n"]) if rng.random() < common else f"{rng.getrandbits(40)}\n"
        for _ in range(count)
    ]


@pytest.mark.parametrize("common", [0, 0.3])
def test_where_git_merges_cleanly_we_give_its_result(tmp_path, common):
    merged = 0
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        after = fresh(25, rng, common)
        texts = [
            "".join(t) for t in (edited(after, rng, common), after, edited(after, rng, common))
        ]
        for name, text in zip(("before", "after", "today"), texts, strict=True):
            (tmp_path / name).write_text(text)
        command = ["git", "merge-file", "-p", "today", "after", "before"]
        git = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        if git.returncode == 0:
            merged += 1
            assert undone("a.txt", *texts) == git.stdout, seed
    assert merged > ROUNDS / 3


def random_story(rng):
    story = Story({name: "".join(fresh(30, rng, 0)) for name in ("a", "b")})
    for number in range(6):
        name = rng.choice(sorted(story.files))
        if rng.random() < 0.15:
            story.step({name: None, f"moved{number}": story.files[name]})
        else:
            story.step({name: "".join(edited(story.files[name].splitlines(True), rng, 0))})
    return story, [step.id for step in story.steps[1:]]


def lines_of(files):
    return {line for text in files.values() for line in text.splitlines()}


def test_an_undo_and_its_redo_change_nothing():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        story, ids = random_story(rng)
        today = story.files

        story.undo(story.undo(*rng.sample(ids, 2), how=rng.choice(list(OnConflict))))

        assert story.files == today, seed


def waits(carried):
    """Lines that a later call deleted come back with its undo, so that one has to go first."""
    return carried.conflicts or carried.gone


def test_undoing_everything_in_any_order_without_a_conflict_gives_the_start():
    finished = 0
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        story, ids = random_story(rng)
        start = {
            p.decode(): story.contents[oid].decode() for p, (_, oid) in story.steps[0][1].items()
        }
        assert story.without(*ids) == start, seed
        rng.shuffle(ids)
        while id := next((id for id in ids if not waits(story.carried(id))), None):
            story.undo(id)
            ids.remove(id)
        if not ids:
            finished += 1
            assert story.files == start, seed
    assert finished > ROUNDS / 2


def test_an_undo_removes_only_lines_that_the_work_wrote():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        story, ids = random_story(rng)
        turn = rng.sample(ids, 3)
        hunks = [hunk for id in turn for hunk in story.total(id)[0].hunks]

        lost = lines_of(story.files) - lines_of(story.without(*turn, how=OnConflict.MINE))

        assert lost <= {line for hunk in hunks for line in hunk.added.decode().splitlines()}, seed


@pytest.mark.parametrize(("size", "kinds"), [(12, 3), (20_000, 1), (20_000, 3), (20_000, 10**9)])
def test_spans_turn_the_old_text_into_the_new(size, kinds):
    rng = random.Random(0)
    for _ in range(500 if size < 100 else 3):
        lines = [f"{rng.randrange(kinds)}\n" for _ in range(size)]
        old = "".join(lines).encode()[: rng.choice([None, -1])]
        new = "".join(edited(edited(lines, rng, 0.5), rng, 0.5)).encode()[: rng.choice([None, -1])]
        result, spans = bytearray(old), changed_spans(old, new)

        for a, b, c, d in reversed(spans):
            result[a:b] = new[c:d]

        assert result == new
        assert all(old[span[0] - 1 : span[0]] in b"\n" or not span[0] for span in spans)
        assert sum(old.count(b"\n", a, b) for a, b, _, _ in spans) <= 30
