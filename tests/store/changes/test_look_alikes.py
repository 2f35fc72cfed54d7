"""Blocks that differ only in their first line are moved about. Seeded; `TM_ROUNDS` runs more."""

import os
import random

import pytest

from tests.store.changes.story import Story

ROUNDS = int(os.environ.get("TM_ROUNDS", 60))
# How a block starts, what stands before each of its lines, and how it ends.
LANGUAGES = {
    "py": ("def {}(order):\n", "    ", "\n\n"),
    "js": ("function {}(order) {{\n", "  ", "}\n\n"),
    "md": ("## {}\n\n", "", "\n"),
    "yml": ("{}:\n", "  ", ""),
}
LINES = ["check(order)\n", "total = price(order)\n", "save(order, total)\n", "notify(order)\n"]
NAMES = ["create", "update", "cancel", "refund", "archive", "export", "split", "merge", "hold"]


def story_of(suffix, rng):
    """The call edits the first block. Returns the story, the call and the referee."""
    head, indent, tail = LANGUAGES[suffix]
    names = iter(rng.sample(NAMES, len(NAMES)))

    def body():
        return [line for line in LINES if rng.random() < 0.9] or LINES

    def text(name, lines):
        return head.format(name) + "".join(indent + line for line in lines) + tail

    own, before = next(names), body()
    at, after = rng.randrange(max(len(before) - 1, 1)), list(before)
    after[at : at + rng.randint(0, 1)] = rng.choice([[], ["audit(order)\n"], [rng.choice(LINES)]])
    files = {"a": [own, *(text(next(names), body()) for _ in range(3))], "b": []}
    rng.shuffle(files["a"])

    def state(lines):
        return {
            f"{name}.{suffix}": "".join(text(own, lines) if b == own else b for b in blocks) or None
            for name, blocks in files.items()
        }

    story = Story(state(before))
    call = story.step(state(after))
    for _ in range(rng.randint(1, 3)):
        source = rng.choice([blocks for blocks in files.values() if blocks])
        block = source.pop(rng.randrange(len(source))) if rng.random() < 0.8 else None
        if block in (own, None) or rng.random() < 0.7:
            target = files[rng.choice("aab")]
            target.insert(rng.randint(0, len(target)), block or text(next(names), body()))
        if rng.random() < 0.2:
            before, after = [*before, "later(order)\n"], [*after, "later(order)\n"]
        # Some of these changes come in one step.
        if rng.random() < 0.5:
            story.step(state(after))
    story.step(state(after))
    return story, call, {name: text for name, text in state(before).items() if text}


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_an_edit_is_taken_back_in_its_own_block_or_not_at_all(suffix):
    right, wrong = 0, []
    for seed in range(ROUNDS):
        story, call, referee = story_of(suffix, random.Random(seed))
        if not story.conflicts(call):
            right += story.without(call) == referee
            wrong += [seed] * (story.without(call) != referee)

    assert not wrong
    assert right > 0.8 * ROUNDS
