"""Hermes' hooks, from the installed plugin through a real recorder to the timeline."""

import itertools
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_time_machine.server.actions.history import listing
from agent_time_machine.server.actions.status import status
from agent_time_machine.server.recorder import starting
from tests.hermes_plugin.stand_in import NewerHermes
from tests.sampling import slow
from tests.waiting import eventually


def calls(project, ctx=None):
    """Each recorded call that changed something, oldest first."""
    listed = listing.list_snapshots(ctx or project.ctx)["snapshots"]
    return [one for one in reversed(listed) if one["cause"] == "call"]


def paths(snapshot):
    return sorted(change["path"] for change in snapshot["changes"])


def runs(project):
    return listing.list_snapshots(project.ctx)["runs"][::-1]


def test_each_call_is_recorded_with_its_prompt_and_real_exit_code(hermes, live_project):
    hermes.prompt([{"type": "text", "text": "tidy up"}, {"type": "image_url", "image_url": {}}])
    hermes.write("cart.py", "broken\n")
    hermes.cd("sub")
    hermes.write("new.py", "new\n")
    hermes.terminal("rm tax.py; exit 3")
    envelope = "*** Begin Patch\n***Move File: new.py -> newer.py\n*** End Patch"
    moved = {"sub/new.py": None, "sub/newer.py": "new\n", "by-hand.txt": "mine"}
    hermes.call("patch", lambda: live_project.write(moved), {"mode": "patch", "patch": envelope})

    assert hermes.answer() == "Done."
    assert [(c["tool"], paths(c), c["exit_status"]) for c in calls(live_project)] == [
        ("write_file", ["cart.py"], None),
        ("write_file", ["sub/new.py"], None),
        ("terminal", ["sub/tax.py"], 3),
        ("patch", ["sub/new.py", "sub/newer.py"], None),
    ]
    assert {(c["agent"], c["session"], c["prompt"]) for c in calls(live_project)} == {
        ("hermes", "s1", "tidy up")
    }


@pytest.mark.slow
def test_parallel_calls_each_own_their_file(hermes, live_project):
    names = [f"{number}.txt" for number in range(8)]
    batch = [{"tool_name": "write_file", "args": {"path": n}, "tool_call_id": n} for n in names]
    hermes.prompt("write eight")
    for about in batch:
        hermes.fire("pre_tool_call", **about)
    live_project.write(dict.fromkeys(names, "text"))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda about: hermes.fire("post_tool_call", **about, status="ok"), batch))

    assert sorted(map(paths, calls(live_project))) == [[name] for name in names]
    assert not any(call["uncertain"] for call in calls(live_project))


def test_calls_that_lack_the_sessions_id_still_belong_to_its_prompt(hermes, live_project):
    def script():
        hermes.write("nested.txt", "by a tool", session_id="", tool_call_id="")
        live_project.write({"plain.txt": "by open()"})

    hermes.prompt("script it")
    hermes.call("execute_code", script, {"code": "..."})
    hermes.write("later.txt", "after compression", session_id="a-new-id")

    assert [(paths(c), c["tool"], c["session"], c["prompt"]) for c in calls(live_project)] == [
        (["nested.txt"], "write_file", "s1", "script it"),
        (["plain.txt"], "execute_code", "s1", "script it"),
        (["later.txt"], "write_file", "s1", "script it"),
    ]


def test_a_subagents_call_outlasts_its_parents_turn(hermes, live_project, tmp_path):
    def work():
        hermes.fire("on_session_end", session_id="s1")
        live_project.write({"cart.py": None})

    hermes.prompt("delegate")
    hermes.fire("subagent_start", parent_session_id="s1", child_session_id="child")
    hermes.session, hermes.folder = "child", tmp_path  # Its thread may get the process's folder.
    hermes.prompt("its goal")
    hermes.call("terminal", work, {"command": "make clean"})

    assert [(paths(c), c["session"], c["prompt"], c["uncertain"]) for c in calls(live_project)] == [
        (["cart.py"], "s1", "delegate", False)
    ]
    assert calls(live_project)[0]["subagent"] == {"id": "child", "name": None}


