"""The hook as agents run it: it answers with JSON and 0, whatever it is fed or finds."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from agent_time_machine.server.actions import setup, status
from agent_time_machine.server.agents.base.scope import hook_script
from agent_time_machine.server.events.hook_status import statuses
from agent_time_machine.store.upkeep.locks import upkeep_lock
from tests import needs
from tests.project import TM, Project, picture
from tests.server.events.dialects import DIALECTS, Claude, Cursor, bash, changed
from tests.store.upkeep.stores import MB, ids, noise, saved, used
from tests.waiting import eventually, let_wait


class Installed(Claude):
    """Runs the command that `tm setup` wrote, as Claude Code would."""

    def __init__(self, project, wait=120):
        super().__init__(project)
        setup.carry_out(setup.plan_setup(project.ctx, [self.name], project=False, removing=False))
        settings = json.loads((project.home.user_home / ".claude/settings.json").read_text())
        self.command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        self.script = hook_script(project.home.path)
        self.wait_for(wait)  # A busy machine must not decide a test.

    def wait_for(self, seconds):
        let_wait(self.script, seconds)

    def send(self, payload):
        kept = {name: value for name, value in os.environ.items() if name != "TM_HOME"}
        done = subprocess.run(
            ["/bin/sh", "-c", self.command],
            input=payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
            cwd=self.root,
            env=kept | {"CLAUDE_PROJECT_DIR": str(self.root)},
            capture_output=True,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)


def warnings(project):
    return " ".join(status.status(project.ctx)["warnings"])


def test_the_first_hook_starts_the_recorder_even_from_an_awkward_home(tmp_path, monkeypatch):
    monkeypatch.delenv("TM_RECORDER")
    home = tmp_path / (
        ("it's a $long `one` " if needs.has("sh") else "it's a (long) & ") + "x" * 100
    )
    with Project(tmp_path / "shop", recorder=True, home=home) as shop:
        shop.write({"a": "old", "json.py": "raise SystemExit"})
        monkeypatch.setenv("PYTHONPATH", str(shop.root))
        claude = Installed(shop)

        claude.shell("rm a")

        assert status.status(shop.ctx)["recorder"]["running"]
        shop.undo()
        assert shop.files()["a"] == "old"
        assert "a (back)" in claude.prompt("next")["hookSpecificOutput"]["additionalContext"]
        assert warnings(shop) == ""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cursor", "claude-code"])
def test_cursor_may_put_its_event_after_the_command_as_a_here_document(project, name):
    setup.carry_out(setup.plan_setup(project.ctx, [name], project=True, removing=False))
    let_wait(hook_script(project.home.path), 120)
    (file,) = project.root.glob(".c*/[hs]*.json")
    hook = next(iter(json.loads(file.read_text())["hooks"].values()))[0]
    command = hook.get("hooks", [hook])[0]["command"]

    class Appending(Cursor):
        def send(self, payload):
            line = f"{command} <<'EOF'\n{json.dumps(payload)}\nEOF"
            assert json.loads(bash(line, self.root).stdout) == {}

    cursor = Appending(project)
    cursor.write("a", "a")

    assert [(changed(each), each["agent"]) for each in cursor.calls()] == [(["a"], "cursor")]


def test_with_no_recorder_the_hook_does_the_work_itself(project):
    claude = Installed(project)

    claude.write("a", "new")

    assert [changed(each) for each in claude.calls()] == [["a"]]
    assert not status.status(project.ctx)["recorder"]["running"]


@pytest.mark.slow
def test_with_no_recorder_hooks_keep_the_quota_and_do_not_wait_for_the_pruning(project):
    project.configure("quota_mb = 6\nrecorder = false")
    claude, meter = Installed(project), project.home.meter

    def write(number):
        with claude.running("./generate"):
            project.write({"a": noise(number)})

    for number in range(8):
        write(number)
        assert saved(project, ids(project)[-1], "a") == noise(number)
        eventually(lambda: not meter.read().is_pressing(6))
        with upkeep_lock(project.home):
            assert used(project) <= 6 * MB

    with upkeep_lock(project.home):
        write(8)
    assert saved(project, ids(project)[-1], "a") == noise(8)
    assert "lost history" in warnings(project) and "not being saved" not in warnings(project)


@pytest.mark.slow
def test_a_recorder_that_was_killed_during_a_call_is_replaced(live_project):
    live_project.write({"a": "old"})
    claude = Installed(live_project)
    with claude.running("rm a"):
        os.kill(status.status(live_project.ctx)["recorder"]["pid"], signal.SIGKILL)
        live_project.write({"a": None})

    assert [changed(each) for each in claude.calls()] == [["a"]]


@pytest.mark.slow
def test_the_agent_is_let_go_when_the_store_stays_locked_and_hears_of_it_later(live_project):
    claude = Installed(live_project)
    claude.prompt("go")
    claude.wait_for(1)
    with live_project.pool.use(live_project.root):
        call = claude.begin_shell("./build")
        live_project.write({"out": ""})
    claude.wait_for(120)

    assert "ran out of time" in claude.end(call)["systemMessage"]
    assert claude.prompt("next") == {}
    assert "claude-code hook failed" in warnings(live_project)


def test_the_check_for_a_hung_recorder_starts_none(live_project):
    live_project.home.create()
    helper = [sys.executable, "-m", "agent_time_machine.server.hooks", live_project.home.path]

    subprocess.run([*helper, "--end-if-hung"], check=True)

    assert not status.status(live_project.ctx)["recorder"]["running"]


def test_it_is_harmless_once_the_package_the_interpreter_or_the_home_is_gone(project):
    claude = Installed(project)
    claude.script.write_text(claude.script.read_text().replace("agent_time_machine", "removed"))
    assert claude.prompt("go") == {}
    shutil.rmtree(project.home.path)
    assert claude.prompt("go") == {}
    claude.command = claude.command.replace(os.path.dirname(sys.executable), "/removed")
    assert claude.prompt("go") == {}
    assert not project.home.path.exists()


def test_a_home_of_a_later_release_is_left_untouched(project):
    claude = Installed(project)
    (project.home.path / "format").write_text("99")
    before = picture(project.home.path)

    assert "Upgrade" in claude.prompt("go")["systemMessage"]
    assert picture(project.home.path) == before


def test_a_damaged_ledger_is_told_once(project):
    project.snapshot()
    ledger = project.ctx.workspace.sql.path
    project.ctx.close()
    ledger.write_bytes(b"not a database" * 100)
    claude = Claude(project)

    claude.shell("touch a")

    assert ["tm doctor" in reply["systemMessage"] for reply in claude.replies] == [True]
    assert statuses(project.home.path)["claude-code"].failing


def test_tm_hook_takes_an_event_and_never_gives_a_usage_error(project):
    event = json.dumps(Claude(project).event("UserPromptSubmit", prompt="go", cwd="/"))

    for words in (["-C", project.root, "claude-code"], [], ["nobody", "--what"]):
        done = subprocess.run([*TM, "hook", *words], input=event, capture_output=True, text=True)
        assert (done.returncode, json.loads(done.stdout)) == (0, {})

    assert [one.path for one in project.home.registry.all()] == [str(project.root)]


@pytest.mark.parametrize("kind", DIALECTS)
def test_whatever_it_is_fed_it_answers_and_goes_on_recording(project, kind):
    agent = kind(project)
    agent.prompt("go")
    agent.stop()
    for raw in (b"", b"\xff\0\0", b"null", b"[" * 100_000, b'{"hook_event_name": "PreToo'):
        assert agent.send(raw) == {}
    assert "not a JSON object" in warnings(project)

    for odd in (
        None,
        7,
        [],
        {"a": {}},
        "",
        "\0",
        "\ud800\udcff",
        "x" * 5000,
        "a/" * 1500,
        "$(" * 99,
    ):
        for tool, field in ((agent.shell_tool, "command"), (agent.writing("", "")[0], "file_path")):
            for arguments in (odd, dict.fromkeys((field, "path", "command"), odd)):
                agent.send(agent.before(odd, tool, arguments))
                assert "bug" not in statuses(project.home.path)[agent.name].failure
        agent.stop()

    agent.write("a", "a")
    assert [changed(each) for each in agent.calls()] == [["a"]]
