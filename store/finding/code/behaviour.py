"""Whether an edit could change what code does, or only how it reads."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from agent_time_machine.store.finding.code import forms
from agent_time_machine.store.finding.code.forms import EMPTY, Form, kind_of, leaves
from agent_time_machine.store.syntax import nodes
from agent_time_machine.store.syntax.guessing import depth
from agent_time_machine.store.syntax.source import NAME, TEXT, Source
from agent_time_machine.store.text.lines import Hunk

_TOKEN = re.compile(rf"{TEXT.pattern}|\d[\w.]*+|\w++|[=!]==?|[<>+*/%&|^:-]=|&&|\|\||[^\s;]")
_LOGGING = re.compile(
    r"(?:self\.\.|this\.\.)?(?:_*(?:log|logger|logging|LOG|LOGGER|console|slog)\.\.?\w++"
    r"|print|printf|fmt\.\.Print\w*+|e?println|dbg|debug|trace|System\.\w++\.print\w*+)"
)
_CALLS = {"call", "call_expression", "method_invocation", "macro_invocation", "new_expression"}
_ACTS = _CALLS | {"await", "await_expression", "yield", "yield_expression", "named_expression"}
_ACTS |= {"assignment_expression", "update_expression", "invocation_expression"}
_ASSIGNMENTS = {"assignment", "variable_declarator", "init_declarator", "short_var_declaration"}
_ASSIGNMENTS |= {"let_declaration", "const_item", "var_spec", "const_spec"}
_PLAIN_DECORATORS = ("staticmethod", "classmethod", "property")
_RAISING = ("assert", "debug_assert", "raise", "throw", "panic")
_TYPES_ONLY = ("typing", "typing_extensions", "collections.abc")
_NEVER = ("False", "false", "0", "TYPE_CHECKING", "typing..TYPE_CHECKING", "t..TYPE_CHECKING")
_LONGEST_REGION = 400
_FEW_HUNKS = 3


class EditKind(Enum):
    COSMETIC = "it changes only comments, layout or names"
    EQUIVALENT = "it rewrites code in a way that should do the same"
    UNUSED = "it touches only logging, or code that has no effect"
    GUARD = "it adds only a check that raises an error"
    ADDITION = "it adds code"
    CHANGE = "it changes code"


class Region(NamedTuple):
    """Hunks that are judged together, since they lie in one function or statement."""

    hunks: list[Hunk]
    edit_kind: EditKind
    # The tokens that only one side has.
    removed: list[str]
    added: list[str]


def regions(
    old: Source,
    new: Source,
    hunks: Sequence[Hunk],
    is_used: Callable[[str], bool],
    is_renamed: Callable[[str, str], bool] = lambda *_: False,
) -> Iterator[Region]:
    """`hunks` are all of the edit's. `is_used` says whether anything refers to a name, apart from
    its definition, and `is_renamed` whether the whole project has one name in place of another.
    """
    # The diff of a formatted file may pair lines that have nothing to do with each other.
    if len(hunks) > _FEW_HUNKS and NAME.findall(old.text) == NAME.findall(new.text):
        was_all, now_all = (_Side(each, range(len(each.lines))) for each in (old, new))
        if _judged(was_all, now_all, is_used, is_renamed)[0] is EditKind.COSMETIC:
            yield Region([*hunks], EditKind.COSMETIC, [], [])
            return
    groups: list[tuple[int, int, list[Hunk]]] = []
    for hunk in hunks:
        above, below = map(max, _margins(old, *hunk[:2]), _margins(new, *hunk[2:]))
        start, end, members = hunk.new_start - above, hunk.new_end + below, [hunk]
        while groups and start < groups[-1][1]:
            earlier = groups.pop()
            start, end, members = min(start, earlier[0]), max(end, earlier[1]), earlier[2] + members
        groups.append((start, end, members))
    for start, end, members in groups:
        first, last = members[0], members[-1]
        was = range(start + first.old_start - first.new_start, end + last.old_end - last.new_end)
        sides = [
            _Side(source, range(max(lines.start, 0), min(lines.stop, len(source.lines))))
            for source, lines in ((old, was), (new, range(start, end)))
        ]
        yield Region(members, *_judged(sides[0], sides[1], is_used, is_renamed))


def _margins(source: Source, start: int, end: int) -> tuple[int, int]:
    """How many lines above and below these belong to the same functions or statements."""
    filled = [at for at in range(start, end) if source.lines[at].strip()]
    if not filled:
        return 0, 0
    first, last = _unit(source, filled[0]), _unit(source, filled[-1])
    return max(start - first.start, 0), max(last.stop - end, 0)


def _unit(source: Source, line: int) -> range:
    """The outermost function around the line, or else its statement, or its run of imports."""
    found, chain = range(line, line + 1), source.statements(line)
    for node in chain:
        lines = nodes.lines_of(node)
        inner = node.child_by_field_name("definition") or node.child_by_field_name("declaration")
        if (inner or node).type in nodes.TYPES or len(lines) > _LONGEST_REGION:
            if node is chain[0] and node.type.endswith("function_definition"):
                return range(lines.start, line + 1)
            break
        found = lines
    if chain and chain[-1].type.startswith("import"):
        first = last = chain[-1]
        while (other := first.prev_named_sibling) and other.type.startswith(("import", "comment")):
            first = other
        while (other := last.next_named_sibling) and other.type.startswith(("import", "comment")):
            last = other
        return range(first.start_point[0], nodes.lines_of(last).stop)
    return found


class _Side(NamedTuple):
    source: Source
    lines: range

    def tokens(self) -> list[str]:
        """For what has no tree. Indentation counts in settings."""
        found: list[str] = []
        for line in self.source.code[self.lines.start : self.lines.stop]:
            tokens = _TOKEN.findall(line)
            found += [f"\n{depth(line)}"] * bool(tokens and self.source.language == "settings")
            found += [f'"{t[1:-1]}"' if t[0] == "'" and t[1:] else t for t in tokens]
        return found

    def is_broken(self) -> bool:
        tree = self.source.tree
        if tree is None or not tree.root_node.has_error:
            return tree is None and bool(self.source.lines)
        chains = (
            self.source.statements(at)[:1] for at in self.lines[:: max(len(self.lines) - 1, 1)]
        )
        return any(node.has_error for chain in chains for node in chain) or tree.root_node.is_error

    def variables(self) -> set[str]:
        """Those of its functions. A caller may name a parameter, outside JavaScript and Go."""
        source, found, named = self.source, set[str](), set[str]()
        for node in source.nodes_in(self.lines):
            is_named = node.type in nodes.PARAMETERS and source.language in ("python", "java")
            for name in nodes.bound(node):
                owner = source.around(name.start_point[0])
                is_local = owner.kind in ("function", "test") and owner.end <= self.lines.stop
                is_local &= owner.start >= self.lines.start
                (found if is_local and not is_named else named).add(
                    nodes.text_of(name, source.data)
                )
        return found - named - {each.name for each in source.headings_in(self.lines)}


def _judged(
    old: _Side, new: _Side, is_used: Callable[[str], bool], is_renamed: Callable[[str, str], bool]
) -> tuple[EditKind, list[str], list[str]]:
    try:
        if not old.is_broken() and not new.is_broken():
            (was, levels), (now, new_levels) = forms.statements(*old), forms.statements(*new)
            # A method that is no longer indented has left its class.
            stays = levels == new_levels or len(levels) != len(new_levels)
            if stays and (was == now or _is_rename(was, now, old, is_renamed)):
                return EditKind.COSMETIC, [], []
            is_small = len(old.lines) + len(new.lines) <= 6 * _LONGEST_REGION
            kind = _nature(old, new, was, now, is_used) if stays and is_small else EditKind.CHANGE
            return kind, *_difference(leaves(was), leaves(now))
    except RecursionError:
        pass
    before, after = old.tokens(), new.tokens()
    is_same = before == after and (new.source.language != "python" or _depths(old) == _depths(new))
    return EditKind.COSMETIC if is_same else EditKind.CHANGE, *_difference(before, after)


def _depths(side: _Side) -> list[int]:
    return [depth(line) for at in side.lines if (line := side.source.code[at]).strip()]


def _difference(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    before, after = (
        Counter(t.lstrip(".") or t for t in side if t[0] != "\n") for side in (old, new)
    )
    return list(before - after), list(after - before)


def _is_rename(was: Form, now: Form, old: _Side, is_renamed: Callable[[str, str], bool]) -> bool:
    """Whether they differ only in names, each a variable's everywhere or changed project-wide."""
    pairs: set[tuple[str, str]] = set()
    for one, other in zip(forms.walk(was), forms.walk(now), strict=False):
        if isinstance(one, str) and isinstance(other, str):
            pairs.add((one, other))
        elif kind_of(one) != kind_of(other) or len(one) != len(other):
            return False
    changed = [[word.strip('."') for word in pair] for pair in pairs if pair[0] != pair[1]]
    if not all(NAME.fullmatch(word) for pair in changed for word in pair):
        return False
    counts, variables = [Counter(side) for side in zip(*pairs, strict=True)], old.variables()
    return all(
        counts[0][one] == 1 == counts[1][other]
        if one in variables
        else is_renamed(one.strip('."'), other.strip('."'))
        for one, other in pairs
        if one != other
    )


