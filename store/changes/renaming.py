"""The text that comes back, with the names that a later step has given."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from agent_time_machine.store.changes.names import Uses, bound, bound_in, declared_on, is_file
from agent_time_machine.store.changes.patches import Patch
from agent_time_machine.store.changes.renames import Evidence, Rename
from agent_time_machine.store.changes.tokens import NAME, Syntax, Text, width
from agent_time_machine.store.text.lines import split_lines

# `{ name }` would have to be spelt out, a second declaration is a namesake's, and a string may
# or may not speak of the name.
_NEVER_SURE = {"shorthand", "declaration", "string", "interpolated"}


def with_new_names(
    patch: Patch, old: Text, lines: range, renames: Sequence[Rename]
) -> bytes | None:
    """Given the `governing` renames. None if a name is in doubt, or is what the patch changes."""
    wanted, has, gets = patch.wanted, *(Counter(NAME.findall(t)) for t in patch[3:5])
    for rename in renames:
        if rename.new in gets and rename.evidence is not Evidence.WORD:
            return None  # It would now mean the renamed thing.
        if has[rename.old] > gets[rename.old] and wanted:
            # The call wrote `RED` over `GREEN`, and later `RED` became `BLUE` everywhere.
            is_all_over = any(at not in lines for at in rename.places)
            if rename.evidence is Evidence.WORD and is_all_over and not gets < has:
                return None
            base = split_lines(patch.base)
            if len(base) == len(split_lines(wanted)) and any(rename.old in bound(b) for b in base):
                return None
        if rename.old in gets:
            if (named := _renamed(wanted, old, lines, rename, has[rename.old])) is None:
                return None
            wanted = named
    return wanted


def governing(patch: Patch, old: Text, lines: range, renames: Sequence[Rename]) -> list[Rename]:
    """For each word of the patch, the rename with the narrowest scope that holds it."""
    words = {*NAME.findall(patch.base), *NAME.findall(patch.wanted)}
    found: dict[tuple[bytes, bytes], Rename] = {}
    ours = [rename for rename in renames if not words.isdisjoint(rename[:2])]
    for rename in sorted(ours, key=lambda rename: len(rename.old_lines)):
        if _is_in_scope(rename, patch, old, lines):
            found.setdefault(rename[:2], rename)
    # A search and replace goes beyond any scope, into comments and strings.
    for rename in (rename for rename in ours if any(at in lines for at in rename.places)):
        found.setdefault(rename[:2], rename)
    return [*found.values()]


def _is_in_scope(rename: Rename, patch: Patch, old: Text, lines: range) -> bool:
    scope = rename.old_lines
    if is_file(scope, old) or scope.start in lines:
        return True
    # A parameter's name is also used where its function is called.
    functions = declared_on(old.lines[scope.start])
    if rename.old + b"=" in patch.wanted and any(f + b"(" in patch.wanted for f in functions):
        return True
    first = next((line for line in split_lines(patch.wanted) if line.strip()), b"")
    return scope.start < lines.start <= scope.stop and width(first) > width(old.lines[scope.start])


def _renamed(data: bytes, old: Text, lines: range, rename: Rename, had: int) -> bytes | None:
    """`data` is to replace `lines`, which have the old name `had` times."""
    name = rename.old
    words = [match for match in NAME.finditer(data) if match[0] == name]
    roles = _roles(data, old, lines, name)
    if len(roles) != len(words):
        return None
    own = Counter(_roles(b"".join(old.lines[lines.start : lines.stop]), old, lines, name))
    # After `let` became `const` all over, `let n = 0` must not come back with `n += 1`.
    is_alike = rename.evidence > Evidence.WORD or len(split_lines(data)) <= len(lines)
    if sum(at in lines for at in rename.places) == had and Counter(roles) <= own and is_alike:
        sure = set(roles)  # These very words were replaced, whatever they are.
    elif _is_doubtful(data, old, lines, rename):
        sure = set()
    else:
        sure = {*rename.replaced} - rename.kept - _NEVER_SURE - {"key"}
    untouched = rename.kept - rename.replaced - _NEVER_SURE
    if not rename.old_lines.start <= lines.start <= rename.old_lines.stop:
        untouched -= {"key"}
    if rename.replaced <= {"comment", "string"} and rename.evidence is Evidence.WORD:
        untouched |= {*roles} - rename.replaced
    if not set(roles) <= sure | untouched:
        return None
    for match, role in reversed(list(zip(words, roles, strict=True))):
        if role in sure:
            data = data[: match.start()] + rename.new + data[match.end() :]
    return data


def _roles(data: bytes, old: Text, lines: range, name: bytes) -> list[str]:
    text, place = old.excerpt(lines, data)
    return [role for _, role in Uses(text, [name]).within(place, name)]


def _is_doubtful(data: bytes, old: Text, lines: range, rename: Rename) -> bool:
    # Text that defines the name may mean its own. Within a function, it is only assigned again.
    is_assignable = not is_file(rename.old_lines, old) and rename.evidence is Evidence.NAME
    defines = rename.old in bound_in(old.path, data) and not re.search(
        rb"\.%s\b" % rename.old, data
    )
    defines &= old.syntax is not Syntax.PROSE
    if rename.evidence is Evidence.WORD or (defines and not is_assignable):
        return True
    if "attribute" not in rename.replaced:
        return False
    # `os.environ.get` is not the `get` that this file defines, nor is another class's `self.get`.
    nearest = min(rename.places, key=lambda at: abs(at - lines.start))
    between = old.lines[min(nearest + 1, lines.start) : max(nearest + 1, lines.start)]
    is_in_class = not any(line[:1].isalpha() for line in between)
    return not all(
        is_in_class
        if owner in (b"self", b"this", b"cls")
        else owner and b"%s.%s" % (owner, rename.old) in old.data
        for owner in re.findall(rb"(\w*)(?<!\.)\.%s\b" % rename.old, data)
    )
