"""Code as nested tuples that hold nothing of its layout, and one spelling for equal meanings.

`if (a.b) return 'x';` is `("if", ("member_expression", "a", ".", ".b"), ("block", ...), ...)`.
A leaf is a token. The name of a member, a key or a keyword argument begins with a dot, so that
it is never taken for a variable.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from agent_time_machine.store.syntax import nodes
from agent_time_machine.store.syntax.nodes import lines_of, text_of
from agent_time_machine.store.syntax.source import Source, acting_part, is_docstring

if TYPE_CHECKING:
    from tree_sitter import Node

Form: TypeAlias = "str | tuple[Form, ...]"
EMPTY: Form = ("block",)

# The tree's shape says what they said.
_PUNCTUATION = {",", ";", "(", ")", "{", "}", "line_continuation", "empty_statement", "\n"}
# In `x[1,]` and `for (;a;)`, they say more.
_PUNCTUATED = {"subscript", "for_statement", "for_clause", "token_tree", "ERROR"}
_GROUPS = {"parenthesized_expression", "parenthesized_type", "condition_clause"}
_TUPLES = {"expression_list", "pattern_list", "tuple_pattern"}
_KEYED = {"keyword_argument", "pair", "pair_pattern"}
_ESCAPE = re.compile(r"""\\(?:[\n\\'"abfnrtvxNuU0-7]|(.))""")
_QUOTES = re.compile(r"""\\(['"\\])""")
_PERCENT, _BRACES = re.compile(r"%()([sr])"), re.compile(r"\{(\d?)(?:!(r))?\}")
_LOGICAL = ("&&", "||", "and", "or")
_MUTABLE = ("var", "let")
_MIRRORED = {">": "<", ">=": "<="}
_POSITIVE = {"!=": "==", "!==": "===", "is not": "is", "not in": "in"}
_COMPARISONS = ("comparison_operator", "binary_expression")
_EMPTIES = {"list": ("list", "[", "]"), "dict": ("dictionary",), "tuple": ("tuple",)}
_LEAVING = (["return"], ["raise"], ["throw"], ["continue"], ["break"])


def statements(source: Source, lines: range) -> tuple[Form, list[int]]:
    """A block of all that lies within the lines, and how deep in the tree each part of it is."""
    found: list[tuple[Form, int]] = []
    reader = _Reader(source)

    def collect(outer: Node, level: int) -> None:
        for node in outer.children:
            if node.start_point[0] >= lines.stop:
                break
            if node.end_point[0] < lines.start:
                continue
            own = lines_of(node)
            is_within = own.start >= lines.start and own.stop <= lines.stop
            if is_within and node.type not in nodes.BLOCKS:
                found.extend((form, level) for form in reader.forms(node))
            elif node.child_count and node.type != "string_content":
                collect(node, level + 1)
            else:  # A part of a long string or comment.
                shared = range(max(own.start, lines.start), min(own.stop, lines.stop))
                found.extend((f'"{source.code[at]}"', level) for at in shared if source.code[at])

    if source.tree and lines:
        collect(source.tree.root_node, 0)
    return ("block", *(form for form, _ in found)), [level for _, level in found]


class _Reader:
    def __init__(self, source: Source) -> None:
        self._data, self._language = source.data, source.language

    def forms(self, node: Node) -> list[Form]:
        """None for what is only layout, and one for each name of a Python import."""
        kind, python = node.type, self._language == "python"
        if kind in _PUNCTUATION:
            return []
        if kind.endswith("comment") or (python and kind == "string" and is_docstring(node)):
            return [*re.findall(r"\w++|\S", acting_part(text_of(node, self._data)))]
        if kind in nodes.STRINGS or kind == "concatenated_string":
            return [self._string(node)]
        if not node.child_count or kind in _POSITIVE:
            return [EMPTY if kind == "block" else self._leaf(node, kind)]
        if python and kind in ("import_statement", "import_from_statement"):
            return [("import", *each) for each in nodes.imports(node, self._data)]
        if python and kind == "argument_list" and self._goes_without_saying(node):
            return [(kind,)] if node.parent and node.parent.type == "call" else []
        if kind in ("if_statement", "elif_clause") and (choice := self._choice(node)):
            return [choice]
        keeps = kind in _PUNCTUATED
        parts: list[Form] = []
        for child in node.children:
            parts += self.forms(child) or [child.type] * (keeps and child.type in _PUNCTUATION)
        if python and kind in ("block", "module") and _is_misindented(node):
            parts.append("misindented")
        return self._shaped(node, kind, parts)

    def _shaped(self, node: Node, kind: str, parts: list[Form]) -> list[Form]:
        is_lone = kind in _GROUPS or (kind == "expression_list" and self._language == "go")
        if (is_lone and len(parts) == 1) or (not parts and kind == "expression_statement"):
            return parts
        if kind in nodes.BLOCKS:
            return parts if kind == "statement_list" else [("block", *parts)]
        if len(parts) == 3 and parts[1] in _LOGICAL:
            return [_chained(kind, *parts)]
        if kind == "arrow_function" and node.child_by_field_name("parameter"):
            parts[-3] = ("formal_parameters", parts[-3])
        elif kind == "required_parameter" and len(parts) == 1:
            return parts
        elif kind == "attribute" and isinstance(parts[-1], str):
            parts[-1] = f".{parts[-1]}"
        elif kind in _KEYED and isinstance(key := parts[0], str):
            if kind == "keyword_argument" or self._language == "javascript":
                parts[0] = "." + key.strip('."')
        elif self._language == "python" and (hint := _hint(node, parts)):
            parts[hint - 1 : hint + 1] = [("annotation", parts[hint])]
        return [("tuple" if kind in _TUPLES else kind, *parts)]

    def _goes_without_saying(self, arguments: Node) -> bool:
        """Those of `class A(object)`, and of `super(A, self)` within A."""
        given = text_of(arguments, self._data)
        if not given.endswith(("()", "(object)", ", self)", ", cls)")):
            return False
        before, owner = arguments.prev_sibling, _enclosing(arguments, "class_definition")
        if owner == arguments.parent:
            return given in ("()", "(object)")
        name = text_of(owner and owner.child_by_field_name("name"), self._data)
        return text_of(before, self._data) == "super" and given.startswith(f"({name}, ")

    def _leaf(self, node: Node, kind: str) -> Form:
        if not node.is_named:
            return kind
        text = text_of(node, self._data)
        if kind.startswith("shorthand_property"):
            return ("pair_pattern" if kind.endswith("pattern") else "pair", f".{text}", ":", text)
        if kind in ("property_identifier", "field_identifier"):
            return f".{text}"
        if kind == "jsx_text":
            return " ".join(text.split()) or " "
        return text.lower() if text[:1].isdigit() else text

    def _string(self, node: Node) -> Form:
        """Whichever its quotes, and however it is split over lines."""
        if self._language not in ("python", "javascript"):
            return text_of(node, self._data)
        parts: list[Form] = []
        text = prefix = ""
        for piece in node.named_children if node.type == "concatenated_string" else [node]:
            is_raw = False
            for child in piece.named_children:
                own = text_of(child, self._data)
                if child.type == "string_start":
                    is_raw, prefix = "r" in own.lower(), "b" * ("b" in own.lower())
                elif child.type in ("interpolation", "template_substitution"):
                    parts, text = [*parts, f'"{text}"', *self.forms(child)], ""
                elif child.type != "string_end":
                    own = own.replace("\\", "\\\\") if is_raw else self._escaped(own)
                    text += _QUOTES.sub(lambda found: found[found[1] != "\\"], own)
        return ("string", prefix, *parts, f'"{text}"') if parts or prefix else f'"{text}"'

    def _escaped(self, text: str) -> str:
        r"""Python keeps a backslash that escapes nothing, so "\d" is "\\d"."""
        if self._language != "python":
            return text
        return _ESCAPE.sub(lambda found: "\\" * bool(found[1]) + found[0], text)

    def _choice(self, node: Node) -> Form | None:
        """`("if", test, block, block)`, with an `elif` as an `if` in the second block."""
        field = node.child_by_field_name
        test, then = field("condition"), field("consequence")
        if not test or not then or field("initializer") or node.has_error:
            return None
        otherwise = EMPTY
        for other in reversed(node.children_by_field_name("alternative")):
            if other.type == "elif_clause" and (choice := self._choice(other)):
                otherwise = ("block", (*choice[:3], otherwise))
            elif other.type == "else_clause":
                otherwise = self._block([c for c in other.named_children if not c.is_extra])
            elif other.is_named:
                otherwise = self._block([other])
        return ("if", *self.forms(test)[:1], self._block([then]), otherwise)

    def _block(self, body: list[Node]) -> Form:
        inner = [form for node in body for form in self.forms(node)]
        return inner[0] if [*map(kind_of, inner)] == ["block"] else ("block", *inner)


def _chained(kind: str, left: Form, sign: Form, right: Form) -> Form:
    """`a && (b && c)` as `a && b && c`, which is what a formatter makes of it."""
    if kind_of(right) == kind and len(right) == 4 and right[2] == sign:
        return (kind, _chained(kind, left, sign, right[1]), sign, right[3])
    return (kind, left, sign, right)


def _hint(node: Node, parts: list[Form]) -> int:
    """Where a type stands that does nothing. That of a field may decide how its class is made."""
    at = next((at for at, part in enumerate(parts) if kind_of(part) == "type"), 0)
    if at and node.type == "assignment":
        outer = _enclosing(node, "class_definition", "function_definition")
        if outer and outer.type == "class_definition":
            is_decorated = outer.parent and outer.parent.type == "decorated_definition"
            return 0 if is_decorated or outer.child_by_field_name("superclasses") else at
        return at
    return at if node.type.startswith(("typed_", "function_")) else 0


def _enclosing(node: Node, *kinds: str) -> Node | None:
    outer = node.parent
    while outer and outer.type not in kinds:
        outer = outer.parent
    return outer


def _is_misindented(block: Node) -> bool:
    """The grammar lets an unexpected indent pass, and Python does not."""
    starts = {
        n.start_point[0]: n.start_point[1] for n in block.named_children[::-1] if not n.is_extra
    }
    return len(set(starts.values())) > 1


def kind_of(form: Form) -> Form:
    return "" if isinstance(form, str) else form[0]


def walk(form: Form) -> Iterator[Form]:
    waiting = [form]
    while waiting:
        yield (each := waiting.pop())
        if not isinstance(each, str):
            waiting += each[:0:-1]


def leaves(form: Form) -> list[str]:
    found: list[str] = []
    for each in walk(form):
        if isinstance(each, str):
            found += [each] * bool(each)
        elif each[0] == "if":
            found.append("if")
    return found


def rewritten(form: Form, rule: Callable[[Form], Form]) -> Form:
    """From the leaves up."""
    if isinstance(form, str):
        return rule(form)
    return rule((form[0], *[rewritten(part, rule) for part in form[1:]]))


def plain(form: Form, source: Source) -> Form:
    """One spelling, where a language has several for the same thing."""

    def rule(form: Form) -> Form:
        if isinstance(form, str):
            return form
        match form:
            case ("block" | "import_spec_list" as kind, *inner):
                runs = itertools.groupby(inner, lambda each: str(kind_of(each))[:6] == "import")
                ordered = (sorted(run, key=str) if is_import else run for is_import, run in runs)
                return (kind, *_nested([*itertools.chain.from_iterable(ordered)]))
            case ("if", test, then, otherwise):
                return ("if", _truth(test), then, otherwise)
            case ("while_statement", "while", test, *rest):
                return ("while_statement", "while", _truth(test), *rest)
            case ("conditional_expression", then, "if", test, *rest):
                return ("conditional_expression", then, "if", _truth(test), *rest)
            case ("not_operator" | "unary_expression", "not" | "!", inner):
                return _negated(inner)
            case (kind, left, str(sign), right) if kind in _COMPARISONS:
                if sign in _MIRRORED:
                    return (kind, right, _MIRRORED[sign], left)
                positive = _POSITIVE.get(sign, sign)
                if positive in ("==", "===", "is"):
                    left, right = sorted([left, right], key=str)
                same = (kind, left, positive, right)
                return same if sign == positive else ("not", same)
            case ("augmented_assignment", left, str(sign), right):
                return ("assignment", left, "=", ("binary_operator", left, sign[:-1], right))
            case ("call", str(name), ("argument_list",)) if name in _EMPTIES:
                return _EMPTIES[name]
            case ("call", called, ("argument_list", _, value)) if _is_cast(called, source):
                return value
            case ("call", "set", ("argument_list", ("list", "[", *items, "]"))) if items:
                return ("set", *items)
            case ("call", "set", ("generator_expression", *clauses)):
                return ("set_comprehension", *clauses)
            case ("binary_operator", str(text), "%", values) if text[0] == '"':
                given = values[1:] if kind_of(values) == "tuple" else [values]
                return _filled(text, _PERCENT, given) or form
            case ("call", ("attribute", str(text), ".", ".format"), ("argument_list", *values)):
                return _filled(text, _BRACES, values) or form
            case ("variable_declaration" | "lexical_declaration", word, *names) if word in _MUTABLE:
                return ("lexical_declaration", "let", *names)
            case ("lexical_declaration", "const", *names) if not _is_reassigned(names, source):
                return ("lexical_declaration", "let", *names)
            case ("typed_parameter", name, ("annotation", _)):
                return name
            case ("typed_default_parameter", name, ("annotation", _), *rest):
                return ("default_parameter", name, *rest)
        return tuple(part for part in form if kind_of(part) != "annotation")

    return rewritten(form, rule)


def _filled(text: str, field: re.Pattern[str], values: Sequence[Form]) -> Form | None:
    """`"%s!" % a` or `"{}!".format(a)`, as the f-string that says the same."""
    pieces = field.split(text[1:-1])
    places, marks = pieces[1::3], pieces[2::3]
    order = [int(place or at) for at, place in enumerate(places)]
    if text[0] != '"' or not order or set(order) != set(range(len(values))):
        return None
    parts: list[Form] = [f'"{pieces[0]}"']
    for at, mark, piece in zip(order, marks, pieces[3::3], strict=True):
        parts += [("interpolation", values[at], *["!r"] * (mark == "r")), f'"{piece}"']
    return ("string", "", *parts)


def _is_reassigned(declarators: list[Form], source: Source) -> bool:
    """Anywhere in the file, since then it may not be a constant."""
    names = "|".join(re.escape(name) for each in declarators for name in leaves(each)[:1])
    return bool(re.search(rf"(?m)^\s*+(?:{names}) *+(?:[-+*/]?=(?!=)|\+\+|--)", source.text))


def _is_cast(called: Form, source: Source) -> bool:
    """Only typing's `cast` gives back its second argument. SQLAlchemy's and ctypes' do not."""
    match called:
        case ("attribute", str(alias), ".", ".cast"):
            name = ""
        case str(alias):
            name = "cast"
        case _:
            return False
    meant = {each[:2] for each in source.imports if each.alias == alias}
    is_typings = bool(meant) and meant <= {("typing", name), ("typing_extensions", name)}
    return is_typings and all(each.name != alias for each in source.headings)


def _nested(block: list[Form]) -> list[Form]:
    """`if a: return 1` and then `return 2` are one `if` with an `else`, whose test has no `not`."""
    done: list[Form] = []
    for each in reversed(block):
        match each:
            case ("if", test, tuple(then), tuple(otherwise)):
                if _leaves_block(then):
                    otherwise, done = (*otherwise, *done), []
                elif _leaves_block(otherwise):
                    then, done = (*then, *done), []
                is_negated = kind_of(test) == "not"
                each = (
                    ("if", test[1], otherwise, then)
                    if is_negated
                    else ("if", test, then, otherwise)
                )
        done.insert(0, each)
    return done


def _leaves_block(block: tuple[Form, ...]) -> bool:
    return len(block) > 1 and kind_of(block[-1]) != "if" and leaves(block[-1])[:1] in _LEAVING


def _negated(inner: Form) -> Form:
    is_double = kind_of(inner) == "not" and kind_of(inner[1]) == "comparison_operator"
    return inner[1] if is_double else ("not", _truth(inner))


def _truth(test: Form) -> Form:
    """An expression of which only the truth matters."""
    match test:
        case ("call", "bool", ("argument_list", inner)) | ("not", ("not", inner)):
            return _truth(inner)
        case (kind, left, "and" | "or" | "&&" | "||" as sign, right):
            return (kind, _truth(left), sign, _truth(right))
    return test
