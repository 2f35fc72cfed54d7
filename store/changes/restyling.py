"""The text that comes back, in the layout that its place has now."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import Counter
from functools import lru_cache
from itertools import pairwise

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.patches import Patch
from agent_time_machine.store.changes.placing import Place
from agent_time_machine.store.changes.tokens import Syntax, Text, indent_of, letters, width
from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.text.close_merge import merge_closely
from agent_time_machine.store.text.lines import split_lines

# Starts a here-document or a block of YAML, whose indentation is part of its text.
_LITERAL = lazy_pattern(rb"<<[-~]?['\"]?[A-Z]|[:-] [|>][-+]?\s*$", re.MULTILINE)
_BULLET = lazy_pattern(rb"^[ \t]*([-*+]) ", re.MULTILINE)


def restyled(patch: Patch, old: Text, lines: range, new: Text, place: Place) -> Patch | None:
    """The patch for `new`. None if it cannot be made to say there what it says in `old`."""
    start, end = new.offsets[place.lines.start], new.offsets[place.lines.stop]
    now = new.data[start:end]
    placed = patch._replace(start=start, end=end, base=now, is_adapted=True)
    meant = old.excerpt(lines, patch.wanted)
    wanted = _laid_out(*meant, old, new, place)
    if any(b"\t " in indent_of(line) and line not in patch.wanted for line in split_lines(wanted)):
        return None  # Spaces gave way to a tab, and it is not known for how many that stands.
    is_altered = old.syntax is Syntax.LINES and wanted != patch.wanted
    if is_altered and (_LITERAL.search(wanted) or _is_in_literal(old, lines, patch.wanted, wanted)):
        return None
    comma = _comma_change(old, lines, new, place)
    if comma and wanted.strip():
        wanted = re.sub(rb",?(?=\s*\Z)", b"," * (comma > 0), wanted, count=1)
    bom = BOM_UTF8 if start == 0 and new.data.startswith(BOM_UTF8) else b""
    if patch.base.startswith(BOM_UTF8) != patch.wanted.startswith(BOM_UTF8):
        bom = BOM_UTF8 * (start == 0 and patch.wanted.startswith(BOM_UTF8))
    elif bom and not now:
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
        was = bom + _laid_out(old, lines, old, new, place)
        merged = merge_closely(was, bom + now.removeprefix(BOM_UTF8), wanted, override=False)
        if merged and merged.count(b"\n") == wanted.count(b"\n") and merged[-1] == wanted[-1]:
            options.insert(0, merged)
    for option in dict.fromkeys(options):
        result = new.excerpt(place.lines, option)
        if not patch.wanted or _essence(*result, comma) == _essence(*meant, comma):
            return placed._replace(wanted=option)
    return None


def is_reformatted(path: bytes, before: Oid, after: Oid, blobs: Blobs) -> bool:
    """Whether two versions of a file differ in layout alone."""
    if not before or not after or before == after or not blobs.has_tokens(before, after):
        return False
    if letters(blobs.data(before)) != letters(blobs.data(after)):
        return False
    old, new = (blobs.text(path, oid) for oid in (before, after))
    return _essence(old, range(len(old.lines)), 0) == _essence(new, range(len(new.lines)), 0)


def _is_in_literal(old: Text, lines: range, was: bytes, now: bytes) -> bool:
    """Whether lines of a block of YAML got other indentation."""
    were, are = ([width(line) for line in split_lines(text) if line.strip()] for text in (was, now))
    depth = min(were, default=0) * (were != are)
    for line in reversed(old.lines[: lines.start]) if depth else ():
        if line.strip() and width(line) < depth:
            if _LITERAL.search(line):
                return True
            depth = width(line)
    return False


def _comma_change(old: Text, lines: range, new: Text, place: Place) -> int:
    """1 if the last of the lines got a comma as an item was added after it, -1 if it lost one."""
    sides = (old, lines), (new, place.lines)
    were, are = (_essence(text, own, 0)[-1:] == [b","] for text, own in sides)
    return are - were


def _essence(text: Text, lines: range, comma: int) -> list[bytes]:
    tokens = [token for at in lines for token in text.essence[0][at]]
    return tokens[:-1] if comma and tokens[-1:] == [b","] else tokens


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


@lru_cache(2)
def _unit(text: Text) -> bytes:
    """One level of indentation."""
    lines = (text.lines[at] for at in text.solid)
    steps = Counter(
        indent_of(lower)[len(indent_of(upper)) :]
        for upper, lower in pairwise(lines)
        if upper.rstrip().endswith((b":", b"{")) and width(lower) > width(upper)
    )
    return steps.most_common(1)[0][0] if steps else b""
