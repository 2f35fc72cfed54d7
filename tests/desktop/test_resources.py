"""What the server offers the timeline interface."""

import pytest
from mcp import MCPError

from agent_time_machine import desktop
from agent_time_machine.server.actions import plans
from tests.desktop import story
from tests.project import Project
from tests.server.mcp.clients import in_memory

PERSON = {"tm/approved": True}


@pytest.fixture
def page(project):
    with in_memory(project.root, client_approves=True) as client:
        yield client


@pytest.fixture
def agent(project):
    with in_memory(project.root) as client:
        yield client


def test_listing_snapshots_names_the_app(agent):
    uri = agent.tools()["time_machine_list_snapshots"].meta["ui"]["resourceUri"]

    app = agent.read(uri)

    assert (app.mime_type, app.text) == ("text/html;profile=mcp-app", desktop.page())
    assert "io.modelcontextprotocol/ui" in agent.client.server_capabilities.extensions


def test_the_overview_counts_what_happened_and_its_version_follows_every_change(project, agent):
    assert agent.json("tm://ui/overview")["spans"] == []
    shop = story.tell(project)
    told = agent.json("tm://ui/overview")
    assert agent.json("tm://ui/overview") == told

    undo = project.undo(shop.price)
    now = agent.json("tm://ui/overview")

    def total(what):
        return sum(span[what] for span in now["spans"])

    assert now["version"] != told["version"]
    assert total("snapshots") == now["status"]["snapshot_count"]
    assert (total("failures"), total("mass_deletions"), total("restores")) == (1, 1, 1)
    assert now["undone_by"] == {shop.price: undo["snapshot"]}
    assert [(each["agent"], each["prompt"]) for each in now["sessions"]] == [
        ("claude-code", "clean up the fixtures"),
        ("codex", "add French and Dutch VAT"),
    ]


def test_each_span_has_the_cursor_of_its_own_newest_snapshot(project, agent):
    story.lengthen(project, 500)

    spans = agent.json("tm://ui/overview")["spans"]

    assert 20 < len(spans) <= 96
    for span in spans[::10]:
        listed = agent.call("list_snapshots", cursor=span["cursor"], limit=1)["snapshots"]
        assert listed[0]["time"] == span["last"]


def test_polling_does_not_cut_a_running_call_in_two(project, agent):
    project.snapshot({"a": "0", "b": "0"})

    with project.call("make") as call:
        project.write({"a": "1"})
        cursor = agent.json("tm://ui/overview")["spans"][-1]["cursor"]
        agent.call("list_snapshots", cursor=cursor)
        project.write({"b": "1"})

    assert agent.json(f"tm://snapshots/{call.id}")["change_count"] == 2


def test_a_plans_diff_leaves_ignored_content_out_and_says_when_it_was_cut(project, agent):
    removal = story.tell(project).removal
    small = agent.json(f"tm://ui/plans/{plans.undo(project.ctx, removal)['id']}")
    story.long_diff(project, 4000)
    large = agent.json(f"tm://ui/plans/{plans.undo(project.ctx, 'last')['id']}")

    assert '+{"order": 23}' in small["patch"] and "tea" not in small["patch"]
    assert (small["cut"], large["cut"]) == (False, True)
    assert large["patch"].endswith("\n") and len(large["patch"]) < 30_000


def test_output_and_other_projects_are_for_a_person_and_only_where_allowed(
    project, page, agent, tmp_path
):
    story.tell(project)
    with Project(tmp_path / "other") as other:
        other.snapshot({"a": "1"})
    failed = page.call("list_snapshots")["runs"][0]["id"]

    assert page.read(f"tm://ui/output/{failed}").text == story.FAILURE
    assert page.json("tm://ui/workspaces") == [str(project.root)]
    with in_memory(project.root, client_approves=True, allow=[tmp_path]) as wider:
        assert wider.json("tm://ui/workspaces") == [str(other.root), str(project.root)]
    for uri in (f"tm://ui/output/{failed}", "tm://ui/workspaces"):
        with pytest.raises(MCPError, match="There is no resource"):
            agent.read(uri)
    with pytest.raises(MCPError, match="is not kept"):
        page.read("tm://ui/output/unknown")


def test_only_a_person_dismisses_a_plan_and_only_one_that_wrote_nothing(project, page, agent):
    project.snapshot({"a": "1"})
    plan = plans.stage(project.ctx, plans.undo(project.ctx, project.edit({"a": "2"}))["id"])

    assert "time_machine_dismiss" not in agent.tools()
    for client in (agent, page):
        assert "Only a person" in client.error("dismiss", plan_id=plan["id"])
    assert page.call("dismiss", plan_id=plan["id"], _meta=PERSON)["status"] == "previewed"
    assert page.json("tm://plans") == {"plans": []} and project.files() == {"a": "2"}

    project.apply(plan)
    assert "already written" in page.error("dismiss", plan_id=plan["id"], _meta=PERSON)
