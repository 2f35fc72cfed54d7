"""The recorder, the installed hook and the servers, each as a process on Windows."""

import json
import os
import subprocess
import sys
import threading
import urllib.request

import pytest
from mcp import StdioServerParameters

from agent_time_machine.server.actions import setup
from agent_time_machine.server.agents.base.scope import hook_script
from agent_time_machine.server.recorder import starting
from agent_time_machine.store.platform import forwarder, processes, sockets, typed_commands
from agent_time_machine.store.platform.waiting import Waker
from agent_time_machine.store.platform.watching import PortableWatcher
from tests.desktop.serving import tm_ui
from tests.project import TM, Project
from tests.server.events.dialects import Claude
from tests.server.mcp.clients import HANDSHAKE, YES, Agent
from tests.store.shell.windows_commands import WORDS
from tests.waiting import eventually, let_wait


class ThroughCmd(Claude):
    """Runs the command that `tm setup` wrote, as an agent that uses cmd would."""

    def __init__(self, project):
        super().__init__(project)
        setup.carry_out(setup.plan_setup(project.ctx, [self.name], project=False, removing=False))
        settings = json.loads((project.home.user_home / ".claude/settings.json").read_bytes())
        self.command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        let_wait(hook_script(project.home.path), 120)

    def run(self, payload):
        environment = os.environ | {"CLAUDE_PROJECT_DIR": str(self.root)}
        event = json.dumps(payload).encode()
        return subprocess.run(
            self.command, shell=True, input=event, env=environment, capture_output=True
        )

    def send(self, payload):
        done = self.run(payload)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)


def test_a_hook_starts_the_recorder_and_its_calls_are_undone(tmp_path, monkeypatch):
    monkeypatch.delenv("TM_RECORDER")
    with Project(tmp_path / "my shop", recorder=True, home=tmp_path / "tm's home") as project:
        project.write({"src/cart.py": "adds up\n", "notes.txt": "keep\n"})
        claude = ThroughCmd(project)

        claude.prompt("tidy up")
        claude.write("src/cart.py", "broken" * 50_000)
        with claude.running("rm notes.txt"):
            project.write({"notes.txt": None})

        assert processes.is_alive(starting.running(project.home))
        assert [call["tool"] for call in claude.calls()] == ["Write", "Bash"]
        project.tm("--home", str(project.home.path), "undo", "--turn", "--yes")
        assert project.files() == {"src/cart.py": "adds up\n", "notes.txt": "keep\n"}

        assert starting.kill(project.home)
        claude.write("after.txt", "a new recorder")
        assert len(claude.calls()) == 3
    assert starting.running(project.home) is None


def test_a_word_of_a_hint_reaches_the_program_through_cmd_as_it_is():
    words = [*WORDS, 'a"b', "C:\\", "50%"]
    script = "import json, sys; print(json.dumps(sys.argv[1:]))"

    line = typed_commands.joined([sys.executable, "-c", script, *words])

    assert json.loads(subprocess.check_output(line, shell=True)) == words


def test_a_hook_whose_script_is_gone_does_not_veto_the_call(project):
    claude = ThroughCmd(project)
    hook_script(project.home.path).unlink()

    assert claude.run(claude.event("Stop")).returncode == 0


def test_the_server_over_stdio_restores_a_deleted_file(live_project):
    project = live_project
    project.write({"README": "shop\n"})
    server = StdioServerParameters(
        command=TM[0], args=[*TM[1:], "serve"], cwd=project.root, env=dict(os.environ)
    )
    # The recorder is ours, since the SDK ends all that its server has started.
    project.snapshot()

    with Agent(server, mode=HANDSHAKE, answer=YES) as agent:
        project.write({"draft.txt": "an hour's work\n"})
        agent.call("snapshot")
        project.write({"draft.txt": None})
        deleted = agent.call("list_snapshots", file_path="draft.txt")["snapshots"][0]["id"]
        agent.call("restore", snapshot_id=f"{deleted}^", dry_run=False)

    assert project.files() == {"README": "shop\n", "draft.txt": "an hour's work\n"}


def test_the_watcher_hears_of_a_write(tmp_path):
    heard = threading.Event()
    watcher = PortableWatcher(tmp_path, tmp_path / "home", heard.set, print)

    # Nothing tells when it has begun to listen.
    eventually(lambda: (tmp_path / "a").write_bytes(b"a") and heard.is_set())

    assert watcher.first_event
    watcher.close()


def test_the_page_is_served(project):
    project.snapshot({"a.txt": "a"})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    with tm_ui(project.root) as (url, _), direct.open(url) as page:
        assert b"<script" in page.read()


def test_a_pipe_carries_a_long_request_to_its_end_and_the_reply_back(tmp_path):
    listener, request = sockets.Listener(tmp_path / "address"), b"x" * 1_000_000

    def answer():
        Waker().wait(listener.fileno())
        with listener.accept() as connection, connection.makefile("rb") as stream:
            connection.sendall(b'{"%s": 0}' % stream.read())

    threading.Thread(target=answer, daemon=True).start()
    reply = forwarder.ask_recorder(bytes(tmp_path / "address"), request, 120)
    listener.close()

    assert reply == b'{"%s": 0}' % request


def test_a_pipe_is_not_trusted_for_being_named_in_a_file_that_no_recorder_holds(tmp_path):
    other = sockets.Listener(tmp_path / "other")
    (tmp_path / "stale").write_bytes((tmp_path / "other").read_bytes())

    with pytest.raises(ConnectionRefusedError):
        sockets.connect(tmp_path / "stale", 120)
    other.close()


def test_a_script_is_found_by_its_bare_name_on_the_childs_own_path(tmp_path):
    (tmp_path / "npm.cmd").write_text("@exit /b 7")

    child = processes.start_detached(["npm"], env=os.environ | {"PATH": str(tmp_path)})

    assert child.wait() == 7


def test_ending_a_child_ends_what_it_has_started():
    wait = [
        sys.executable,
        "-c",
        "import os, time; print(os.getpid(), flush=True); time.sleep(600)",
    ]
    start = f"import subprocess, sys; input(); subprocess.call({wait!r}, stdout=sys.stdout)"
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with processes.start_detached([sys.executable, "-c", start], **pipes) as child:
        child.stdin.write(b"\n")
        child.stdin.flush()
        grandchild = int(child.stdout.readline())

        processes.end_detached(child)

        eventually(lambda: not processes.is_alive(grandchild))