@pytest.mark.parametrize("process", [slow("process"), "process_manage"])
def test_a_failed_test_gets_the_hint_whether_or_not_it_ran_in_the_background(
    hermes, live_project, process
):
    failed = {"output": "1 failed", "exit_code": 1}
    started = {"session_id": "proc_1", "exit_code": 0}
    hermes.prompt("test it")

    direct = hermes.call("terminal", lambda: failed, {"command": "pytest -q"})
    other = hermes.call("terminal", lambda: failed, {"command": "grep x cart.py"})
    begun = hermes.call("terminal", lambda: started, {"command": "pytest", "background": True})
    ended = hermes.call(process, lambda: failed, {"action": "wait", "session_id": "proc_1"})

    assert "time_machine_recover" in direct.pop("time_machine")
    assert "time_machine_recover" in ended.pop("time_machine")
    assert (direct, other, begun, ended) == (failed, failed, started, failed)
    assert [(run["tool"], run["command"], run["exit_status"]) for run in runs(live_project)][
        -2:
    ] == [
        ("terminal", "pytest", None),
        (process, "pytest", 1),
    ]


def test_the_model_hears_of_a_restore_at_the_next_prompt(hermes, live_project):
    hermes.prompt("break it")
    hermes.write("cart.py", "broken\n")
    hermes.answer()
    live_project.undo()

    assert "cart.py (changed)" in hermes.prompt("go on")
    assert hermes.prompt("and on") is None


def test_memories_and_skills_go_to_the_brain_history(hermes, live_project, hermes_home):
    def save(path):
        (hermes_home / path).parent.mkdir(parents=True)
        (hermes_home / path).write_text("learned")

    (hermes_home / "state.db").write_text("not ours")
    hermes.prompt("remember")
    hermes.call("memory", lambda: save("memories/USER.md"), {"target": "user", "action": "add"})
    hermes.call("skill_manage", lambda: save("skills/ops/ship/SKILL.md"), {"name": "ship"})

    learned = calls(live_project, live_project.ctx.of(hermes_home))
    assert [(one["tool"], paths(one)[-1], one["prompt"]) for one in learned] == [
        ("memory", "memories/USER.md", "remember"),
        ("skill_manage", "skills/ops/ship/SKILL.md", "remember"),
    ]
    pointing = [(one["changes"], one["elsewhere"]) for one in calls(live_project)]
    assert (pointing, runs(live_project)) == ([([], [str(hermes_home)])] * 2, [])


@pytest.mark.parametrize(
    ("variable", "setting"), [pytest.param("ssh", None, marks=pytest.mark.slow), ("local", "ssh")]
)
def test_on_a_remote_backend_the_person_is_told_once_and_no_local_file_is_blamed(
    hermes, live_project, monkeypatch, capsys, variable, setting
):
    monkeypatch.setenv("TERMINAL_ENV", variable)
    hermes.config["terminal"] = {"backend": setting}
    hermes.prompt("edit it")
    hermes.write("cart.py", "the person saved the local one meanwhile")

    assert "backend is ssh. Files there are not covered" in hermes.answer()
    assert calls(live_project) == []
    hermes.prompt("again")
    assert hermes.answer() == "Done."
    hermes.session, hermes.platform = "s2", "cli"
    hermes.prompt("in the classic CLI")
    assert "not covered" in capsys.readouterr().err


def test_the_person_hears_of_a_subagents_failed_hook_in_their_own_conversation(hermes):
    hermes.prompt("delegate")
    hermes.fire("subagent_start", parent_session_id="s1", child_session_id="child")
    hermes.session = "child"
    hermes.prompt("its goal")
    hermes.servers._command = tuple  # As if `tm` were uninstalled.

    hermes.write("cart.py", "broken\n")

    assert hermes.answer() == "Done."
    hermes.session = "s1"
    assert "is not recording" in hermes.answer()


def test_an_error_from_hermes_is_logged_and_told(project, start, caplog, monkeypatch):
    hermes = start(project)
    monkeypatch.delattr(sys.modules["agent.runtime_cwd"], "resolve_agent_cwd")

    assert hermes.prompt("go") is None

    assert "tm is not recording: ImportError in pre_llm_call" in hermes.answer()
    assert "resolve_agent_cwd" in caplog.text


@pytest.mark.slow
def test_a_recorder_that_died_is_started_again_without_losing_the_call(hermes, live_project):
    killed = status(live_project.ctx)["recorder"]["pid"]
    os.kill(killed, signal.SIGKILL)

    hermes.write("cart.py", "broken\n")

    assert status(live_project.ctx)["recorder"]["pid"] not in (None, killed)
    live_project.undo()
    assert live_project.files()["cart.py"] == "adds up\n"


