"""Edits to JavaScript, of the same kinds as those to Python."""

import json

from benchmarks.accuracy.edits import Edit, indentation
from benchmarks.accuracy.projects import NODE_MODULES
from benchmarks.harness.measure import output

# Read as Latin-1, so that places are counted in bytes.
_PARSE = """
const source = require("fs").readFileSync(process.argv[2], "latin1");
console.log(JSON.stringify(require(process.argv[1]).parse(source, {ecmaVersion: "latest"})));
"""
_SWAPS = {
    "comparison": {"===": "!==", "!==": "===", "<": "<=", "<=": "<", ">": ">=", ">=": ">"},
    "arithmetic": {"+": "-", "-": "+", "*": "+"},
    "logic": {"&&": "||", "||": "&&"},
}


def edits(original, path):
    data = (original / path).read_bytes()
    tree = json.loads(output("node", "-e", _PARSE, NODE_MODULES / "acorn", original / path))
    mutations, tidyings = [], []
    for statement in tree["body"]:
        nodes = (node for node, _ in _walk(statement))
        node = next((each for each in nodes if "Function" in each["type"]), None)
        if node and node["body"]["type"] == "BlockStatement" and node["body"]["body"]:
            function, name = _Function(data, statement, node), str(node["start"])
            mutations += [Edit(path, kind, name, spans) for kind, *spans in function.mutations()]
            tidyings += [Edit(path, kind, name, spans) for kind, *spans in function.tidyings()]
    return mutations, tidyings


class _Function:
    def __init__(self, data, statement, node):
        self._data, self._statement, self._node = data, statement, node
        self._nodes = list(_walk(node["body"]))
        self._parameters = [each["name"] for each in node["params"] if "name" in each]
        declared = (n["id"] for n, _ in self._nodes if n["type"] == "VariableDeclarator")
        self._locals = sorted({each["name"] for each in declared if "name" in each})

    def mutations(self):
        names = [*self._parameters, *self._locals]
        for node, role in self._nodes:
            start, end, place = node["start"], node["end"], indentation(self._data, node["start"])
            match node:
                case {"left": left, "right": right, "operator": old}:
                    at = self._data.find(old.encode(), left["end"], right["start"])
                    for kind, swaps in _SWAPS.items():
                        if old in swaps:
                            yield kind, (at, at + len(old), swaps[old])
                case {"type": "UnaryExpression", "operator": "!"}:
                    yield "logic", (start, start + 1, "")
                case {"type": "Literal", "value": bool(value)}:
                    yield "constant", (start, end, str(not value).lower())
                case {"type": "Literal", "value": int(value)}:
                    yield "constant", (start, end, str(value + 1))
                case {"type": "Literal", "value": str(), "raw": raw} if len(raw) > 2:
                    if "\\" not in raw:
                        yield "string", (start + 1, start + 2, "")
                case {"type": "Identifier", "name": name} if role == "property":
                    yield "wrong name", (start, end, name + "s")
                case {"type": "Identifier", "name": name} if name in names and len(names) > 1:
                    if role not in ("id", "key", "value", "params"):
                        yield "wrong variable", (start, end, names[names.index(name) - 1])
                case {"arguments": [one, other, *_]}:
                    spans = [(each["start"], each["end"]) for each in (one, other)]
                    yield "arguments", (*spans[0], self._text(other)), (*spans[1], self._text(one))
                case {"type": "ExpressionStatement"} if place and self._data[end] == ord("\n"):
                    yield "deleted statement", (place[0], end + 1, "")
                case {"type": "IfStatement"} if place and self._parameters and role == "body":
                    at, pad = place
                    yield "early return", (at, at, f"{pad}if ({self._parameters[0]}) return;\n")

    def tidyings(self):
        number = self._node["start"]
        if own := indentation(self._data, self._statement["start"]):
            at = own[0]
            yield "docstring", (at, at, f"/**\n * See the manual, part {number}.\n */\n")
            end = self._statement["end"]
            helper = f"\n\nfunction describe{number}(value) {{\n  return 'is ' + String(value);\n}}"
            yield "new function", (end, end, helper)
        first = indentation(self._data, self._node["body"]["body"][0]["start"])
        if first and self._parameters:
            (at, pad), name = first, self._parameters[0]
            check = f"if ({name} === Math) {{\n{pad}  throw new TypeError('no {name}');\n{pad}}}"
            yield "guard", (at, at, f"{pad}{check}\n")
        shorthand = {n["key"]["name"] for n, _ in self._nodes if n.get("shorthand")}
        for name in sorted(set(self._locals) - shorthand - set(self._parameters)):
            uses = [
                (node["start"], node["end"], f"the{name[0].upper()}{name[1:]}")
                for node, role in self._nodes
                if node.get("name") == name and role not in ("property", "key")
            ]
            yield "rename", *uses
        for node, role in self._nodes:
            start, end, place = node["start"], node["end"], indentation(self._data, node["start"])
            if role == "body" and place and node["type"] != "BlockStatement":
                at, pad = place
                yield "comment", (at, at, f"{pad}// Step {start}.\n")
                if node["type"] == "ReturnStatement" and node["argument"]:
                    name = f"result{start}"
                    spans = (
                        (start, start + 6, f"var {name} ="),
                        (end, end, f"\n{pad}return {name};"),
                    )
                    yield "extracted variable", *spans
            if node.get("operator") in ("===", "!=="):
                sides = f"{self._text(node['right'])} {node['operator']} {self._text(node['left'])}"
                yield "equivalent rewrite", (start, end, sides)

    def _text(self, node):
        return self._data[node["start"] : node["end"]].decode()


def is_valid(data):
    """A syntax error is left for the tests to find."""
    return True


def _walk(node, role=""):
    """Each node, with the field of its parent that holds it."""
    yield node, role
    for field, value in node.items():
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, dict) and "type" in child:
                computed = field == "property" and node.get("computed")
                yield from _walk(child, "index" if computed else field)
