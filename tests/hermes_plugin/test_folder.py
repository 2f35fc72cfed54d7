"""The installed folder, held to the checks that Hermes' plugin validator lists.

The validator is in no release that pip offers, so this is not a pass of it. Hermes' own security
scan runs with the host tests.
"""

import ast
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

GENERATOR = Path(__file__).parents[2] / "docs/generate_hermes_plugin.py"
OWN_VALUES = ("self",)
# Of the names that Hermes lists as its public plugin API.
PUBLIC = {
    "agent.runtime_cwd.resolve_agent_cwd",
    "hermes_cli.config.read_raw_config",
    "hermes_constants.get_hermes_home",
}
PROBE = """
import importlib.util, json, subprocess, sys, threading
class Stub:
    def __getattr__(self, method):
        return lambda *given, **_: registered.setdefault(method, []).append(str(given[0]))
registered, subprocess.Popen = {}, None
spec = importlib.util.spec_from_file_location("probed", sys.argv[1])
sys.modules["probed"] = plugin = importlib.util.module_from_spec(spec)
spec.loader.exec_module(plugin)
plugin.register(Stub())
assert threading.active_count() == 1
print(json.dumps(registered))
"""


@pytest.fixture
def folder(project, start):
    return start(project).home / "plugins/agent-time-machine"


def test_the_schemas_and_the_manifest_are_those_of_todays_server():
    generated = runpy.run_path(str(GENERATOR))["files"]()

    stale = [path.name for path, text in generated.items() if path.read_text("utf-8") != text]

    assert not stale, "Regenerate them: ./dev docs"


def test_it_loads_with_the_standard_library_alone_and_registers_what_it_declares(folder):
    probe = [sys.executable, "-I", "-S", "-c", PROBE, folder / "__init__.py"]
    registered = json.loads(subprocess.run(probe, stdout=subprocess.PIPE, check=True).stdout)
    manifest = yaml.safe_load((folder / "plugin.yaml").read_text())
    entry = yaml.safe_load((folder / "catalog-entry.yaml").read_text())
    tab = json.loads((folder / "dashboard/manifest.json").read_text())

    assert manifest["name"] == entry["name"] == tab["name"] == folder.name
    assert manifest["version"] == entry["version"] == tab["version"]
    assert manifest["description"]
    assert re.fullmatch(r">=\d+\.\d+\.\d+", manifest["requires_hermes"])
    assert not {"requires_env", "config_schema", "oauth", "python_dependencies"} & set(manifest)
    for declared in (manifest, entry["capabilities"]):
        assert declared["provides_tools"] == registered["register_tool"]
        assert declared["provides_hooks"] == registered["register_hook"]
    assert all(name.startswith("time_machine_") for name in registered["register_tool"])
    assert registered["register_command"] == ["tm"]
    assert registered["register_skill"] == [path.name for path in sorted(folder.glob("skills/*"))]
    assert "register_middleware" not in registered
    assert all((folder / "dashboard" / tab[part]).is_file() for part in ("entry", "api"))


def test_under_z_there_is_no_command(project, start, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["hermes", "-z", "go"])

    hermes = start(project)

    assert (hermes.commands, "pre_tool_call" in hermes.hooks) == ({}, True)


def test_the_model_is_offered_no_workspace_and_nothing_that_is_for_people(folder):
    tools = {tool["name"]: tool for tool in json.loads((folder / "tools.json").read_text())}

    assert not any("workspace" in tool["parameters"]["properties"] for tool in tools.values())
    assert not {"time_machine_command", "time_machine_prune"} & set(tools)


def test_its_files_are_few_small_and_readable(folder):
    sizes = [len(path.read_text("utf-8").encode()) for path in folder.rglob("*.*") if _ours(path)]

    assert len(sizes) <= 400
    assert sum(sizes) <= 10_000_000
    assert max(sizes) <= 1_000_000


def test_its_code_imports_only_what_hermes_makes_public_and_rebinds_nothing(folder):
    for path in folder.rglob("*.py"):
        imported = set()
        for node in ast.walk(ast.parse(source := path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names = {f"{node.module}.{alias.name}" for alias in node.names} - PUBLIC
                imported |= {name.partition(".")[0] for name in names}
            elif isinstance(node, ast.Attribute | ast.Subscript) and type(node.ctx) is not ast.Load:
                owner = re.match(r"\w+", ast.unparse(node))[0]
                assert owner in OWN_VALUES, ast.unparse(node)

        from_hermes = {"fastapi"} if path.name == "plugin_api.py" else set()
        assert imported - sys.stdlib_module_names == from_hermes
        assert not re.search("setattr|WebSocket|websocket|StreamingResponse", source)
        assert not re.search(r"import_module|sys\.modules\[|suppress\(Exception", source)


def test_the_pane_stays_inside_the_desktop_sdk(folder):
    source = (folder / "desktop/plugin.js").read_text("utf-8")
    imports = re.findall(r"""(?:\bfrom\s*|\bimport\s*\(\s*|\bimport\s+)["']([^"']+)["']""", source)
    forbidden = (
        r"(?<![\w.\"'])eval\(|new Function|\bimport\(|createElement\(\s*[\"']script"
        r"|\b(?:Storage|Element|Node|Array|Object|String|Function)\.prototype\.\w+\s*=(?!=)"
        r"|data-(?:slot|tour|sidebar|testid)|observe\(document\.body|hermesDesktop"
    )

    assert {"@hermes/plugin-sdk"} <= set(imports)
    assert set(imports) <= {"@hermes/plugin-sdk", "react", "react/jsx-runtime"}
    assert re.findall(forbidden, source) == []


def _ours(path):
    return path.is_file() and "__pycache__" not in path.parts