def _nature(
    old: _Side, new: _Side, was: Form, now: Form, is_used: Callable[[str], bool]
) -> EditKind:
    before, after = ({word.lstrip(".") or word for word in leaves(form)} for form in (was, now))
    fresh = after - before

    def same(one: Form, other: Form) -> bool:
        wanted = forms.plain(one, old.source)
        spellings = dict.fromkeys([other, _inlined(other, fresh)])
        return any(forms.plain(each, new.source) == wanted for each in spellings)

    if same(was, now):
        return EditKind.EQUIVALENT
    language = new.source.language

    def is_dropped(each: Form) -> bool:
        """An import of a type that the file no longer speaks of."""
        is_of_types = kind_of(each) == "import" and each[1] in _TYPES_ONLY
        return is_of_types and not re.search(rf"\b{each[3]}\b", new.source.text)

    acting = (
        _acting(_without(was, is_dropped), set(), is_used, language),
        _acting(now, fresh, is_used, language),
    )
    if acting != (was, now) and same(*acting):
        return EditKind.UNUSED
    if not (extra := _extra(*acting)):
        return EditKind.CHANGE
    return EditKind.GUARD if all(map(_only_raises, extra)) else EditKind.ADDITION


def _assignment(statement: Form) -> tuple[str, Form]:
    """The one variable that it sets, and the value."""
    while not isinstance(statement, str):
        match statement:
            case (kind, *head, "=" | ":=", value) if kind in _ASSIGNMENTS:
                names = [
                    each for each in head if isinstance(each, str) and each not in ("let", "mut")
                ]
                return (names[0], value) if names else ("", "")
            case (str(kind), *head, inner) if kind.endswith(
                ("declaration", "expression_statement")
            ):
                statement = "" if kind_of(inner) in map(kind_of, head) else inner
            case _:
                break
    return "", ""


