import base64
import os
import sys
from urllib.parse import quote

import anyio
import pytest
from mcp import MCPError, types

from agent_time_machine.resources import uris
from agent_time_machine.server.mcp import subscriptions
from agent_time_machine.server.mcp.tools import resources
from tests.server.mcp.clients import HANDSHAKE, PATIENCE, paths


def file_uri(id, path):
    return f"{uris.snapshot(id)}/files/{quote(path)}"


def complete(agent, template, name, typed, **filled):
    reference = types.ResourceTemplateReference(uri=template)
    argument = {"name": name, "value": typed}
    return agent.run(agent.client.complete, reference, argument, filled or None).completion


def test_the_timeline_leads_to_a_snapshot_its_diff_and_its_files(good, connect, mode):
    agent = connect(mode=mode)

    newest = agent.json("tm://timeline")["snapshots"][0]["id"]
    diff = agent.read(f"tm://snapshots/{newest}/diff")

    assert paths(agent.json(f"tm://snapshots/{newest}")["changes"]) == ["cart.py"]
    assert diff.mime_type == "text/x-diff" and diff.text.endswith("-adds up\n+broken\n")
    assert agent.read(f"tm://snapshots/{good}/files/cart.py").text == "adds up\n"
    assert agent.read(file_uri(f"{newest}^", "cart.py")).text == "adds up\n"


def test_the_promised_templates_are_listed(agent):
    listed = agent.run(agent.client.list_resource_templates).resource_templates

    assert {each.uri_template for each in listed} >= {
        "tm://snapshots/{id}",
        "tm://snapshots/{id}/diff",
        "tm://snapshots/{id}/files/{+path}",
        "tm://sessions/{session}/export",
    }


def test_a_session_is_exported_as_markdown(project, agent):
    project.snapshot({"a": ""})
    project.prompt("speed up pricing", session="mine")
    project.edit({"price.py": "fast"}, session="mine")
    project.edit({"other.py": "slow"}, session="theirs")

    export = agent.read("tm://sessions/mine/export")

    assert export.mime_type == "text/markdown"
    assert "speed up pricing" in export.text and "other.py" not in export.text


def test_any_name_has_an_address(project, agent):
    names = [
        "a/b/c.txt",
        "what?.txt",
        "#1.txt",
        "100%.txt",
        "%41",
        "a b+c",
        "C:x",
        "é/日本",
        "diff",
    ]
    names += ["a/diff", "a..b", "back\\slash", "line\nbreak", "{x}", "a,b;c=d&e"]
    names += [os.fsdecode(b"caf\xe9")] if sys.platform == "linux" else []
    id = project.snapshot({name: ascii(name) for name in names})

    spelt = complete(agent, uris.SNAPSHOT_FILE, "path", "", id=id).values
    spelt += ["a/b/c.txt", "é/日本", "a/diff"]
    files = {path for path in spelt if not path.endswith("/")}

    read = {agent.read(file_uri(id, path)).text for path in files}
    assert read == set(map(ascii, names))


