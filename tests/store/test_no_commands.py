"""The store returns kinds and fields. Only resources/ knows how a reader runs a command."""

import ast
import re
from pathlib import Path

STORE = Path(__file__).parents[2] / "store"
# These read or build the command lines of other programs.
OTHER_PROGRAMS = (
    "shell/",
    "redaction/",
    "dependencies/",
    "finding/commands.py",
    "finding/verifying.py",
)
# The installed hook is a script of its own, which can import nothing of ours.
HOOKS = set(STORE.glob("platform/*/forwarder.py"))


def strings(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant))
    return [one.value for one in constants if isinstance(one.value, str) and one not in docstrings]


def test_no_string_in_the_store_names_a_command_or_a_flag():
    found = []
    for path in set(STORE.rglob("*.py")) - HOOKS:
        name = path.relative_to(STORE).as_posix()
        flag = "" if name.startswith(OTHER_PROGRAMS) else r"|(?<![\w-])--[a-z`]"
        found += [(name, text) for text in strings(path) if re.search(r"\btm[ `]" + flag, text)]

    assert found == []
