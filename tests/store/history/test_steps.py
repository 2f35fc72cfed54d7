from agent_time_machine.store.history.steps import Timeline, is_opaque


def told(project, first, today=None):
    workspace = project.ctx.workspace
    timeline = Timeline(workspace)
    return timeline, timeline.steps(workspace.snapshots.get(first), today)


def test_pruned_history_and_what_follows_the_last_snapshot_are_steps_too(project):
    start = project.snapshot({"f": "0"})
    first, pruned, last = (project.edit({"f": text}) for text in "123")
    workspace = project.ctx.workspace
    workspace.sql.query("DELETE FROM snapshots WHERE id = ?", pruned)

    timeline, steps = told(project, first, workspace.snapshots.get(start).after)

    assert [(id, *map(timeline.blobs.data, changes[b"f"])) for id, changes, _ in steps] == [
        (first, b"0", b"1"),
        (None, b"1", b"2"),
        (last, b"2", b"3"),
        (None, b"3", b"0"),
    ]


def test_links_credentials_and_gaps_are_never_read_and_folders_have_no_version(project):
    project.configure("max_file_mb = 0.001")
    project.snapshot({"other": ""})
    with project.call("make") as call:
        project.write({"src/a": "text", ".env": "KEY=1", "large": "x" * 2000})
        (project.root / "link").symlink_to("text")

    _, [(_, changes, _)] = told(project, call.id)

    assert b"src/a" in changes and b"src" not in changes and b"other" not in changes
    assert {path: is_opaque(after) for path, (_, after) in changes.items()} == {
        b"src/a": False,
        b".env": True,
        b"large": True,
        b"link": True,
    }
