"""Any 2.x release of the MCP SDK may be installed. Ruff checks attributes, and this imports."""

import ast
from pathlib import Path

from agent_time_machine.server import mcp


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_nothing_private_is_imported_from_the_sdk():
    sources = Path(mcp.__file__).parent.rglob("*.py")
    names = {name for path in sources for name in imported_names(path) if name.startswith("mcp")}

    assert "mcp.types" in names
    assert [name for name in names if "._" in name] == []
