"""Seeded stories of work and undo. `TM_STORIES=0:2000` tells those seeds instead of the first few.

A story that fails is cut down to the moves that matter, and printed.
"""

import os
import random
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.project import Project
from tests.sampling import slow
from tests.server.stories.machine import Machine

# In stories 41 and 77, a turn has an undo and a redo in it. In 243 and 268, a single line moves.
# In 159 a person moves a new file, and in 302 a call moves a file back.
# In 322, a person has deleted a line of the work before it is undone.
# In 341, a person deletes a file that the work moved.
# In 686, one hunk is a whole move. In 956, an undo removes only a folder.
SEEDS = [*range(5), 41, 77, 159, 243, 268, 302, 322, 341, *map(slow, (686, 956))]
if "TM_STORIES" in os.environ:
    SEEDS = range(*map(int, os.environ["TM_STORIES"].split(":")))
MOVES = {
    "call": 10,
    "by_hand": 4,
    "by_hand_during_tests": 1,
    "prompt": 2,
    "undo": 3,
    "undo_and_redo": 3,
}


def story(seed):
    """Each move has a seed of its own, so that dropping one leaves the others much as they were."""
    rng = random.Random(seed)
    names = rng.choices([*MOVES], [*MOVES.values()], k=rng.randint(6, 18))
    return [(name, rng.getrandbits(32)) for name in (*names, "undo_everything")]


@pytest.fixture
def tell(tmp_path, capfd):
    def tell(seed, moves):
        """The machine at the story's end, and what went wrong, if anything."""
        with (
            tempfile.TemporaryDirectory(dir=tmp_path) as folder,
            Project(Path(folder, "project"), home=Path(folder, "home")) as project,
        ):
            machine = Machine(project, capfd, random.Random(seed))
            try:
                for name, number in moves:
                    machine.check_lines()
                    getattr(machine, name)(random.Random(number))
            except AssertionError as failure:
                return machine, str(failure)
            return machine, None

    return tell


def shrunk(tell, seed, failure):
    """The story without each move that the same kind of failure can do without."""
    moves, kind, size = story(seed), failure.partition(":")[0], None
    while size != len(moves):
        size = len(moves)
        for at in reversed(range(size)):
            shorter = moves[:at] + moves[at + 1 :]
            if (tell(seed, shorter)[1] or "").startswith(kind):
                moves = shorter
    machine, failure = tell(seed, moves)
    return "\n".join([*machine.log, failure])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_undo_in_a_story_agrees_with_the_model(tell, seed):
    if failure := tell(seed, story(seed))[1]:
        pytest.fail(shrunk(tell, seed, failure), pytrace=False)


def test_the_stories_reach_every_check(tell):
    seen = sum((tell(seed, story(seed))[0].seen for seed in range(3)), Counter())

    assert seen.keys() == {"exit 0", "redone", "merged as git does", "back at the start"}
