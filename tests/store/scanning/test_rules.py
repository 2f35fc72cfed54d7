from agent_time_machine.server.actions.history import showing


def test_a_tools_folder_that_ignores_itself_is_one_gap_and_no_change(any_project):
    project = any_project
    first = project.snapshot({"environments/.gitignore": "*\n", "environments/mine": "1"})

    second = project.snapshot(
        {
            ".pytest_cache/.gitignore": "# Made by a tool.\r\n*\r\n",
            ".pytest_cache/v/lastfailed": "{}",
            "my-env/.gitignore": "*",
            "my-env/pyvenv.cfg": "",
        }
    )
    gaps = showing.show(project.ctx, project.snapshot({"a": "1"}))["gaps"]

    assert second == first
    assert [(gap["path"], gap["reason"]) for gap in gaps] == [
        (".pytest_cache", "regenerable"),
        ("my-env", "regenerable"),
    ]