@pytest.mark.slow
def test_a_recorder_that_hangs_lets_the_call_go_on_and_is_ended(hermes, live_project, monkeypatch):
    hermes.prompt("build it")
    hung = starting.running(live_project.home)
    with live_project.pool.use(live_project.root):  # So that it is not stopped in a write.
        os.kill(hung, signal.SIGSTOP)
        monkeypatch.setattr(hermes.plugin.hooks, "WAIT_SECONDS", 0.05)
        hermes.fire("pre_tool_call", tool_name="terminal", args={"command": "make"})

    assert "ran out of time" in hermes.fire("transform_llm_output", response_text="Done.")
    # None takes its place unasked: `tm stop` or `tm uninstall` may have come meanwhile.
    eventually(lambda: starting.running(live_project.home) is None)


@pytest.mark.slow
def test_a_server_that_died_is_started_again_without_losing_the_call(hermes, live_project):
    hermes.prompt("break it")
    [server] = hermes.servers._running.values()
    server.process.kill()

    hermes.write("cart.py", "broken\n")

    assert hermes.answer() == "Done."
    assert [(paths(c), c["prompt"]) for c in calls(live_project)] == [(["cart.py"], "break it")]


@pytest.mark.slow
def test_a_server_that_hangs_lets_the_call_go_on_and_is_replaced(hermes, live_project, monkeypatch):
    hermes.prompt("break it")
    [server] = hermes.servers._running.values()
    server.process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as hurried:
        hurried.setattr(hermes.plugin.hooks, "WAIT_SECONDS", 0.05)
        hurried.setattr(hermes.plugin.client, "GRACE_SECONDS", 0.05)
        more_than_a_pipe_holds = {"command": "x" * 1_000_000}
        hermes.fire("pre_tool_call", tool_name="terminal", args=more_than_a_pipe_holds)

    assert "ran out of time" in hermes.fire("transform_llm_output", response_text="Done.")
    eventually(lambda: server.process.poll() is not None)
    hermes.write("cart.py", "broken\n")
    assert [paths(one) for one in calls(live_project)] == [["cart.py"]]


@pytest.mark.slow
def test_a_hook_does_not_wait_for_a_tool_that_is_at_work(hermes, live_project):
    hermes.tool("status")
    [server] = hermes.servers._running.values()
    with live_project.pool.use(live_project.root):  # The snapshot has to wait for this lock.
        meta = hermes.plugin.client._META | {"tm/workspace": str(hermes.folder)}
        snapshot = {"name": "time_machine_snapshot", "_meta": meta}
        server._send(id="slow", method="tools/call", params=snapshot)
        hermes.session, hermes.folder = "s2", live_project.root.with_name("other")
        hermes.folder.mkdir()
        hermes.write("new.py", "new\n")

        assert "slow" not in server._replies
    other = live_project.ctx.of(hermes.folder)
    assert [paths(one) for one in calls(live_project, other)] == [["new.py"]]


def test_no_payload_makes_a_hook_raise_or_block(hermes):
    fields = ("args", "result", "task_id", "tool_call_id", "user_message", "status")
    junks = [None, 7, "\ud800\0", [object()], {"path": b"x", 3: {1}}]
    for hook, junk in itertools.product(hermes.hooks.values(), junks):
        assert hook() is None
        for tool in ("terminal", "write_file", "process", junk):
            assert hook(tool_name=tool, session_id=junk, **dict.fromkeys(fields, junk)) is None


@pytest.mark.slow
def test_newer_hermes_gives_the_folder_and_may_not_say_where_the_shell_is(live_project, start):
    live_project.snapshot({"sub/tax.py": "rate = 1\n"})
    hermes = start(live_project, NewerHermes)
    hermes.dispatch_tool = lambda *_, **__: '{"error": "No such tool."}'
    hermes.prompt("raise the rate")
    hermes.cd("sub")

    hermes.write("tax.py", "rate = 2\n")

    assert [(paths(one), one["prompt"]) for one in calls(live_project)] == [
        (["sub/tax.py"], "raise the rate")
    ]
    assert "put back  sub/tax.py" in hermes.slash("undo")
    assert live_project.files() == {"sub/tax.py": "rate = 1\n"}
    [server] = hermes.servers._running.values()
    process = server.process
    hermes.unload()
    assert process.poll() is not None
