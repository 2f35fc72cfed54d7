"""Whether an edit could change what code does, or only how it reads."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from agent_time_machine.store.finding.code import python_forms
from agent_time_machine.store.syntax.source import DEEP, NAME, Source, depth
from agent_time_machine.store.text.lines import Hunk

_TOKEN = re.compile(
    r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|\d[\w.]*+|\w++"""
    r"""|\.\.\.|[=!]==?|[<>+*/%&|^:-]=|=>|->|&&|\|\||\S"""
)
_LOGGING = re.compile(
    r"pass$|(?:self \. |this \. )?(?:_*(?:log|logger|logging|LOG|LOGGER|console|slog) \. \w++"
    r"|print|printf|fmt \. Print\w*+|(?:e?println|dbg|debug|trace) !"
    r"|System \. \w++ \. print\w*+) \("
)
_VALUE = r"""(?:\w++|"[^"]*+"|\.\.\.)"""
_NO_EFFECT = re.compile(
    rf"(?!(?:return|raise|break|continue|yield|throw|else|do|try|fallthrough)\b)(?:void )?{_VALUE}"
    r"|(\w++) = \1|assert (?:True|1|(\w++) (?:==|is) \2)(?: , .*)?"
    r"|if (?:\( )?(?:False|false|0) [):{].*"
)
_CALL = re.compile(r"[\w)\]] \(|\b(?:await|yield|new)\b|:=")
_PLAIN_DECORATORS = ("staticmethod", "classmethod", "property")
_GUARD = re.compile(r"(?:if|assert|debug_assert)\b")
_LEAVES = re.compile(r"(?:^|[):{] )(?:assert|debug_assert|raise|throw|panic)\b|^}$")
_DECLARING = ("const", "let", "var", "mut", "auto", "final", "int", "val", "export")
_EQUALITY = ("==", "!=", "===", "!==")
_LOOSER = {*_EQUALITY, "&&", "||", "?", ":", ",", "=", "{", "}", "=>", "and", "or", "not"}
_LOOSER |= {"if", "elif", "else", "while", "assert", "return"}
_JOINING = ("+", "&&", "||", "?", ".", "=")
_LONGEST_REGION = 400


class EditKind(Enum):
    COSMETIC = "it changes only comments or layout"
    EQUIVALENT = "it rewrites code in a way that should do the same"
    UNUSED = "it touches only logging, or code that has no effect"
    GUARD = "it adds only a check that raises an error"
    ADDITION = "it adds code"
    CHANGE = "it changes code"


class Region(NamedTuple):
    """Hunks that are judged together, since they lie in one function."""

    hunks: list[Hunk]
    edit_kind: EditKind
    # The tokens that only one side has.
    removed: list[str]
    added: list[str]


class _Statement(NamedTuple):
    depth: int
    tokens: list[str]


def regions(
    old: Source, new: Source, hunks: Sequence[Hunk], is_used: Callable[[str], bool]
) -> Iterator[Region]:
    """`is_used` says whether anything refers to a name, apart from its definition."""
    groups: list[tuple[int, int, list[Hunk]]] = []
    for hunk in hunks:
        was, now = old.code[hunk.old_start : hunk.old_end], new.code[hunk.new_start : hunk.new_end]
        start, end = _enclosing(new, hunk, [*now, *was])
        members = [hunk]
        while groups and start < groups[-1][1]:
            earlier = groups.pop()
            start, end, members = min(start, earlier[0]), max(end, earlier[1]), earlier[2] + members
        groups.append((start, end, members))
    for start, end, members in groups:
        first, last = members[0], members[-1]
        was = old.code[
            start + first.old_start - first.new_start : end + last.old_end - last.new_end
        ]
        yield _judged(new, was, new.code[start:end], members, is_used)


