"""Edits to Python: mutations, which may break a test, and tidying, which should not."""

import ast
import itertools
import re

from benchmarks.accuracy.edits import Edit, indentation

_SWAPS = {
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.Lt: ("<", "<="),
    ast.LtE: ("<=", "<"),
    ast.Gt: (">", ">="),
    ast.GtE: (">=", ">"),
    ast.Is: ("is", "is not"),
    ast.IsNot: ("is not", "is"),
    ast.In: ("in", "not in"),
    ast.NotIn: ("not in", "in"),
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "+"),
    ast.Div: ("/", "*"),
    ast.FloorDiv: ("//", "*"),
    ast.And: ("and", "or"),
    ast.Or: ("or", "and"),
}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def edits(original, path):
    """Every mutation and every tidying of one file."""
    data = (original / path).read_bytes()
    starts = [0, *itertools.accumulate(map(len, data.splitlines(keepends=True)))]
    tree = ast.parse(data)
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    mutations, tidyings = [], []
    for node in [*tree.body, *(member for each in classes for member in each.body)]:
        if isinstance(node, _FUNCTIONS):
            function, name = _Function(data, starts, node), f"{node.name}:{node.lineno}"
            mutations += [Edit(path, kind, name, spans) for kind, *spans in function.mutations()]
            tidyings += [Edit(path, kind, name, spans) for kind, *spans in function.tidyings()]
    return mutations, tidyings


class _Function:
    def __init__(self, data, starts, node):
        self._data, self._starts, self._node = data, starts, node
        self._docstring = ast.get_docstring(node) is not None
        self._body = node.body[self._docstring :]
        self._nodes = [inner for statement in self._body for inner in _walk(statement)]
        self._parameters = [each.arg for each in node.args.args if each.arg not in ("self", "cls")]
        stored = (n for n in self._nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
        self._locals = sorted({n.id for n in stored} - {a.arg for a in _arguments(node)})

    def mutations(self):
        names = [*self._parameters, *self._locals]
        for node in self._nodes:
            start, end = self._span(node)
            text = self._text(node)
            match node:
                case ast.Compare(ops=[op], comparators=[right]):
                    yield from self._swapped("comparison", op, node.left, right)
                case ast.BinOp():
                    yield from self._swapped("arithmetic", node.op, node.left, node.right)
                case ast.BoolOp():
                    yield from self._swapped("logic", node.op, *node.values[:2])
                case ast.UnaryOp(op=ast.Not()) if text.startswith("not "):
                    yield "logic", (start, start + 4, "")
                case ast.Constant(value=bool()):
                    yield "constant", (start, end, str(not node.value))
                case ast.Constant(value=int()):
                    yield "constant", (start, end, str(node.value + 1))
                case ast.Constant(value=str()) if re.fullmatch(r"(['\"])[^\\\n]+\1", text):
                    yield "string", (start, end, text[0] + text[2:])
                case ast.Name(ctx=ast.Load()) if node.id in names and len(names) > 1:
                    yield "wrong variable", (start, end, names[names.index(node.id) - 1])
                case ast.Attribute(ctx=ast.Load()):
                    yield "wrong name", (end - len(node.attr), end, node.attr + "s")
                case ast.Call(args=[first, second, *_]):
                    one, other = self._span(first), self._span(second)
                    yield "arguments", (*one, self._text(second)), (*other, self._text(first))
                case ast.Expr() | ast.AugAssign() | ast.Assign() | ast.Raise():
                    if (place := self._place(node)) and self._data[end : end + 1] == b"\n":
                        yield "deleted statement", (place[0], end + 1, "")
                case ast.If() if text.startswith("if") and (place := self._place(node)):
                    if self._parameters:
                        at, pad = place
                        guard = f"{pad}if {self._parameters[0]}:\n{pad}    return None\n"
                        yield "early return", (at, at, guard)

    def tidyings(self):
        function, words = self._node, self._node.name.strip("_").replace("_", " ")
        first = self._body and self._place(self._body[0])
        if not first:
            return
        at, pad = first
        if self._docstring:
            end = self._span(function.body[0])[1] - 3
            if self._data[end : end + 3] == b'"""':
                yield "docstring", (end, end, f"\n\n{pad}See the manual on {words}.\n{pad}")
        else:
            yield "docstring", (at, at, f'{pad}"""Work out the {words}."""\n')
        for name in self._parameters[:1]:
            check = f'{pad}if {name} is NotImplemented:\n{pad}    raise TypeError("no {name}")\n'
            yield "guard", (at, at, check)
        for argument in function.args.args:
            if argument.annotation is None and argument.arg in self._parameters:
                end = self._span(argument)[1]
                yield "annotation", (end, end, ": object")
        if not function.decorator_list and (own := self._place(function)):
            at, pad = own
            name = f"_describe_{function.name.strip('_')}"
            helper = f'{pad}def {name}(value):\n{pad}    return "{words}: " + repr(value)\n\n'
            yield "new function", (at, at, helper)
        for name in self._locals:
            uses = [n for n in ast.walk(function) if isinstance(n, ast.Name) and n.id == name]
            spans = [self._span(use) for use in uses]
            if all(self._data[start:end] == name.encode() for start, end in spans):
                yield "rename", *((start, end, f"the_{name}") for start, end in spans)
        for node in self._nodes:
            yield from self._rewrites(node, words)

    def _rewrites(self, node, words):
        start, end = self._span(node)
        if isinstance(node, ast.stmt) and (place := self._place(node)):
            at, pad = place
            if not self._text(node).startswith("elif"):
                yield "comment", (at, at, f"{pad}# Step {node.lineno} of {words}.\n")
            if isinstance(node, ast.Return) and node.value:
                name = f"result_{node.lineno}"
                spans = (start, start + 6, f"{name} ="), (end, end, f"\n{pad}return {name}")
                yield "extracted variable", *spans
        match node:
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() as op], comparators=[right]):
                sides = f"{self._text(right)} {_SWAPS[type(op)][0]} {self._text(node.left)}"
                yield "equivalent rewrite", (start, end, sides)
            case ast.AugAssign(op=ast.Add(), target=ast.Name(id=name)):
                yield (
                    "equivalent rewrite",
                    (start, end, f"{name} = {name} + ({self._text(node.value)})"),
                )
            case ast.If(test=ast.Name() | ast.Attribute() as test):
                yield "equivalent rewrite", (*self._span(test), f"bool({self._text(test)})")

    def _swapped(self, kind, op, left, right):
        old, new = _SWAPS.get(type(op), ("", ""))
        start, end = self._span(left)[1], self._span(right)[0]
        if old and (at := self._data.find(old.encode(), start, end)) >= 0:
            yield kind, (at, at + len(old), new)

    def _span(self, node):
        starts = self._starts
        end = starts[node.end_lineno - 1] + node.end_col_offset
        return starts[node.lineno - 1] + node.col_offset, end

    def _text(self, node):
        return self._data[slice(*self._span(node))].decode(errors="replace")

    def _place(self, node):
        return indentation(self._data, self._span(node)[0])


def is_valid(data):
    try:
        ast.parse(data)
    except SyntaxError:
        return False
    return True


def _walk(node):
    """The parts of an f-string have no reliable places before Python 3.12."""
    if hasattr(node, "lineno") and not isinstance(node, ast.JoinedStr):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _walk(child)


def _arguments(function):
    return [node for node in ast.walk(function) if isinstance(node, ast.arg)]
