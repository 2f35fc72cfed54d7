import random

import pytest

from agent_time_machine.store.history.coverage import CACHE, gaps_in
from agent_time_machine.store.objects.trees import Trees
from tests.project import ODD_NAME


def walked(workspace, state):
    return sorted(workspace.trees.gaps(workspace.trees.root(state)))


def test_remembered_gaps_agree_with_a_whole_walk_for_new_and_old_states(project):
    project.configure("vault = false")
    chance, states = random.Random(7), []
    project.snapshot({".gitignore": "node_modules\nb/\n"})
    workspace = project.ctx.workspace
    for step in range(60):
        folder = "/".join(chance.choices("ab", k=chance.randint(1, 3)))
        name = chance.choice([".env", f"{ODD_NAME}.pem", "node_modules/x", "plain"])
        gone = chance.random() < 0.4 and (project.root / folder).exists()
        project.snapshot({folder: None} if gone else {f"{folder}/{name}": "x" * step})
        states.append(workspace.snapshots.latest().after)
        for state in (states[-1], chance.choice(states)):
            assert gaps_in(workspace, state) == walked(workspace, state)


def test_a_new_gap_opens_only_the_folders_on_its_path(project):
    project.configure("vault = false")
    project.snapshot({f"{number}/.env": "" for number in range(100)})
    project.write({"7/key.pem": ""})
    project.ctx.catch_up()
    workspace, read = project.ctx.workspace, []
    workspace.trees = Trees(lambda oid: read.append(oid) or workspace.objects.read(oid))

    assert len(gaps_in(workspace, workspace.snapshots.latest().after)) == 101
    assert len(read) < 20


PRUNED = f'[["folder", 493, "{"ab" * 80}", "files", null, ""], []]'


@pytest.mark.parametrize("text", ["", "[1, 2]", "[null, [[1]]]", PRUNED])
def test_a_useless_cache_costs_only_a_walk(project, text):
    project.configure("vault = false")
    project.snapshot({"src/.env": ""})
    workspace = project.ctx.workspace
    (workspace.folder / CACHE).write_text(text)

    gaps = gaps_in(workspace, workspace.snapshots.latest().after)

    assert [path for path, _ in gaps] == [b"src/.env"]