def _enclosing(source: Source, hunk: Hunk, changed: list[str]) -> tuple[int, int]:
    """The lines of the outermost function around a hunk, unless that is very long."""
    start, end = hunk.new_start, hunk.new_end
    level = min((depth(line) for line in changed if line.strip()), default=0)
    if source.is_code and start < len(source.code) and source.heading(start):
        end = max(end, min(source.block(start)[1], start + _LONGEST_REGION))
    for at in range(start - 1, max(start - _LONGEST_REGION, -1), -1) if source.is_code else ():
        if level == 0:
            break
        line = source.code[at]
        if line.strip() and depth(line) < level and line.lstrip()[0] not in ")]{":
            level = depth(line)
            heading = source.heading(at)
            if heading and heading[1] != "type":
                start, end = at, max(end, min(source.block(at)[1], end + _LONGEST_REGION))
    return start, end


def _judged(
    source: Source,
    was: list[str],
    now: list[str],
    hunks: list[Hunk],
    is_used: Callable[[str], bool],
) -> Region:
    if was == now:
        return Region(hunks, EditKind.COSMETIC, [], [])
    python = source.language == "python"
    old, new = _statements(was, python), _statements(now, python)
    before, after = (Counter(t for each in side for t in each.tokens) for side in (old, new))
    removed, added = list(before - after), list(after - before)
    # A part of a list or of a long string cannot be read as statements.
    whole = not python or not any(
        line.rstrip().endswith(",") or line.startswith(DEEP) for line in [*was[-1:], *now[-1:]]
    )
    indented = python or source.language == "settings"
    if _flat(old, indented) == _flat(new, indented):
        edit_kind = EditKind.COSMETIC
    elif not source.is_code or not whole or len(was) + len(now) > 6 * _LONGEST_REGION:
        edit_kind = EditKind.CHANGE
    else:
        fresh = {token for token in added if token not in before and NAME.fullmatch(token)}
        edit_kind = _nature(source, old, new, fresh, is_used)
    return Region(hunks, edit_kind, removed, added)


def _nature(
    source: Source,
    old: list[_Statement],
    new: list[_Statement],
    fresh: set[str],
    is_used: Callable[[str], bool],
) -> EditKind:
    python = source.language == "python"

    def same(one: list[_Statement], other: list[_Statement]) -> bool:
        flat = _flat(one, python), _flat(other, python)
        if _is_rename(*flat) or _commuted(flat[0]) == _commuted(flat[1]):
            return True
        return python and python_forms.equivalent(_spelt(one), _spelt(other))

    if same(old, new) or same(old, _inlined(new, fresh)):
        return EditKind.EQUIVALENT
    old, new = _acting(source, old, set(), is_used), _acting(source, new, fresh, is_used)
    if same(old, new) or same(old, _inlined(new, fresh)):
        return EditKind.UNUSED
    left, extra = [each.tokens for each in reversed(old)], []
    for statement in new:
        if left and left[-1] == statement.tokens:
            left.pop()
        else:
            extra.append(" ".join(statement.tokens))
    if left or not extra:
        return EditKind.CHANGE
    leaves = [bool(_LEAVES.search(text)) for text in extra]
    heads = [bool(_GUARD.match(text)) and text.endswith((":", "{")) for text in extra]
    raises = any(leaving and text != "}" for leaving, text in zip(leaves, extra, strict=True))
    return EditKind.GUARD if raises and all(map(max, leaves, heads)) else EditKind.ADDITION


def _statements(lines: list[str], python: bool) -> list[_Statement]:
    statements: list[_Statement] = []
    unclosed = 0
    for line in lines:
        tokens = [_plain(token) for token in _TOKEN.findall(line) if token != ";"]
        if not tokens:
            continue
        joined = statements and not python and _carries_on(statements[-1].tokens[-1], tokens[0])
        if unclosed > 0 or joined or (statements and line.startswith(DEEP)):
            statements[-1].tokens.extend(tokens)
        else:
            statements.append(_Statement(depth(line), tokens))
        unclosed = max(unclosed, 0) + sum(map(tokens.count, "([{")) - sum(map(tokens.count, ")]}"))
        if not python and tokens[-1] == "{" and tokens[-2:-1] not in (["="], ["return"]):
            unclosed = 0
    return statements


def _carries_on(last: str, following: str) -> bool:
    return last in _JOINING or following in _JOINING


def _plain(token: str) -> str:
    return f'"{token[1:-1]}"' if token[0] == "'" and len(token) > 1 and '"' not in token else token


