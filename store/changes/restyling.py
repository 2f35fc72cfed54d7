"""The text that comes back, in the names and the layout that its place has now."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from agent_time_machine.store.changes.patches import Patch, apply
from agent_time_machine.store.changes.placing import Place
from agent_time_machine.store.changes.renames import Evidence, Rename, binds, renamed, with_word
from agent_time_machine.store.changes.tokens import NAME, Syntax, Text, indent_of, width
from agent_time_machine.store.text.close_merge import merge_closely
from agent_time_machine.store.text.lines import split_lines

_BULLET = re.compile(rb"^[ \t]*([-*+]) ", re.MULTILINE)


def with_new_names(
    patch: Patch, old: Text, lines: range, renames: Sequence[Rename]
) -> bytes | None:
    """None if a name is in doubt, or is the very thing that the patch changes."""
    wanted = patch.wanted
    first = next((line for line in split_lines(wanted) if line.strip()), b"")
    has, gets = NAME.findall(patch.base), NAME.findall(wanted)
    for rename in renames:
        scope, name = rename.old_lines, rename.old
        here = sum(at in lines for at in rename.places)
        is_local = len(scope) < len(old.lines)
        is_inside = scope.start < lines.start <= scope.stop
        is_inside = is_inside and width(first) > width(old.lines[scope.start])
        if is_local and not is_inside and scope.start not in lines and not here:
            continue
        if rename.new in gets and rename.evidence is not Evidence.WORD:
            return None  # It would now mean the renamed thing.
        if has.count(name) > gets.count(name) and wanted:
            # The call wrote `RED` over `GREEN`, and later `RED` became `BLUE` everywhere.
            if rename.evidence is Evidence.WORD and not Counter(gets) < Counter(has):
                return None
            base = split_lines(patch.base)
            if len(base) == len(split_lines(wanted)) and any(binds(line, name) for line in base):
                return None
        if here == has.count(name) >= gets.count(name):
            # These very words were replaced, whatever they are.
            wanted = with_word(wanted, name, rename.new)
        elif (named := renamed(wanted, old, lines.start, rename)) is not None:
            wanted = named
        else:
            return None
    return wanted


def restyled(patch: Patch, old: Text, lines: range, new: Text, place: Place) -> Patch | None:
    """The patch for `new`. None if it cannot be made to say there what it says in `old`."""
    start, end = new.offsets[place.lines.start], new.offsets[place.lines.stop]
    now = new.data[start:end]
    placed = patch._replace(start=start, end=end, base=now, is_adapted=True)
    meant = Text(apply(old.data, [patch]), old.syntax)
    size = len(split_lines(patch.wanted))
    wanted = _laid_out(meant, range(lines.start, lines.start + size), old, new, place)
    bom = BOM_UTF8 if start == 0 and new.data.startswith(BOM_UTF8) else b""
    if bom and not now:
        start, bom = len(bom), b""
        placed = placed._replace(start=start, end=start)
    ending = b"\r\n" if b"\r\n" in new.data else b"\n"
    wanted = ending * place.spacing[0] + wanted + ending * place.spacing[1]
    if wanted and not wanted.endswith(b"\n") and (end < len(new.data) or now.endswith(b"\n")):
        wanted += ending if end < len(new.data) or not old.data.endswith(b"\n") else b""
    if end == len(new.data) and new.data[-1:] not in b"\n" and old.data.endswith(b"\n"):
        wanted = wanted.removesuffix(ending)
    if wanted and new.data[start - 1 : start] not in b"\n" + BOM_UTF8[-1:]:
        wanted = ending + wanted
    wanted = bom + wanted
    options = [wanted]
    has_break = old.syntax is Syntax.PROSE and re.search(rb"  \r?\n", wanted)
    is_wrapped_anew = any(len(match.old) > 1 or len(match.new) > 1 for match in place.guides)
    if wanted and not has_break and not is_wrapped_anew and len(place.lines) == len(lines):
        # Word by word, the lines keep the quotes and spaces that they were given.
        merged = merge_closely(_laid_out(old, lines, old, new, place), now, wanted, override=False)
        if merged and merged.count(b"\n") == wanted.count(b"\n") and merged[-1] == wanted[-1]:
            options.insert(0, merged)
    for option in dict.fromkeys(options):
        result = Text(apply(new.data, [placed._replace(wanted=option)]), new.syntax)
        if not size or (
            _essence(result, place.lines.start, len(split_lines(option)))
            == _essence(meant, lines.start, size)
        ):
            return placed._replace(wanted=option)
    return None


def _essence(text: Text, start: int, size: int) -> list[bytes]:
    return [token for line in text.essence[0][start : start + size] for token in line]


def _laid_out(text: Text, lines: range, old: Text, new: Text, place: Place) -> bytes:
    """These lines of `text`, indented and ended as the guides now are."""
    pairs = [(old.lines[match.old.start], new.lines[match.new.start]) for match in place.guides]
    indents = {indent_of(was): indent_of(now) for was, now in reversed(pairs)}
    endings = {
        (was.endswith(b"\r\n"), now.endswith(b"\r\n")) for was, now in pairs if now[-1] == 10
    }
    units = _unit(old), _unit(new)
    if any(was != now for was, now in indents.items()) or (units[0] != units[1] and all(units)):
        units = units[0] or b"    ", units[1] or units[0] or b"    "
    else:
        indents = {}
    # In Markdown, an item with another bullet would start a list of its own.
    were, are = (_BULLET.findall(t.data) if t.syntax is Syntax.PROSE else [] for t in (old, new))
    bullets = {was: now for was in {*were} - {*are} for now, _ in Counter(are).most_common(1)}
    laid_out = []
    for at in lines:
        line = text.lines[at].removeprefix(BOM_UTF8)
        if (item := _BULLET.match(line)) and item[1] in bullets:
            line = line.replace(item[1], bullets[item[1]], 1)
        if indents and line.strip() and not text.is_inside_string(at):
            indent = indent_of(line)
            near = min(indents, key=lambda known: abs(width(known) - width(indent)))
            levels, rest = divmod(width(indent) - width(near), width(units[0]))
            start = indents[near][: len(indents[near]) + min(levels, 0) * len(units[1])]
            line = start + units[1] * levels + b" " * rest + line[len(indent) :]
        if line.endswith(b"\n") and endings in ({(True, False)}, {(False, True)}):
            line = line.rstrip(b"\r\n") + (b"\r\n" if (False, True) in endings else b"\n")
        laid_out.append(line)
    return b"".join(laid_out)


def _unit(text: Text) -> bytes:
    """One level of indentation."""
    lines = (text.lines[at] for at in text.solid)
    steps = Counter(
        indent_of(lower)[len(indent_of(upper)) :]
        for upper, lower in pairwise(lines)
        if upper.rstrip().endswith((b":", b"{")) and width(lower) > width(upper)
    )
    return steps.most_common(1)[0][0] if steps else b""