def _acts(form: Form) -> bool:
    return any(kind_of(each) in _ACTS for each in forms.walk(form))


def _inlined(form: Form, fresh: set[str]) -> Form:
    """Inline each new variable, so that `x = f(); return x` matches `return f()`."""

    def rule(block: Form) -> Form:
        for at in reversed(range(1, len(block))) if kind_of(block) == "block" else ():
            name, value = _assignment(block[at])
            if name in fresh:
                rest: Form = ("block", *block[at + 1 :])
                uses = leaves(rest).count(name)
                # A call must not be made more often, nor after the statement that follows.
                if uses and (not _acts(value) or uses == 1 == leaves(rest[1]).count(name)):
                    rest = forms.rewritten(rest, lambda e: value if e == name else e)  # noqa: B023
                    block = (*block[:at], *rest[1:])
        return block

    return forms.rewritten(form, rule) if fresh else form


def _acting(form: Form, fresh: set[str], is_used: Callable[[str], bool], language: str) -> Form:
    """Without the statements that have no effect on what the code returns or raises."""
    busy = forms.rewritten(
        form, lambda each: _without(each, lambda s: _is_idle(s, language, fresh))
    )
    reads = Counter(leaves(busy))

    def pruned(form: Form, in_function: bool) -> Form:
        def is_unused(statement: Form) -> bool:
            name, value = _assignment(statement)
            if in_function and name:
                return reads[name] == 1 and (name in fresh or not _acts(value))
            if kind_of(statement) == "import" and statement[1] in _TYPES_ONLY:
                return statement[3] in fresh
            name = name or _defined(statement)
            # A special method is never called by name.
            return name in fresh and not name.endswith("__") and not is_used(name)

        if isinstance(form, str):
            return form
        in_function |= form[0] in nodes.FUNCTIONS
        form = (form[0], *(pruned(part, in_function) for part in form[1:]))
        return _without(form, lambda each: is_unused(each) or _is_idle(each, language, fresh))

    return pruned(busy, False)