def _flat(statements: list[_Statement], indented: bool) -> list[str]:
    flat: list[str] = []
    for statement in statements:
        flat += [f"\n{statement.depth}"] * indented + statement.tokens
    return flat


def _spelt(statements: list[_Statement]) -> str:
    least = min((each.depth for each in statements), default=0)
    lines = (" " * (each.depth - least) + " ".join(each.tokens) for each in statements)
    return re.sub(
        r"(?<!\w)([rbfRBF]{1,2}) (?=[\"'])|([*/<>]) (?=\2|[*/]=)", r"\1\2", "\n".join(lines)
    )


def _commuted(tokens: list[str]) -> list[str]:
    """Put the two sides of each equality in one order, so that `b == a` matches `a == b`."""
    tokens = list(tokens)

    def edge(at: int, step: int) -> int:
        unclosed = 0
        while 0 <= at + step < len(tokens):
            token = tokens[at + step]
            unclosed += step * ((token in ("(", "[")) - (token in (")", "]")))
            if unclosed < 0 or (not unclosed and (token in _LOOSER or token[0] == "\n")):
                break
            at += step
        return at

    for at in [at for at, token in enumerate(tokens) if token in _EQUALITY][:200]:
        if tokens[at] in _EQUALITY:
            start, end = edge(at, -1), edge(at, 1) + 1
            low, high = sorted([tokens[start:at], tokens[at + 1 : end]])
            tokens[start:end] = [*low, tokens[at], *high]
    return tokens


def _is_rename(old: list[str], new: list[str]) -> bool:
    """Whether local variables got new names, each of them everywhere."""
    old, new = _opened(old), _opened(new)
    if len(old) != len(new):
        return False
    renamed = {was: now for was, now in zip(old, new, strict=True) if was != now}
    if len(set(renamed.values())) < len(renamed) or not set(old).isdisjoint(renamed.values()):
        return False
    assigned, unclosed = set(), []
    padded = ["", *old, "", ""]
    for at, (was, now) in enumerate(zip(old, new, strict=True)):
        previous, _, following = padded[at : at + 3]
        if was in "([{":
            unclosed.append(was)
        elif was in ")]}" and unclosed:
            unclosed.pop()
        if was not in renamed:
            continue
        keyword = following == "=" and previous in ("(", ",") and unclosed[-1:] == ["("]
        key = following == ":" and previous in ("{", ",") and was == now
        if previous == "." or keyword or key:
            if was != now:
                return False
        elif now != renamed[was] or not NAME.fullmatch(now):
            return False
        elif at > 1 and (previous in (*_DECLARING, "for", "as") or _is_target(old, at)):
            assigned.add(was)
    return assigned == renamed.keys()


def _opened(tokens: list[str]) -> list[str]:
    """With the names in an f-string as tokens of their own."""
    opened: list[str] = []
    for token in tokens:
        fills = opened[-1:] == ["f"] and token[0] in "\"'"
        opened += filter(None, re.split(r"(?<=\{)(\w++)", token)) if fills else [token]
    return opened


def _is_target(tokens: list[str], at: int) -> bool:
    """Whether the name here is assigned to, perhaps with others."""
    if tokens[at - 1][0] == "\n" and tokens[at + 1 : at + 2] == [":"]:
        return True
    while tokens[at + 1 : at + 2] == [","]:
        at += 2
    ahead = [token for token in tokens[at + 1 : at + 3] if token != ")"][:1]
    return ahead in (["="], [":="]) or (ahead == ["in"] and "for" in tokens[max(at - 9, 0) : at])


def _assignment(statement: _Statement) -> tuple[str, list[str]]:
    tokens = statement.tokens
    start = next((at for at, token in enumerate(tokens) if token not in _DECLARING), 0)
    if tokens[start + 1 : start + 2] in (["="], [":="]):
        return tokens[start], tokens[start + 2 :]
    if tokens[start + 1 : start + 2] == [":"] and "=" in tokens:
        return tokens[start], tokens[tokens.index("=") + 1 :]
    return "", []


