"""Python, brought to one form where the language has several ways to say the same thing."""

from __future__ import annotations

import ast
import warnings

_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_POSITIVE: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.NotEq: ast.Eq,
    ast.IsNot: ast.Is,
    ast.NotIn: ast.In,
}


def equivalent(one: str, other: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            trees = [ast.parse(text) for text in (one, other)]
        return len({ast.dump(_Plain().visit(tree)) for tree in trees}) == 1
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


class _Plain(ast.NodeTransformer):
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
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        match node.test:
            case ast.UnaryOp(op=ast.Not(), operand=positive):
                return ast.If(positive, node.orelse, node.body)
        return node
