import random

import pytest

from agent_time_machine.store.changes import Lineage
from agent_time_machine.store.history.backwards import Backwards
from agent_time_machine.store.history.steps import Timeline


def backwards(workspace):
    snapshots = workspace.snapshots
    return Backwards(Timeline(workspace), snapshots.oldest(), snapshots.latest())


def story_of(lineage, path, today):
    legs = lineage.history(path, today)
    return [(lineage.steps[leg.at].id, leg.change) for leg in legs]


@pytest.mark.parametrize("seed", range(4))
def test_it_tells_what_the_whole_list_of_steps_does_whatever_was_pruned(project, seed):
    chance, name, body = random.Random(seed), "f", "".join(f"line {n}\n" for n in range(40))
    ids = [project.snapshot({name: body, "other": ""})]
    for step in range(24):
        files = {"other": str(step)}
        if chance.random() < 0.5:
            files = {name: None}
            name = f"f{step}" if chance.random() < 0.3 else name
            files[name] = f"{body}step {step}\n"
        ids.append(project.edit(files))
    workspace = project.ctx.workspace
    for id in chance.sample(ids[:-1], 12):
        workspace.sql.query("DELETE FROM snapshots WHERE id = ?", id)
    timeline, path = Timeline(workspace), name.encode()
    whole = Lineage(timeline.steps(workspace.snapshots.oldest()), timeline.blobs).reversed()
    today = workspace.trees.at(workspace.snapshots.latest().after, path).oid

    assert story_of(backwards(workspace), path, today) == story_of(whole, path, today) != []


def test_snapshots_of_other_files_are_not_read(project, monkeypatch):
    project.snapshot({"f": "old\n"})
    call = project.edit({"f": "new\n"})
    for step in range(60):
        project.edit({"other": str(step)})
    workspace, read = project.ctx.workspace, []
    states = workspace.snapshots.states
    monkeypatch.setattr(
        workspace.snapshots, "states", lambda *seqs: read.extend(states(*seqs)) or states(*seqs)
    )
    today = workspace.trees.at(workspace.snapshots.latest().after, b"f").oid

    assert story_of(backwards(workspace), b"f", today)[0][0] == call
    assert len(read) < 20