def test_a_file_comes_exactly_and_with_its_own_type(project, agent):
    picture, latin = b"\x89PNG\r\n\x1a\n\0", b"caf\xe9\n"
    files = {"a.png": picture, "a.html": "\ufeff<p>\r\n", "a.ts": "let a\n", "latin.txt": latin}
    id = project.snapshot(files)

    read = {name: agent.read(file_uri(id, name)) for name in files}

    assert (read["a.png"].mime_type, base64.b64decode(read["a.png"].blob)) == ("image/png", picture)
    assert (read["a.html"].mime_type, read["a.html"].text) == ("text/html", "\ufeff<p>\r\n")
    assert (read["a.ts"].mime_type, read["a.ts"].text) == ("text/plain", "let a\n")
    assert base64.b64decode(read["latin.txt"].blob) == latin


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("tm://nosuch", "tm://timeline"),
        ("tm://snapshots/nosuch", "nosuch"),
        ("tm://snapshots/last/files/nosuch", "nosuch"),
        ("tm://snapshots/last/files/../beside", "outside"),
        ("tm://snapshots/last/files/%2E%2E/beside", "outside"),
        ("tm://snapshots/last/files/notes.txt", "ignored"),
        ("tm://snapshots/last/files/.env", "credential"),
        ("tm://sessions/nosuch/export", "nosuch"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_reason(project, connect, mode, uri, cause):
    project.snapshot({".gitignore": "notes.txt\n", "notes.txt": "private", ".env": "KEY=1"})
    (project.root.parent / "beside").write_text("private")

    with pytest.raises(MCPError) as refusal:
        connect(mode=mode).read(uri)

    assert (refusal.value.code, refusal.value.data) == (types.INVALID_PARAMS, {"uri": uri})
    assert cause in refusal.value.message


def test_a_long_diff_says_how_to_get_the_rest(project, agent):
    project.snapshot({"a": ""})
    id = project.snapshot({"a": "line\n" * 10_000})

    diff = agent.read(f"tm://snapshots/{id}/diff").text

    assert len(diff) < 30_000 and "time_machine_diff(" in diff.splitlines()[-1]


def test_the_list_of_resources_comes_in_pages(project, connect, mode, monkeypatch):
    monkeypatch.setattr(resources, "_LISTED", 2)
    taken = [project.snapshot({"a": str(number)}) for number in range(3)]
    agent = connect(mode=mode)

    first = agent.run(agent.client.list_resources)
    second = agent.run(agent.client.list_resources, cursor=first.next_cursor)

    listed = [each.uri for each in first.resources + second.resources]
    assert [uri for uri in listed if "snapshots" in uri] == [*map(uris.snapshot, taken[::-1])]
    assert (listed.count("tm://timeline"), second.next_cursor) == (1, None)
    with pytest.raises(MCPError, match="cursor"):
        agent.run(agent.client.list_resources, cursor="nonsense")


def test_listing_works_before_anything_is_recorded_and_under_a_broken_setting(project, connect):
    project.configure("not toml")
    agent = connect()

    listed = agent.run(agent.client.list_resources).resources

    assert {"tm://timeline", "tm://plans"} <= {each.uri for each in listed}


def test_ids_paths_and_sessions_are_completed(project, connect, mode):
    old = project.snapshot({"cart.py": "", "tax.py": ""})
    project.edit({"cart.py": None, "cash.py": ""}, session="morning")
    agent = connect(mode=mode)

    assert old in complete(agent, uris.SNAPSHOT, "id", old[:2]).values
    assert complete(agent, uris.SNAPSHOT_FILE, "path", "ca", id=old).values == ["cart.py"]
    assert complete(agent, uris.SESSION_EXPORT, "session", "mo").values == ["morning"]
    assert complete(agent, uris.SNAPSHOT_FILE, "path", "ca", id="nosuch").values == []
    assert complete(agent, uris.SNAPSHOT, "nosuch", "").values == []


def test_completion_stops_at_a_hundred_and_says_that_there_is_more(project, agent):
    project.snapshot({f"file{number}": "" for number in range(120)})

    completion = complete(agent, uris.SNAPSHOT_FILE, "path", "file")

    assert (len(completion.values), completion.has_more) == (100, True)


class TestNotices:
    """The project writes through a connection of its own, as a hook's process would."""

    @pytest.fixture(autouse=True)
    def quick_polls(self, monkeypatch):
        monkeypatch.setattr(subscriptions, "POLL_SECONDS", 0.01)

    @staticmethod
    def next_event(agent, stream):
        async def receive():
            with anyio.fail_after(PATIENCE):
                return await anext(stream)

        return agent.run(receive)

    def test_a_listener_hears_of_the_first_snapshot_and_of_the_next(self, project, agent):
        stream = agent.enter(agent.client.listen(resource_subscriptions=["tm://timeline"]))

        for content in "12":
            project.snapshot({"a": content})
            assert self.next_event(agent, stream).uri == "tm://timeline"

    def test_a_listener_hears_that_the_list_grew(self, project, good, agent):
        stream = agent.enter(agent.client.listen(resources_list_changed=True))

        project.snapshot({"a": "1"})

        assert type(self.next_event(agent, stream)).__name__ == "ResourcesListChanged"

    def test_a_listener_hears_of_a_plan_that_another_agent_staged(self, good, connect, agent):
        stream = agent.enter(agent.client.listen(resource_subscriptions=["tm://plans"]))

        connect().call("restore", snapshot_id=good, dry_run=False)

        assert self.next_event(agent, stream).uri == "tm://plans"

    @pytest.mark.filterwarnings("ignore:.*subscribe")
    def test_a_handshake_client_hears_of_what_it_subscribes_to(self, project, good, connect):
        agent = connect(mode=HANDSHAKE)
        agent.run(agent.client.subscribe_resource, "tm://plans")
        agent.run(agent.client.subscribe_resource, "tm://timeline")
        agent.run(agent.client.unsubscribe_resource, "tm://plans")

        project.snapshot({"a": "1"})

        assert agent.notices.get(timeout=PATIENCE).params.uri == "tm://timeline"

    def test_a_handshake_client_hears_that_its_list_is_out_of_date(self, project, good, connect):
        agent = connect(mode=HANDSHAKE)
        agent.run(agent.client.list_resources)

        project.snapshot({"a": "1"})

        notice = agent.notices.get(timeout=PATIENCE)
        assert notice.method == "notifications/resources/list_changed"
