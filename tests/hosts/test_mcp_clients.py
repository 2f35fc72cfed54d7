"""The protocol's own tools, and the previous SDK, against the real server."""

import json
import subprocess
import threading
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import uvicorn

from agent_time_machine.server.cli.mcp_server import build_server
from agent_time_machine.server.mcp import http
from agent_time_machine.server.mcp.workspaces import Workspaces
from tests.hosts import installs
from tests.hosts.network import loopback_only
from tests.project import TM
from tests.server.mcp.clients import http_server

INSPECTOR = "@modelcontextprotocol/inspector@2.12.0"
CONFORMANCE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
PREVIOUS_SDK = "mcp==1.30.0"

# The suite's other scenarios call tools, resources or prompts that only its own fixture has.
EITHER = [
    "tools-list",
    "resources-list",
    "prompts-list",
    "completion-complete",
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
]
SCENARIOS = {
    "2025-11-25": [
        "server-initialize",
        "server-session-lifecycle",
        "ping",
        "resources-subscribe",
        "resources-unsubscribe",
    ],
    "2026-07-28": ["caching", "http-header-validation", "sep-2164-resource-not-found"],
}


def test_a_1x_client_hears_of_a_deletion_and_restores_the_file(project):
    python = installs.venv(PREVIOUS_SDK) / "bin" / "python"
    project.write({"cart.py": "adds up\n"})
    command = [python, Path(__file__).with_name("mcp_1x_client.py"), *TM, "serve"]

    with loopback_only():
        seen = subprocess.check_output(command, cwd=project.root, env=installs.bare_environment())

    assert json.loads(seen) == ["2025-11-25", "adds up\n", 1, True]
    assert project.files() == {"cart.py": "adds up\n"}


def node_tool(spec, name, **variables):
    """A function that runs the tool, and gives its exit status and output."""
    program = installs.npm(spec) / "node_modules" / ".bin" / name
    env = installs.bare_environment(PATH=installs.node_path(), **variables)

    def run(*arguments):
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run([program, *arguments], env=env, cwd=env["HOME"], **quiet)

    return run


@pytest.mark.parametrize(("era", "transport"), [("legacy", "stdio"), ("modern", "http")])
def test_the_inspector_finds_no_fault_and_stages_a_restore(project, tmp_path, era, transport):
    # Left to itself, it opens the user's keychain.
    inspector = node_tool(INSPECTOR, "mcp-inspector", MCP_INSPECTOR_SECRET_STORE="memory")
    saved = project.snapshot({"cart.py": "adds up\n"})
    project.write({"cart.py": None})

    with loopback_only(), ExitStack() as stack:
        if transport == "http":
            url, token, _ = stack.enter_context(http_server(project.root))
            server = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token}"}}
        else:
            arguments = [*TM[1:], "-C", str(project.root), "serve"]
            server = {"command": TM[0], "args": arguments, "env": installs.bare_environment()}
        (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"tm": server}}))

        def inspect(method, *flags):
            target = ["--config", config, "--server", "tm", "--protocol-era", era]
            done = inspector("--cli", *target, "--format", "json", "--method", method, *flags)
            # Under --strict, a schema that some client would reject is reported on stderr.
            said = [line for line in done.stderr.splitlines() if "secret" not in line.lower()]
            assert (done.returncode, said) == (0, []), done.stdout[:2000]
            return json.loads(done.stdout)["result"]

        tools = inspect("tools/list", "--strict")["tools"]
        read = inspect("resources/read", "--uri", f"tm://snapshots/{saved}/files/cart.py")
        restore = ["--tool-name", "time_machine_restore", "--tool-arg", f'snapshot_id="{saved}"']
        plan = inspect("tools/call", *restore, "dry_run=false")["structuredContent"]

    assert "time_machine_restore" in [tool["name"] for tool in tools]
    assert read["contents"][0]["text"] == "adds up\n"
    assert (plan["status"], project.files()) == ("staged", {})


@contextmanager
def served_without_asking_for_the_token(root):
    """The real application. The conformance suite cannot send a header, so this adds it."""
    workspaces = Workspaces(None, str(root))
    app = http.build_app(build_server(workspaces), "token")

    async def authorised(scope, receive, send):
        if scope["type"] == "http":
            scope = scope | {"headers": [*scope["headers"], (b"authorization", b"Bearer token")]}
        await app(scope, receive, send)

    config = uvicorn.Config(authorised, log_config=None, ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with http.listen(0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield http.origin(listener) + http.PATH
        finally:
            server.should_exit = True
            thread.join()
            workspaces.close()


@pytest.fixture
def conform(project, tmp_path):
    """Runs one scenario, and gives the names of its checks under each outcome."""
    conformance = node_tool(CONFORMANCE, "conformance")
    project.snapshot({"cart.py": "adds up\n"})

    def conform(revision, scenario):
        with loopback_only(), served_without_asking_for_the_token(project.root) as url:
            chosen = ["--spec-version", revision, "--scenario", scenario]
            done = conformance("server", "--url", url, *chosen, "-o", tmp_path / "results")
        print(done.stdout, done.stderr)
        outcomes = defaultdict(list)
        for check in json.loads(next(tmp_path.glob("results/*/checks.json")).read_bytes()):
            outcomes[check["status"]].append(check["id"])
        return outcomes

    return conform


@pytest.mark.parametrize(
    ("revision", "scenario"),
    [(revision, each) for revision, own in SCENARIOS.items() for each in EITHER + own],
)
def test_a_conformance_scenario_passes(conform, revision, scenario):
    outcomes = conform(revision, scenario)

    assert outcomes["SUCCESS"] and not outcomes["FAILURE"] and not outcomes["WARNING"]


def test_the_stateless_scenario_passes_wherever_it_needs_no_tool_of_its_own(conform):
    outcomes = conform("2026-07-28", "server-stateless")

    assert len(outcomes["SUCCESS"]) == 26 and not outcomes["WARNING"]
    # Both call the fixture's `test_missing_capability`.
    assert outcomes["FAILURE"] == [
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
    ]