def _without(form: Form, is_dropped: Callable[[Form], bool]) -> Form:
    if kind_of(form) != "block":
        return form
    return ("block", *(each for each in form[1:] if not is_dropped(each)))


def _is_idle(statement: Form, language: str, fresh: set[str]) -> bool:
    match statement:
        case ("expression_statement", (kind, *called, _)) if kind in _CALLS:
            return bool(_LOGGING.fullmatch("".join(leaves(("", *called))).removesuffix("!")))
        case ("expression_statement", str() | ("unary_expression", "void", str())):
            # In other languages, a bare value may be what a block returns.
            return language in ("python", "javascript")
        case ("expression_statement", (_, str(left), "=", right)):
            return left == right
        case ("assert_statement", _, (_, str(left), "==" | "is", right), *_):
            return left == right
        case ("pass_statement", _) | ("assert_statement", _, "True" | "1", *_):
            return True
        case ("delete_statement", _, name):
            return name in fresh
        case ("expression_statement", ("assignment", _, ("annotation", _))):
            return True
        case ("decorated_definition", ("decorator", _, decorator), *_):
            return leaves(decorator)[-1].lstrip(".") == "overload"
        case ("future_import_statement", *_):
            return "annotations" not in leaves(statement)
        case ("if", test, then, otherwise) if otherwise == EMPTY:
            return "".join(leaves(test)) in _NEVER or (then == EMPTY and not _acts(test))
    return False


def _defined(statement: Form) -> str:
    """The name of a function, a type or an import that does nothing by being there."""
    match statement:
        case ("decorated_definition", ("decorator", _, decorator), inner):
            # Any other may register the function.
            return _defined(inner) if decorator in _PLAIN_DECORATORS else ""
        case ("export_statement", _, inner):
            return _defined(inner)
        case ("import", str(module), name, str(alias)):
            # Importing from the project itself may fail, or go in a circle.
            return alias if "." not in module and (not name or module == "collections") else ""
        case (kind, *parts) if kind in nodes.FUNCTIONS or kind in nodes.TYPES:
            words = [each for each in parts if isinstance(each, str) and NAME.search(each)]
            words += [leaves(each)[0] for each in parts if kind_of(each) == "function_declarator"]
            return "".join(words[-1:]).lstrip(".")
    return ""


def _extra(old: Form, new: Form) -> list[Form] | None:
    """The statements that were added, if nothing else changed."""
    if old == new:
        return []
    if not kind_of(old) or kind_of(old) != kind_of(new):
        return None
    found: list[Form] = []
    left = list(old[:0:-1])
    for part in new[1:]:
        if left and (inner := _extra(left[-1], part)) is not None:
            found += inner
            left.pop()
        elif new[0] == "block":
            found.append(part)
        else:
            return None
    return None if left else found


def _only_raises(statement: Form) -> bool:
    match statement:
        case ("if", _, ("block", inner), otherwise):
            return otherwise == EMPTY and _only_raises(inner)
        case ("expression_statement", ("if_expression", _, _, ("block", inner))):
            return _only_raises(inner)
    return "".join(leaves(statement)[:1]) in _RAISING
