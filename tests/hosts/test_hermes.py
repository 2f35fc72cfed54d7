"""The plugin inside the real Hermes Agent."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from dulwich.repo import Repo

from tests.hosts.hermes import Hermes, call, install
from tests.hosts.network import loopback_only
from tests.project import Project
from tests.waiting import eventually, let_wait

CHECKOUT = Path(__file__).resolve().parents[2]
API = "/api/plugins/agent-time-machine"
TEST = f"{sys.executable} -B -m unittest -q"
SHOP = {
    "cart.py": "def total(prices):\n    return sum(prices)\n",
    "test_cart.py": (
        "import unittest\nfrom cart import total\n\n\nclass Cart(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(total([1, 2]), 3)\n"
    ),
    "data/orders.csv": "1,tea\n",
}
MISHAP = [
    call("terminal", command=TEST),
    call("write_file", path="notes.md", content="Faster now.\n"),
    call("patch", mode="replace", path="cart.py", old_string="sum(", new_string="max("),
    call("terminal", command="rm -f data/orders.csv"),
    call("terminal", command=TEST),
    call("time_machine_recover"),
    lambda results: call("time_machine_apply", plan_id=json.loads(results[-1])["plan_id"]),
    call("time_machine_restore", snapshot_id="good", dry_run=False),
]
BROKEN = {
    "cart.py": "def total(prices):\n    return max(prices)\n",
    "test_cart.py": SHOP["test_cart.py"],
    "notes.md": "Faster now.\n",
}
SCAN = """
import json, sys
from pathlib import Path
from tools.skills_guard import scan_file
files = [path for path in Path(sys.argv[1]).rglob("*") if path.is_file()]
found = [one for path in files for one in scan_file(path) if one.severity in ("high", "critical")]
print(json.dumps([len(files), [f"{one.file}:{one.line} {one.pattern_id}" for one in found]]))
"""


@pytest.fixture
def bare_hermes(live_project, tmp_path):
    install()
    with loopback_only(), Hermes(tmp_path / "hermes") as hermes:
        yield hermes


@pytest.fixture
def shop(live_project):
    live_project.snapshot(SHOP, "good")
    return live_project


@pytest.fixture
def hermes(bare_hermes, shop):
    shop.tm("setup", "hermes", "--yes", env=bare_hermes.environment)
    let_wait(bare_hermes.home / "plugins/agent-time-machine/hooks.py", 120)
    return bare_hermes


def calls(project, *flags):
    listed = project.json(*flags, "list")["snapshots"]
    return [one for one in reversed(listed) if one["cause"] == "call"]


def paths(snapshot):
    return [change["path"] for change in snapshot["changes"] if change["kind"] == "file"]


def check_mishap(shop, results):
    """Gives the line that approves the way back, and the id of the deletion."""
    passed, *_, failed, recovered, applied, restored = map(json.loads, results)
    assert (passed["exit_code"], "time_machine" in passed) == (0, False)
    assert failed["exit_code"] == 1
    assert "time_machine_recover" in failed["time_machine"]
    assert "1. cart.py" in recovered["result"]
    assert all("nothing is written yet" in one["result"] for one in (applied, restored))
    assert shop.files() == BROKEN
    recorded = calls(shop)
    assert [(one["tool"], paths(one), one["prompt"]) for one in recorded] == [
        ("write_file", ["notes.md"], "speed it up"),
        ("patch", ["cart.py"], "speed it up"),
        ("terminal", ["data/orders.csv"], "speed it up"),
    ]
    assert [run["exit_status"] for run in shop.json("list")["runs"]] == [1, 0]
    return re.search(r"/tm approve \w+", recovered["result"])[0], recorded[-1]["id"]


def test_in_the_classic_cli_under_yolo_the_model_only_stages_and_tm_mends(hermes, shop, tmp_path):
    results = hermes.chat(shop.root, MISHAP, "speed it up", flags=["--yolo"])
    approve, deletion = check_mishap(shop, results)

    (hermes.home / "memories/USER.md").write_text("Likes tea.\n")
    remote, key = tmp_path / "remote.git", tmp_path / "key"
    shop.tm("brain", "init", "--remote", remote, "--identity", key, "-y", env=hermes.environment)

    said = hermes.slash(shop.root, "/tm", approve, f"/tm restore {deletion}^ data", "/tm backup")

    assert re.findall(r"Workspace: (\S+)", said) == [*[str(shop.root)] * 3, str(hermes.home)]
    with Repo(remote) as pushed:
        assert b"Likes tea.\n" in [pushed[id].as_raw_string() for id in pushed.object_store]
    assert shop.files() == SHOP | {"notes.md": "Faster now.\n"}


def test_the_tui_backend_keeps_two_conversations_to_their_own_projects(hermes, shop, tmp_path):
    with Project(tmp_path / "blog") as blog, hermes.backend(tmp_path) as tui:
        first = tui.session(shop.root)
        approve, deletion = check_mishap(shop, tui.chat(first, MISHAP, "speed it up"))
        assert "put back  cart.py" in tui.slash(first, approve)
        assert "bring back  data/orders.csv" in tui.slash(first, "/tm undo --dry-run")

        second = tui.session(blog.root)
        script = [call("write_file", path="post.md", content="Hi"), call("time_machine_status")]
        assert json.loads(tui.chat(second, script)[-1])["result"].startswith(f"{blog.root}: rec")
        assert "nothing was written" in tui.slash(first, "/tm undo")
        said = tui.slash(first, f"/tm undo {deletion}")

        assert said.startswith(f"Workspace: {shop.root}\n")
        assert shop.files() == SHOP | {"notes.md": "Faster now.\n"}
        assert blog.files() == {"post.md": "Hi"}


def test_under_z_every_kind_of_call_is_recorded_and_none_is_approved(hermes, shop):
    envelope = "*** Begin Patch\n*** Add File: added.txt\n+new\n*** Delete File: a\n*** End Patch"
    code = "from hermes_tools import write_file\nwrite_file('nested', 'x')\nopen('plain', 'w')"
    job = "while [ ! -e go ]; do read line; touch go; done; exit 7"
    skill = "---\nname: ship\ndescription: How to ship.\n---\nRun the tests.\n"

    def process(action, at, **more):
        def step(results):
            started = json.loads(results[at])["session_id"]
            return call("process", action=action, session_id=started, **more)

        return step

    script = [
        call("terminal", command="cd data"),
        [call("write_file", path=name, content=name) for name in "abc"],
        call("patch", mode="patch", patch=envelope),
        call("terminal", command="rm cart.py; (exit 3)", workdir=str(shop.root)),
        call("execute_code", code=code),
        call("terminal", command=job, background=True, pty=True),
        process("submit", -1, data="now"),
        process("wait", -2, timeout=120),
        call("memory", target="user", action="add", content="Likes tea."),
        call("skill_manage", action="create", name="ship", category="ops", content=skill),
        call("skill_view", name="agent-time-machine:brain-backup"),
        call("time_machine_restore", snapshot_id="good", dry_run=False),
    ]
    results = hermes.one_shot(shop.root, script, "do it all")

    assert "When the scan stops it" in results[-2]
    assert "nothing is written yet" in results[-1]
    assert "cart.py" not in shop.files()
    recorded = [(one["tool"], paths(one), one["exit_status"]) for one in calls(shop)]
    assert sorted(recorded[:3]) == [("write_file", [f"data/{name}"], None) for name in "abc"]
    assert recorded[3:7] == [
        ("patch", ["data/a", "data/added.txt"], None),
        ("terminal", ["cart.py"], 3),
        ("write_file", ["nested"], None),
        ("execute_code", ["plain"], 0),
    ]
    assert {one["prompt"] for one in calls(shop)} == {"do it all"}
    listed = shop.json("list")
    ended = [(one["tool"], one["exit_status"]) for one in listed["runs"] + listed["snapshots"]]
    assert ("process", 7) in ended
    assert {"memory", "skill_manage"} <= {tool for tool, _ in ended}
    assert [(one["tool"], paths(one)) for one in calls(shop, "-C", hermes.home)] == [
        ("memory", ["memories/USER.md"]),
        ("skill_manage", ["skills/ops/ship/SKILL.md"]),
    ]


def test_a_subagent_works_for_its_parents_prompt_and_the_review_is_a_session_of_its_own(
    hermes, shop
):
    config = hermes.home / "config.yaml"
    config.write_text(config.read_text().replace("{nudge_interval: 0}", "{nudge_interval: 1}"))

    def by_role(_):
        messages = hermes.model.current.request["messages"]
        asked = [one["content"] for one in messages if one["role"] == "user"][-1]
        if asked == "hand it on":
            return call("delegate_task", goal="write it")
        if asked == "write it":
            return call("write_file", path="child.txt", content="by a subagent")
        if asked.startswith("Review"):
            return call("memory", target="user", action="add", content="Likes tea.")
        return call("read_file", path="child.txt")

    def learned():
        return calls(shop, "-C", hermes.home) if (hermes.home / "memories/USER.md").exists() else []

    with hermes.backend(hermes.home.parent, toolsets="file,memory,delegation") as tui:
        tui.chat(tui.session(shop.root), [by_role], "hand it on")
        eventually(lambda: any(map(paths, calls(shop))) and learned())

    [written], [review, *_] = filter(paths, calls(shop)), learned()
    assert (paths(written), written["prompt"]) == (["child.txt"], "hand it on")
    assert written["subagent"] and not review["subagent"]
    assert review["session"].endswith("-review")


def test_the_dashboard_needs_the_token_and_applies_only_what_was_previewed(hermes, shop, tmp_path):
    edit = shop.edit({"cart.py": BROKEN["cart.py"]})
    broken = shop.files()
    unpreviewed = {"snapshot_id": "good", "dry_run": False}

    def mcp(name, approved=True, meta=None, **arguments):
        params = {"name": f"time_machine_{name}", "arguments": arguments, "_meta": meta}
        body = {"method": "tools/call", "params": params, "approved": approved}
        return web.request(f"{API}/mcp", body)

    def answer(route, body=None):
        status, reply = web.request(API + route, body)
        assert status == 200, reply
        return reply

    with hermes.dashboard(tmp_path) as web:
        for route in ("status", "snapshots", "diff", "search", "restore", "recover", "mcp"):
            body = {} if route in ("restore", "recover", "mcp") else None
            assert web.request(f"{API}/{route}", body, token=None)[0] == 401
        assert "agent-time-machine" in [t["name"] for t in web.request("/api/dashboard/plugins")[1]]
        assert answer("/status")["workspace"] == str(shop.root)
        assert [one["id"] for one in answer("/snapshots?limit=1")["snapshots"]] == [edit]
        assert "+    return max" in answer("/diff?snapshot_id=good&file_paths=cart.py")["patch"]
        assert answer("/search?query=max")["matches"][0]["id"] == edit
        failure = {"error_summary": 'File "cart.py", line 2, in total'}
        assert answer("/recover", failure)["suspects"][0]["id"] == edit
        read = {"method": "resources/read", "params": {"uri": "tm://snapshots/good/files/cart.py"}}
        assert answer("/mcp", read)["contents"][0]["text"] == SHOP["cart.py"]

        plan = answer("/restore", {"snapshot_id": "good"})
        for refused in (
            web.request(f"{API}/restore", unpreviewed),
            web.request(f"{API}/restore", {"snapshot_id": "good", "dry_run": "false"}),
            web.request(f"{API}/restore", {"snapshot_id": "good", "files": ["cart.py"]}),
            web.request(f"{API}/restore", {"plan_id": plan["id"]}),
            web.request(f"{API}/restore", {"plan_id": "nosuchid", "dry_run": False}),
            web.request(f"{API}/diff"),
            web.request(f"{API}/mcp", {"method": "tools/list", "params": {}}),
            mcp("restore", **unpreviewed),
            mcp("command", line="restore good"),
        ):
            assert refused[0] == 400, refused
        _, staged = mcp("restore", approved=False, meta={"tm/approved": True}, **unpreviewed)
        assert staged["structuredContent"]["status"] == "staged"
        assert shop.files() == broken

        done = answer("/restore", {"plan_id": plan["id"], "dry_run": False})
        assert shop.files() == SHOP
        redo = mcp("undo", snapshot_id=done["snapshot"])[1]["structuredContent"]
        assert mcp("apply", plan_id=redo["id"])[1]["structuredContent"]["applied"]
        assert shop.files() == broken


def test_hermes_installs_it_from_the_repository_and_finds_nothing_grave(
    bare_hermes, shop, tmp_path
):
    hermes, clone = bare_hermes, tmp_path / "clone"
    folder = hermes.home / "plugins/agent-time-machine"
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(CHECKOUT / "hermes_plugin", clone / "hermes_plugin", ignore=no_caches)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "plugin"]):
        subprocess.run([*git, *words], check=True)

    said = hermes.run("plugins", "install", f"file://{clone}#hermes_plugin", "--enable")

    assert all(words in said for words in ("pipx install .", "tm setup hermes", "Desktop"))
    hermes.environment["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    # With no -t, as people start it: the plugin's tools must be on by themselves.
    hermes.model.play([call("write_file", path="a", content="a"), call("time_machine_status")])
    hermes.run("chat", "-Q", "-q", "go", cwd=shop.root)
    assert "recorded by" in hermes.model.results[-1]
    assert [paths(one) for one in calls(shop)] == [["a"]]

    shop.tm("setup", "hermes", "--yes", env=hermes.environment)
    assert (folder / "desktop/plugin.js").exists()
    scanned, grave = json.loads(hermes.python(SCAN, folder))
    assert (scanned > 15, grave) == (True, [])
    shop.tm("setup", "hermes", "--remove", "--yes", env=hermes.environment)
    assert not folder.exists()
    assert "- agent-time-machine" not in (hermes.home / "config.yaml").read_text()
