"""The timeline inside the official MCP Apps bridge, on a real `tm serve`."""

from contextlib import ExitStack

import pytest
from mcp import StdioServerParameters
from mcp.client import advertise

from agent_time_machine.server.actions import plans
from tests.desktop import story
from tests.hosts import installs
from tests.hosts.timeline import errands
from tests.hosts.timeline.browser import Person, bundled, expect
from tests.project import TM
from tests.server.mcp.clients import DECLINE, YES, Agent

ASK = "Ask to apply"
HOSTS_APPS = advertise("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})
EVERYTHING = {"serverTools": {}, "serverResources": {}}


@pytest.fixture(scope="module", autouse=True)
def host_script(tmp_path_factory):
    return bundled("app_host.js", tmp_path_factory.mktemp("host"))


@pytest.fixture
def open_app(page, project, host_script):
    """Does what a host does when the model lists snapshots. Gives the person and the client."""
    with ExitStack() as stack:

        def start(*flags, answer=None, arguments=None, capabilities=EVERYTHING):
            command = [*TM[1:], "-C", str(project.root), "serve", *flags]
            environment = installs.bare_environment()
            server = StdioServerParameters(command=TM[0], args=command, env=environment)
            agent = stack.enter_context(Agent(server, answer=answer, extensions=[HOSTS_APPS]))

            def relay(method, params):
                client, meta = agent.client, params.get("_meta")
                if method == "tools/call":
                    reply = agent.run(
                        client.call_tool, params["name"], params["arguments"], meta=meta
                    )
                else:
                    reply = agent.run(client.read_resource, params["uri"], meta=meta)
                return reply.model_dump(mode="json", by_alias=True, exclude_none=True)

            app = agent.read(agent.tools()["time_machine_list_snapshots"].meta["ui"]["resourceUri"])
            assert app.mime_type == "text/html;profile=mcp-app"
            page.expose_function("mcp", relay)
            page.add_script_tag(content=host_script)
            page.evaluate("given => openApp(...given)", [app.text, arguments or {}, capabilities])
            stack.callback(page.goto, "about:blank")
            return Person(page.frames[1], page), agent

        yield start


def test_search_diff_undo_and_redo_each_write_after_the_host_asked(open_app, project, shop, page):
    person, agent = open_app(answer=YES)

    errands.review_and_go_back(person)
    for theme in ("light", "dark"):
        page.evaluate("theme => setTheme(theme)", theme)
        expect(person.ui).to_have_attribute("data-theme", theme)
        errands.look_around(person, f"app-{theme}")
    errands.search_diff_undo_redo(person, project, ASK)

    assert ["api/price.py" in asked.message for asked in agent.questions] == [True, True]


def test_its_button_approves_nothing_even_on_a_server_that_trusts_its_client(
    open_app, project, shop
):
    person, _ = open_app("--approve", "client", arguments={"file_path": "api/price.py"})
    before = project.files()

    person.sees("ROUND_DOWN")
    person.press("Undo call")
    person.press(ASK)
    person.sees("Nothing was written")
    person.inspect("app-staged")
    assert project.files() == before

    _, *command = person.view.locator("code.copy").inner_text().split()
    project.tm(*command, "--yes")
    person.sees("Applied: ", "1 file written")
    assert project.files() == before | {"api/price.py": story.PRICE}


def test_a_conflict_is_taken_back_once_the_host_asked_and_a_stale_plan_is_dismissed(
    open_app, project
):
    project.snapshot({"a.py": "x = 1\n", "b.py": "y = 1\n"})
    plans.stage(project.ctx, plans.undo(project.ctx, project.edit({"b.py": "y = 2\n"}))["id"])
    project.edit({"a.py": "x = 2\n"})
    project.snapshot({"a.py": "x = 3\n", "b.py": "y = 3\n"})
    person, agent = open_app(answer=YES)
    waiting = person.ui.get_by_role("region", name="Waiting plans")

    assert agent.tools()["time_machine_dismiss"].meta == {"ui": {"visibility": ["app"]}}
    expect(waiting).to_contain_text("Out of date")
    person.press("Dismiss", waiting)
    expect(waiting).to_have_count(0)

    person.row("Edit a.py").click()
    person.press("Undo call")
    person.press("Take it back")
    person.sees("1 file to write")
    person.inspect("app-conflict")
    assert agent.questions == []
    person.apply(ASK)

    assert ["Later work is overwritten" in asked.message for asked in agent.questions] == [True]
    assert project.files() == {"a.py": "x = 1\n", "b.py": "y = 3\n"}


def test_a_no_writes_nothing_and_small_pages_still_give_a_whole_diff(open_app, project):
    story.long_diff(project, 2000)
    person, _ = open_app(answer=DECLINE)
    before = project.files()
    lines = person.view.get_by_role("region", name="Changed lines")

    while "value_999 = new" not in lines.inner_text():
        lines.evaluate("list => list.scrollTo(0, list.scrollHeight)")
    person.press("Undo call")
    person.sees("Only the first of the changed lines")
    person.press(ASK)

    person.sees("The request was declined")
    assert project.files() == before


def test_a_host_that_relays_too_little_is_named_as_the_reason(open_app):
    person, _ = open_app(capabilities={"serverTools": {}})

    expect(person.ui.get_by_role("alert")).to_contain_text("Run tm ui")
