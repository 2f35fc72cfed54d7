"""What a node of a syntax tree defines, binds or imports.

The grammars name their nodes much alike, so one set of tables serves them all.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


_LAMBDAS = _kinds("function_expression arrow_function generator_function func_literal")
FUNCTIONS = _LAMBDAS | _kinds(
    """function_definition function_declaration generator_function_declaration function_item
    method_definition method_declaration constructor_declaration local_function_statement method
    singleton_method macro_definition preproc_function_def function_signature method_signature
    function_signature_item abstract_method_signature method_elem protocol_function_declaration"""
)
_CLOSURES = _kinds("anonymous_function lambda_expression closure_expression")
TYPES = _kinds(
    """class class_definition class_declaration abstract_class_declaration interface_declaration
    enum_declaration record_declaration struct_declaration trait_declaration protocol_declaration
    object_declaration object_definition trait_definition type_alias_declaration type_definition
    type_spec type_alias type_item struct_item enum_item trait_item impl_item mod_item module
    struct_specifier class_specifier enum_specifier"""
)
# With the field that holds what is given a value. With none, that is the first child.
_VALUES = {
    **dict.fromkeys(_kinds("assignment assignment_expression"), "left"),
    **dict.fromkeys(_kinds("val_definition var_definition"), "pattern"),
    **dict.fromkeys(
        _kinds(
            """variable_declarator const_spec var_spec const_item static_item preproc_def
            public_field_definition property_declaration variable_assignment const_element"""
        ),
        "name",
    ),
    "init_declarator": "declarator",
    "field_definition": "property",
}
# What makes a variable, with the field that holds the names. With none, the node itself does.
_BINDERS = {
    **{kind: field for kind, field in _VALUES.items() if kind != "assignment_expression"},
    **dict.fromkeys(
        _kinds("for_statement for_in_statement for_in_clause short_var_declaration range_clause"),
        "left",
    ),
    **dict.fromkeys(_kinds("let_declaration for_expression"), "pattern"),
    **dict.fromkeys(_kinds("named_expression enhanced_for_statement"), "name"),
    **dict.fromkeys(_kinds("catch_clause arrow_function"), "parameter"),
    "declaration": "declarator",
    "as_pattern_target": "",
}
PARAMETERS = _kinds(
    """parameters formal_parameters parameter_list lambda_parameters closure_parameters
    method_parameters function_value_parameters"""
)
_NOT_BOUND = ("type", "value", "right", "default_value", "key", "parameters", "size")
MEMBERS = _kinds("attribute member_expression selector_expression field_expression field_access")
_ELEMENTS = _kinds("subscript subscript_expression index_expression")
NAMES = _kinds(
    """identifier simple_identifier type_identifier field_identifier property_identifier name word
    private_property_identifier package_identifier namespace_identifier constant variable_name
    shorthand_property_identifier shorthand_property_identifier_pattern"""
)
STRINGS = _kinds(
    """string template_string string_literal interpreted_string_literal raw_string_literal
    line_string_literal encapsed_string"""
)
# Their children are statements, or the members of a type.
BLOCKS = _kinds(
    """module program source_file translation_unit compilation_unit block statement_block
    compound_statement statement_list statements body_statement class_body declaration_list
    field_declaration_list template_body constructor_body interface_body"""
)
_WRAPPERS = _kinds(
    """decorated_definition export_statement expression_statement lexical_declaration declaration
    variable_declaration field_declaration type_declaration template_declaration"""
)
_TEST_CALL = re.compile(rb"(?:\w++\.)?(?:it|test|describe|suite|context)(?:\.\w++)?[( ]\s*+[\"'`]")
_CALLS = _kinds("call_expression call")
_DEFINING = FUNCTIONS | TYPES | _VALUES.keys() | _CALLS | {"pair"}
# They hold no definition, and are most of a file.
_PLAIN = STRINGS | _kinds("comment import_statement import_from_statement argument_list dictionary")
# Nor does a part of a function with none of these.
_SIGN = re.compile(rb"def |class |fun|fn |=>|\{|do\b")


class Heading(NamedTuple):
    # Empty for what a module exports as a whole.
    name: str
    # "type", "function", "test" or "value".
    kind: str
    # Indexes of lines: the one with the name, the first decorator's, and one past the last.
    line: int
    start: int
    end: int


class Import(NamedTuple):
    """`from a.b import c as d` is ("a.b", "c", "d"). `name` is empty for a whole module."""

    module: str
    name: str = ""
    alias: str = ""


def text_of(node: Node | None, data: bytes) -> str:
    return data[node.start_byte : node.end_byte].decode(errors="surrogateescape") if node else ""


def lines_of(node: Node) -> range:
    row, column = node.end_point
    return range(node.start_point[0], row + (column > 0))


def children_on(node: Node, lines: range) -> list[Node]:
    """Its named children that have a part of these lines."""
    children = node.named_children
    if len(children) < 3 or (node.start_point[0] >= lines.start and node.end_point[0] < lines.stop):
        return children
    first = bisect_left(children, lines.start, key=lambda child: child.end_point[0])
    last = bisect_left(children, lines.stop, first, key=lambda child: child.start_point[0])
    return children[first:last]


def headings(root: Node, data: bytes, lines: range) -> Iterator[Heading]:
    """Outer ones first. Within a function or a value, a variable is no definition."""
    waiting = [(child, False) for child in reversed(children_on(root, lines))]
    while waiting:
        node, is_inside = waiting.pop()
        kind = node.type
        if kind in _PLAIN or (is_inside and not _SIGN.search(data, *node.byte_range)):
            continue
        if kind in _DEFINING and (found := _defined(node, data)):
            name, what, inner = found
            if what != "value" or not is_inside:
                if (line := _line_of_name(node)) in lines:
                    yield Heading(name, what, line, *_extent(node))
                node, is_inside = inner, is_inside or what != "type"
        waiting += [(child, is_inside) for child in reversed(children_on(node, lines))]


def functions(root: Node, data: bytes) -> Iterator[range]:
    """The lines of each function, with a name or without, and an outer one first."""
    waiting = [root]
    for node in waiting:
        if node.type in FUNCTIONS or node.type in _CLOSURES:
            yield range(_line_of_name(node), lines_of(node).stop)
        waiting += [each for each in node.named_children if _SIGN.search(data, *each.byte_range)]


def _line_of_name(node: Node) -> int:
    """In Java, a method begins with its annotations."""
    field = node.child_by_field_name
    return (field("name") or field("declarator") or node).start_point[0]


def _defined(node: Node, data: bytes) -> tuple[str, str, Node] | None:
    """The name, the kind, and the node within which to look on."""
    kind, field = node.type, node.child_by_field_name
    if kind in _CALLS:
        arguments = field("arguments")
        if not arguments or not _TEST_CALL.match(data, node.start_byte):
            return None
        given = arguments.named_children
        is_test = given and given[0].type in STRINGS and (given[1:] or field("block"))
        return (text_of(given[0], data)[1:-1], "test", node) if is_test else None
    if kind in _VALUES or kind == "pair":
        value = field("value") or field("right")
        name = _name(field(_VALUES.get(kind, "key")) or _first_name(node), data)
        what = "value"
        if value and (value.type in _LAMBDAS or value.type == "class"):
            what, node = "type" if value.type == "class" else "function", value
        elif kind == "pair":
            return None
        return ("" if name == "exports" else name, what, node) if name else None
    if kind.endswith(("_specifier", "mod_item")) and not field("body"):
        return None
    what = "type" if kind in TYPES else "function"
    named = field("name") or field("declarator") or (field("type") if kind == "impl_item" else None)
    if name := _name(named, data):
        return name, what, node
    return ("", what, node) if node.parent and node.parent.type == "export_statement" else None


def _first_name(node: Node) -> Node | None:
    return next(
        (c for c in node.named_children if c.type in ("name", "variable_declaration")), None
    )


def _name(node: Node | None, data: bytes) -> str:
    """The `c` of `a.b.c`, `A::c`, `*c(int)` or `c<T>`."""
    while node and node.type not in NAMES and node.type not in STRINGS:
        fields = ("declarator", "property", "name", "type", "bound_identifier")
        inner = next(filter(None, map(node.child_by_field_name, fields)), None)
        node = node.named_child(0) if node.type == "variable_declaration" else inner
    return text_of(node, data).strip("\"'$#")


def _extent(node: Node) -> tuple[int, int]:
    """With its decorators, and the `export const` before it."""
    while (outer := node.parent) and outer.type in _WRAPPERS:
        if len(outer.named_children) > 1 and outer.named_children[-2].type == node.type:
            break
        if outer.named_children[-1] != node:
            break
        node = outer
    first = node
    while (above := first.prev_named_sibling) and above.type in ("decorator", "attribute_item"):
        first = above
    return first.start_point[0], lines_of(node).stop


def bound(node: Node) -> Iterator[Node]:
    """The names to which this node itself gives a value, as variables or parameters."""
    kind = node.type
    if kind in PARAMETERS or kind in _BINDERS:
        field = _BINDERS.get(kind)
        waiting = node.children_by_field_name(field) if field else [node]
        while waiting:
            each = waiting.pop()
            if each.type in NAMES:
                yield each
            elif each.type not in MEMBERS and each.type not in _ELEMENTS:
                waiting += [
                    child
                    for at, child in enumerate(each.named_children)
                    if each.field_name_for_named_child(at) not in _NOT_BOUND
                ]


IMPORT_WORDS = re.compile(rb"import|require|mock|export|include|mod\b|use\b")


def imports(node: Node, data: bytes) -> Iterator[Import]:
    """What is brought in by the node that one of `IMPORT_WORDS` begins."""
    is_called = node.type in MEMBERS or (node.type == "import" and node.child_count < 2)
    if is_called:  # `jest.mock("a")`, `import("a")`
        node = node.parent or node
    kind, field = node.type, node.child_by_field_name
    if kind == "call_expression":
        arguments, outer = field("arguments"), node.parent
        first = arguments.named_children[:1] if arguments else []
        called = _name(field("function"), data) or text_of(field("function"), data)
        if first and first[0].type in STRINGS and called in ("require", "import", "mock"):
            is_kept = outer and outer.type == "variable_declarator"
            target = outer.child_by_field_name("name") if outer and is_kept else None
            yield from _parts(text_of(first[0], data)[1:-1], target, data)
    elif kind in ("import_statement", "export_statement") and field("source"):
        yield from _parts(text_of(field("source"), data)[1:-1], node.named_child(0), data)
    elif kind in ("import_statement", "import_from_statement"):
        package = text_of(field("module_name"), data)
        for each in node.children_by_field_name("name"):
            name = text_of(each.child_by_field_name("name") or each, data)
            alias = text_of(each.child_by_field_name("alias"), data) or name.partition(".")[0]
            yield Import(package, name, alias) if package else Import(name, "", alias)
        if package and not field("name"):
            yield Import(package)
    elif kind == "mod_item" and not field("body"):
        yield Import(text_of(field("name"), data))
    elif kind in ("import", "import_declaration", "use_declaration", "preproc_include"):
        waiting = [node]
        for each in waiting:
            path, other = each.child_by_field_name("path"), each.child_by_field_name("alias")
            if path and path.type in STRINGS:
                module, own = text_of(path, data)[1:-1], each.child_by_field_name("name")
                is_go = each.type == "import_spec"
                yield Import(module, "", (text_of(own, data) or module.rpartition("/")[2]) * is_go)
            elif other:
                yield Import("", _name(path, data), text_of(other, data))
            elif each.type in ("scoped_identifier", "identifier"):
                yield Import("", _name(each, data), _name(each, data))
            else:
                waiting += [child for child in each.named_children if child != path]


def _parts(module: str, clause: Node | None, data: bytes) -> Iterator[Import]:
    """Of JavaScript's `a`, `* as a`, `{a, b as c}` or `{a, b: c}`."""
    yield Import(module)
    waiting = [clause] if clause else []
    for each in waiting:
        field = each.child_by_field_name
        if each.type == "identifier":
            yield Import(module, "", text_of(each, data))
        elif name := each if each.type in NAMES else field("name") or field("key"):
            alias = field("alias") or field("value") or name
            yield Import(module, text_of(name, data), text_of(alias, data))
        else:
            waiting += each.named_children
