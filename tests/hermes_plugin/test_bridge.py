"""The tools and `/tm`, from the installed plugin to a real `tm serve`."""

import asyncio
import json
import signal
import sys
from pathlib import Path

import pytest

from agent_time_machine.hermes_plugin import client, link
from agent_time_machine.server.mcp.hermes.conversations import Conversations, Host
from tests.project import Project


@pytest.mark.slow
def test_the_model_only_stages_and_the_person_applies(hermes, live_project, tmp_path):
    hermes.prompt("break it")
    hermes.write("cart.py", "broken\n")

    staged = hermes.tool("undo", dry_run=False)
    approve = f"/tm approve {staged['plan_id']}"
    assert f"`{approve}` here" in staged["result"]
    assert approve in hermes.tool("apply", plan_id=staged["plan_id"])["result"]
    assert "no argument '_meta'" in hermes.tool("undo", _meta={"tm/approved": True})["error"]
    assert "Leave `workspace` out" in hermes.tool("status", workspace=str(tmp_path))["error"]
    assert "error" in hermes.tool("search", query="\ud800", limit="many")
    assert live_project.files()["cart.py"] == "broken\n"

    [server] = hermes.servers._running.values()
    server.process.kill()
    server.process.wait()
    assert hermes.slash(approve[4:]).startswith(f"Workspace: {live_project.root}\n")
    assert live_project.files()["cart.py"] == "adds up\n"

    async def in_a_gateway():
        reply = hermes.slash("redo")
        assert asyncio.iscoroutine(reply)
        return await reply

    assert asyncio.run(in_a_gateway()).startswith("```\nWorkspace: ")
    assert live_project.files()["cart.py"] == "broken\n"
    with Project(tmp_path / "other") as other:
        hermes.session, hermes.folder = "s2", other.root
        assert hermes.tool("status")["result"].startswith(f"{other.root}: not recorded")


def test_without_setup_it_finds_tm_on_the_path_or_says_how_to_get_it(project, start, monkeypatch):
    project.snapshot({"cart.py": "adds up\n"})
    hermes = start(project)
    (hermes.home / "plugins/agent-time-machine/link.json").unlink()
    monkeypatch.setenv("PATH", "")
    hermes.prompt("hello")

    for said in (hermes.answer(), hermes.slash("list"), hermes.tool("status")["error"]):
        assert "`pipx install .` and then `tm setup hermes`" in said

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    # As Hermes may have it, with its own packages in the place of ours.
    (hermes.home / "click.py").write_text("raise SystemExit(1)")
    monkeypatch.setenv("PYTHONPATH", str(hermes.home))
    hermes.write("cart.py", "broken\n")
    assert project.undo()["title"].endswith("(write_file cart.py)")
    assert project.files() == {"cart.py": "adds up\n"}


@pytest.mark.slow
def test_each_profile_gets_a_server_that_knows_its_home(hermes):
    (work := hermes.home / "profiles/work").mkdir(parents=True)

    for home in (hermes.home, work):
        hermes.home = home
        assert f"No backup is set up for {home}." in hermes.slash("backup")

    assert len(hermes.servers._running) == 2


def test_each_profile_is_linked_to_its_own_home(tmp_path):
    for name in ("work", "play"):
        places = {"python": sys.executable, "home": f"/{name}", "socket": f"/{name}/socket"}
        (tmp_path / name / "plugins" / link.NAME).mkdir(parents=True)
        (tmp_path / name / "plugins" / link.NAME / link.FILE).write_text(json.dumps(places))

    commands = [link.server_command(str(tmp_path / name)) for name in ("work", "play")]

    assert [words[words.index("--home") + 1] for words in commands] == ["/work", "/play"]


@pytest.mark.parametrize(("approved", "tries"), [(False, 2), (True, 1)])
@pytest.mark.slow
def test_a_request_that_the_server_died_on_is_repeated_unless_it_could_write(
    tmp_path, approved, tries
):
    script = """read _; echo '{"id": null, "result": {}}'; echo . >> "$0"
        echo 'Out of memory.' >&2"""
    servers = client.Servers(lambda: ("sh", "-c", script, str(tmp_path / "tries")), dict)

    with pytest.raises(client.Unreachable, match=r"gave no answer: Out of memory\. The next"):
        servers.request("tool", {}, approved=approved)

    assert (tmp_path / "tries").read_text().count(".") == tries


@pytest.mark.slow
def test_a_server_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.05)
    servers = client.Servers(lambda: ("sleep", "600"), dict)

    with pytest.raises(client.Unreachable, match="ran out of time"):
        servers.request("tool", {})

    assert [server.process.poll() for server in servers._running.values()] == [-signal.SIGKILL]


def test_where_one_process_has_several_folders_a_command_knows_when_it_guesses():
    here, known = "/start", Conversations()
    host = Host(agent_folder=here)

    def behind(session="", chat=False, **facts):
        return known.locate_command(host._replace(**facts), session, chat=chat)

    assert behind() == behind(chat=True) == (here, "", False)
    host = host._replace(many_folders=True)
    assert behind() == (here, "", True)
    known.open("a").folder = "/shop"
    assert behind() == ("/shop", "a", False)
    assert behind(many_profiles=True) == ("/shop", "a", True)
    known.open("b")
    assert behind() == ("/shop", "a", True)
    known.open("b").folder = "/blog"
    assert behind() == ("/blog", "b", True)
    assert behind("a") == ("/shop", "a", False)
    known.close("b")
    assert behind() == ("/shop", "a", False)


@pytest.mark.slow
def test_a_new_server_knows_the_conversations_of_the_one_that_died(
    hermes, live_project, monkeypatch
):
    monkeypatch.setenv("HERMES_GATEWAY_SESSION", "1")
    hermes.fire("on_session_reset", session_id="in-another-project")
    hermes.prompt("break it")
    [server] = hermes.servers._running.values()
    server.stop()

    hermes.folder = hermes.home.parent  # As a worker thread may get it.
    hermes.write(str(live_project.root / "cart.py"), "broken\n", session_id="")

    [newest, *_] = live_project.json("list")["snapshots"]
    assert (newest["session"], newest["prompt"]) == ("s1", "break it")
    assert "not certain which project" in hermes.slash("undo")


@pytest.mark.slow
def test_a_route_applies_only_what_was_previewed(hermes, live_project):
    def route(name, approved=False, **given):
        asked = {"route": name, "given": given}
        return hermes.servers.request("route", asked, approved=approved).get("reply")

    edit = live_project.edit({"cart.py": "broken\n"})
    writing = {"snapshot_id": f"{edit}^", "dry_run": False}
    claimed = {"name": "time_machine_restore", "arguments": writing, "_meta": {"tm/approved": True}}

    assert route("GET /status")["workspace"] == str(live_project.root)
    assert route("GET /nothing") is None
    with pytest.raises(hermes.plugin.Failed, match="Preview first"):
        route("POST /restore", approved=True, **writing)
    staged = route("POST /mcp", method="tools/call", params=claimed)["structuredContent"]
    assert (staged["status"], live_project.files()["cart.py"]) == ("staged", "broken\n")
    assert route("POST /restore", approved=True, plan_id=staged["id"], dry_run=False)["applied"]
    assert live_project.files()["cart.py"] == "adds up\n"