def _inlined(statements: list[_Statement], fresh: set[str]) -> list[_Statement]:
    """Inline each new variable, so that `x = f(); return x` matches `return f()`."""
    values: dict[str, list[str]] = {}
    kept = []
    for statement in statements:
        tokens = [each for token in statement.tokens for each in values.get(token, [token])]
        name, value = _assignment(statement._replace(tokens=tokens))
        if name in fresh and len(value) < _LONGEST_REGION:
            values[name] = value
        else:
            kept.append(statement._replace(tokens=tokens))
    used = Counter(token for statement in statements for token in statement.tokens)
    return kept if all(used[name] > 1 for name in values) else statements


def _acting(
    source: Source, statements: list[_Statement], fresh: set[str], is_used: Callable[[str], bool]
) -> list[_Statement]:
    """Without the statements that have no effect on what the code returns or raises."""
    python = source.language == "python"
    in_function = (
        bool(statements and _defined(statements[0].tokens)) and statements[0].tokens[0] != "class"
    )
    reads: Counter[str] = Counter()
    for statement in statements:
        name, value = _assignment(statement)
        tokens = statement.tokens
        if not _is_idle(tokens, source.language) and (tokens[0] != "del" or len(tokens) > 2):
            reads.update(NAME.findall(" ".join(value if name else tokens)))
    kept: list[_Statement] = []
    skipping = None
    for statement in statements:
        level, tokens = statement
        if skipping is not None and (level > skipping or (level == skipping and tokens[0] in "{}")):
            continue
        skipping = None
        stored, value = _assignment(statement)
        name = stored or _defined(tokens) or _imported(tokens, python)
        if in_function and stored and (python or tokens[0] in _DECLARING or ":=" in tokens):
            unused = not reads[name] and (name in fresh or not _CALL.search(" ".join(value)))
        else:
            # A decorator may register a function, and a special method is never called by name.
            decorated = bool(kept) and kept[-1].tokens[0] == "@"
            plain = decorated and kept[-1].tokens[-1] in _PLAIN_DECORATORS
            unused = name in fresh and not name.endswith("__") and decorated == plain
            unused = unused and not is_used(name)
            if unused and plain:
                kept.pop()
        if (
            unused
            or _is_idle(tokens, source.language)
            or (tokens[0] == "del" and fresh.issuperset(tokens[1:]))
        ):
            skipping = level
        else:
            kept.append(statement)
    return _without_empty_blocks(kept)


def _is_idle(tokens: list[str], language: str) -> bool:
    text = " ".join(tokens[:40])
    # In some languages a bare value is what a block returns, or a member of an enum.
    has_statements = language in ("python", "javascript")
    return bool(_LOGGING.match(text) or (has_statements and _NO_EFFECT.fullmatch(text)))


def _without_empty_blocks(statements: list[_Statement]) -> list[_Statement]:
    kept: list[_Statement] = []  # From the last to the first.
    for statement in reversed(statements):
        level, tokens = statement
        following = kept[-1] if kept else _Statement(-1, [""])
        idle_test = tokens[0] == "if" and not _CALL.search(" ".join(tokens[1:]))
        if idle_test and tokens[-1] == "{" and following.tokens == ["}"]:
            kept.pop()
        elif not (
            idle_test
            and tokens[-1] == ":"
            and following.depth <= level
            and following.tokens[0] not in ("else", "elif")
        ):
            kept.append(statement)
    return kept[::-1]


def _imported(tokens: list[str], python: bool) -> str:
    """A plain import of one name. Importing from the project itself may fail, or go in a circle."""
    plain = tokens[0] == "import" or tokens[:2] in (["from", "typing"], ["from", "collections"])
    return tokens[-1] if python and plain and "," not in tokens and "." not in tokens else ""


def _defined(tokens: list[str]) -> str:
    for at, token in enumerate(tokens[:-1][:4]):
        if token in ("def", "class", "function", "fn", "func", "struct") and tokens[at + 1] != "(":
            return tokens[at + 1]
    if tokens[-1] == "{" and "(" in tokens[1:] and tokens[0] not in ("if", "for", "while", "}"):
        return tokens[tokens.index("(", 1) - 1]
    return ""
