"""What a client is told about the server, for every tool that is there or will be."""

import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest

from tests.server.mcp.clients import HANDSHAKE, STATELESS

PROMISED = {
    "list_snapshots": "session_id file_path limit cursor",
    "diff": "snapshot_id compare_to_id file_paths cursor",
    "restore": "snapshot_id file_path file_paths dry_run",
    "undo": "snapshot_id scope file_paths dry_run",
    "apply": "plan_id",
    "snapshot": "label",
    "status": "",
}


@pytest.fixture
def tools(connect):
    return connect(client_approves=True).tools()


@pytest.mark.parametrize(
    ("mode", "revision"), [(HANDSHAKE, "2025-11-25"), (STATELESS, "2026-07-28")]
)
def test_both_generations_meet_the_same_server(connect, mode, revision):
    client = connect(mode=mode).client

    assert (client.protocol_version, client.server_info.name) == (revision, "tm")
    resources = client.server_capabilities.resources
    assert resources.subscribe and resources.list_changed
    assert client.server_capabilities.completions is not None


def test_the_promised_tools_take_the_promised_arguments(tools):
    for name, arguments in PROMISED.items():
        assert set(arguments.split()) <= set(
            tools[f"time_machine_{name}"].input_schema["properties"]
        )


def test_names_survive_every_clients_prefix_and_limit(tools):
    assert [name for name in tools if not re.fullmatch("time_machine_[a-z_]{1,40}", name)] == []


def test_arguments_are_flat_and_described(tools):
    for tool in tools.values():
        assert tool.description and "workspace" in tool.input_schema["properties"]
        for name, field in tool.input_schema["properties"].items():
            kind = field.get("items", field)["type"]
            assert kind in ("string", "integer", "number", "boolean"), (tool.name, name)
            assert field["description"], (tool.name, name)
        assert not re.search(r'"(anyOf|oneOf|allOf|\$ref)"', json.dumps(tool.input_schema))


def test_schemas_are_valid_objects_without_references(tools):
    for tool in tools.values():
        for schema in (tool.input_schema, tool.output_schema):
            jsonschema.Draft202012Validator.check_schema(schema)
            assert schema["type"] == "object"
            assert not re.search(r'"\$(ref|defs)"', json.dumps(schema))


def test_a_client_can_tell_what_reads_from_what_writes(tools):
    def hints(name):
        hinted = tools[f"time_machine_{name}"].annotations
        return hinted.read_only_hint, hinted.destructive_hint, hinted.open_world_hint

    assert {hints(name) for name in ("list_snapshots", "diff", "status")} == {(True, False, False)}
    assert {hints(name) for name in ("restore", "undo", "apply")} == {(False, True, False)}
    assert hints("snapshot") == (False, False, False)


def test_instructions_and_descriptions_name_only_tools_that_exist(agent):
    tools = agent.tools()
    said = " ".join([agent.client.instructions, *(tool.description for tool in tools.values())])

    assert "time_machine_restore" in agent.client.instructions
    assert set(re.findall(r"time_machine_[a-z_]+", said)) <= set(tools)


def test_the_reference_is_current():
    script = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "generate_mcp_reference.py"))

    current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()

    assert current, "docs/mcp-reference.md is out of date. Run ./dev docs"
