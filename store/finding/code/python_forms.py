"""Python, brought to one form where the language has several ways to say the same thing."""

import ast
import warnings
from typing import cast

_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_POSITIVE: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.NotEq: ast.Eq,
    ast.IsNot: ast.Is,
    ast.NotIn: ast.In,
}
_EMPTY = {"list": "[]", "dict": "{}", "tuple": "()"}
_LEAVING = (ast.Return, ast.Raise, ast.Continue, ast.Break)


def equivalent(one: str, other: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            trees = [ast.parse(text) for text in (one, other)]
        return len({ast.dump(_Plain().visit(tree)) for tree in trees}) == 1
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


class _Plain(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        for name in ("body", "orelse"):
            if isinstance(block := getattr(node, name, None), list):
                setattr(node, name, _nested(block))
        return super().generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return self.generic_visit(ast.Assign([node.target], node.value)) if node.value else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        value = ast.BinOp(node.target, node.op, node.value)
        return self.generic_visit(ast.Assign([node.target], value))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(node.id, ast.Load())

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.Attribute(self.visit(node.value), node.attr, ast.Load())

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) > 1:
            return node
        written, sides = type(node.ops[0]), [node.left, *node.comparators]
        op = _POSITIVE.get(written) or _MIRRORED.get(written) or written
        if written in _MIRRORED:
            sides.reverse()
        elif op in (ast.Eq, ast.Is):
            sides.sort(key=ast.dump)
        plain = ast.Compare(sides[0], [op()], sides[1:])
        return ast.UnaryOp(ast.Not(), plain) if written in _POSITIVE else plain

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), ast.Compare() as positive)):
                return positive
            case ast.UnaryOp(ast.Not(), operand):
                node.operand = _truth(operand)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name(name), [], []) if name in _EMPTY:
                return ast.parse(_EMPTY[name], mode="eval").body
            case ast.Call(
                ast.Name("cast") | ast.Attribute(ast.Name("typing" | "t"), "cast"), [_, value], []
            ):
                return cast("ast.AST", self.visit(value))
        return self.generic_visit(node)

    def visit_While(self, node: ast.While) -> ast.AST:
        node.test = _truth(node.test)
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        node.test = _truth(node.test)
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        node.test = _truth(node.test)
        self.generic_visit(node)
        match node.test:
            case ast.UnaryOp(op=ast.Not(), operand=positive):
                return ast.If(positive, node.orelse, node.body)
        return node


def _nested(block: list[ast.stmt]) -> list[ast.stmt]:
    """Rewrite `if a: return 1` and then `return 2` as one `if` with an `else`."""
    for at, each in enumerate(block):
        if isinstance(each, ast.If) and isinstance(each.body[-1], _LEAVING):
            return [*block[:at], ast.If(each.test, each.body, each.orelse + block[at + 1 :])]
    return block


def _truth(test: ast.expr) -> ast.expr:
    """An expression of which only the truth matters."""
    match test:
        case ast.Call(ast.Name("bool"), [inner], []):
            return _truth(inner)
        case ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), inner)):
            return _truth(inner)
        case ast.BoolOp(op, values):
            return ast.BoolOp(op, [*map(_truth, values)])
    return test
