"""The files by which agents' own installers take `tm`. tests/hosts/test_plugins.py runs those."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from agent_time_machine.server.actions import setup
from agent_time_machine.server.agents.base.scope import python
from tests.waiting import eventually

GENERATOR = Path(__file__).parents[1] / "docs/generate_plugins.py"


def test_they_are_up_to_date():
    files = runpy.run_path(str(GENERATOR))["files"]()

    assert [path.name for path, text in files.items() if path.read_text("utf-8") != text] == []


@pytest.mark.slow
@pytest.mark.parametrize("in_project", [False, True])
def test_a_plugins_hook_steps_aside_only_for_a_hook_that_works(project, monkeypatch, in_project):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.root))
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "1", "prompt": "go"})

    def is_heard():
        fired = project.home.path / "hooks/claude-code.fired"
        fired.unlink(missing_ok=True)
        project.tm("hook", "claude-code", "--plugin", input=event, cwd="/")
        return fired.exists() or fired.with_suffix(".failed").exists()

    assert is_heard()
    plans = setup.plan_setup(project.ctx, ["claude-code"], project=in_project, removing=False)
    settings = setup.carry_out(plans)[0].files[0].path
    assert not is_heard()
    settings.write_text(settings.read_text().replace(python(), "/another/machine/python3"))
    assert is_heard()


@pytest.mark.slow
def test_a_plugins_hook_takes_a_here_document_and_imports_next_to_nothing(live_project):
    live_project.tm("snapshot")
    hooks = json.loads((GENERATOR.parents[1] / ".claude-plugin/tm/hooks/hooks.json").read_bytes())
    line = hooks["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    # As Cursor sends it.
    event = {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "1", "prompt": "go"}
    event |= {"cursor_version": "3", "workspace_roots": [str(live_project.root)]}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    done = subprocess.run(
        ["sh", "-c", f"{line} <<'EOF'\n{json.dumps(event)}\nEOF"],
        env=os.environ | {"PATH": path, "PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
    )

    assert done.stdout == "{}\n"
    eventually((live_project.home.path / "hooks/cursor.fired").exists)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "agent_time_machine.store.platform.forwarder" in imported
    assert imported.isdisjoint({"click", "json", "agent_time_machine.server.agents"})
