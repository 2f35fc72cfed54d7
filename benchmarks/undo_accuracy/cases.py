"""An edit, later work, and the referee: the same later work done without the edit.

A file is a list of rows, each a line with the edit, without it, or both. Later work changes the
rows, so it falls on both versions alike, and no merge has a part in making the referee.
"""

import ast
import itertools
import keyword
import random
import re

from benchmarks.undo_accuracy.corpus import LANGUAGES, formatted, sources

EDITS = ("add", "change", "delete")
LATER = ("format", "rename", "neighbour", "move in file", "move to file", "rename file", "several")
# Later work on the very line that the edit wrote. Only a refusal is right.
OVERLAP = "overlap"
BOTH, BEFORE, AFTER = "both", "before", "after"
_DECLARED = r"\b(?:def|function|func|var|let|const) (\w{3,})|^\s*(\w{3,}) :?= "
_NO_STATEMENT = re.compile(r"\s*(?:[^\w\s]|else|elif|except|finally|case|default|package|$)")


class Unfit(Exception):
    """The file has no place for this case."""


def generate(projects, each, seed):
    cases = []
    for suffix in LANGUAGES:
        files, rng = sources(projects, suffix), random.Random(f"{seed} {suffix}")
        drafts = {
            (edit, later): list(itertools.islice(_drafts(files, suffix, edit, later, rng), each))
            for edit in EDITS
            for later in (*LATER, OVERLAP)
            if (edit, later) != ("delete", OVERLAP)
        }
        to_format = [case for some in drafts.values() for case in some if case["formatted"]]
        texts = [t for c in to_format for s in (c["states"][-1], c["referee"]) for t in s.values()]
        done = formatted(texts, suffix)
        for case in to_format:
            today = {path: done[text] for path, text in case["states"][-1].items()}
            case["referee"] = {path: done[text] for path, text in case["referee"].items()}
            case["states"][len(case["states"]) - case.pop("at_once") :] = [today]
        cases += [
            case
            for some in drafts.values()
            for case in some
            if None not in (*case["states"][-1].values(), *case["referee"].values())
            and case["states"][-1] not in (case["referee"], case["states"][1])
        ]
    return cases


def _drafts(files, suffix, edit, later, rng):
    for _ in range(5000):
        name, text = rng.choice(files)
        try:
            case = _case(text, suffix, edit, later, rng)
            for state in (*case["states"], case["referee"]) if suffix == "py" else ():
                for version in state.values():
                    ast.parse(version)
        except (Unfit, SyntaxError):
            continue
        yield {"source": name, "language": suffix, "edit": edit, "later": later} | case


def _case(text, suffix, edit, later, rng):
    kinds = [later]
    if later == "several":
        kinds = ["neighbour", "rename", rng.choice(LATER[3:6]), "format"]
    if suffix == "go" and "format" in kinds:
        # Go's own library is formatted already.
        text = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), re.sub(" {2,}", " ", text))
    path = f"first.{suffix}"
    tree = {path: _edited(text.splitlines(keepends=True), suffix, edit, rng)}
    states = [_state(tree, BEFORE), _state(tree, AFTER)]
    for kind in kinds:
        for tree in _DISTURB[kind](dict(tree), suffix, rng):  # noqa: B020
            states.append(_state(tree, AFTER))
    if later != "format" and states[-1] == states[1]:
        raise Unfit
    case = {"states": states, "referee": _state(tree, BEFORE), "formatted": "format" in kinds}
    # An editor that formats on saving makes one step of the last change and the formatting.
    return case | {"at_once": later == "several" and rng.random() < 0.5}


def _state(tree, side):
    return {p: "".join(t for tag, t in rows if tag in (BOTH, side)) for p, rows in tree.items()}


def _depth(line):
    return len(line) - len(line.lstrip())


def _is_balanced(text):
    paired = all(text.count(a) == text.count(b) for a, b in ("()", "[]", "{}"))
    return paired and text.count("```") % 2 == text.count('"""') % 2 == 0


def _is_simple(line):
    """A statement, or a line of prose, that can stand or go alone."""
    ends_open = line.rstrip().endswith(tuple(":,+&|=\\"))
    return not _NO_STATEMENT.match(line) and _is_balanced(line) and not ends_open


def _block(lines, start, suffix):
    """The end of the statement, function or paragraph that starts there."""
    end = start + 1
    for at in range(start + 1, len(lines)):
        line = lines[at]
        if suffix == "md" and not line.strip():
            break
        closes = _depth(line) == _depth(lines[start]) and re.match(r"\s*(?:[)\]}]|el|exc)", line)
        if line.strip():
            if not (suffix == "md" or closes or _depth(line) > _depth(lines[start])):
                break
            end = at + 1
    return end


def _changed(line, rng):
    options = [
        re.sub(r"\b\d+\b", lambda number: str(int(number[0]) + 7), line, count=1),
        re.sub(r"(\w\([^()]*[\w'\"])\)", r"\1, extra)", line, count=1),
        line.replace("==", "!=", 1),
        re.sub(r"(\w\.\w+)\(", r"\1_v2(", line, count=1),
        re.sub(r" (the|a|is|to) ", r" \1 very ", line, count=1),
    ]
    if options := [option for option in options if option != line]:
        return rng.choice(options)
    raise Unfit


def _edited(lines, suffix, edit, rng):
    start = rng.randrange(1, len(lines))
    if _NO_STATEMENT.match(lines[start]) or lines[start - 1].rstrip().endswith(tuple(",(+&|=\\")):
        raise Unfit
    rows = [(BOTH, line) for line in lines]
    if edit == "change":
        rows[start : start + 1] = [(BEFORE, lines[start]), (AFTER, _changed(lines[start], rng))]
        return rows
    end = _block(lines, start, suffix)
    if not _is_balanced("".join(lines[start:end])) or end - start > 40:
        raise Unfit
    while not lines[start - 1].strip() and end < len(lines) and not lines[end].strip():
        end += 1
    rows[start:end] = [(AFTER if edit == "add" else BEFORE, line) for line in lines[start:end]]
    return rows


def _place(tree):
    for path, rows in tree.items():
        if own := [at for at, (tag, _) in enumerate(rows) if tag != BOTH]:
            return path, list(rows), own[0], own[-1] + 1
    raise Unfit


def _units(rows, suffix):
    """Where sections, or functions and classes with what leads in to them, start."""
    starts, fenced = [], False
    for at, (tag, line) in enumerate(rows):
        fenced ^= line.startswith("```")
        if re.match(r"#+ " if suffix == "md" else r"(def|class|function|func) ", line):
            while suffix != "md" and at and re.match(r"@|//|/\*| \*|#", rows[at - 1][1]):
                at -= 1
            starts += [at] * (tag == BOTH and not fenced)
    return starts


def _unit(rows, start, end, suffix):
    starts = _units(rows, suffix)
    for first, last in itertools.pairwise(starts):
        if first < start and end <= last and any(t.strip() for _, t in rows[end:last]):
            return first, last, starts
    raise Unfit


def _neighbour(tree, suffix, rng):
    path, rows, start, end = _place(tree)
    at = rng.choice([start - 1, end])
    if at >= len(rows) or not rows[at][1].strip():
        raise Unfit
    line, how = rows[at][1], rng.choice(["change", "change", "insert", "delete"])
    if how == "change":
        rows[at] = BOTH, _changed(line, rng)
    elif not _is_simple(line) or _depth(line) != _depth(rows[start][1]):
        raise Unfit
    elif how == "delete":
        del rows[at]
    elif any(tag == AFTER for tag, _ in rows):
        new = {"md": "A later remark.", "js": "trace(later);"}.get(suffix, "trace(later)")
        rows.insert(start if at < start else end, (BOTH, line[: _depth(line)] + new + "\n"))
    else:
        # A line put exactly where another was deleted has no right order.
        raise Unfit
    yield tree | {path: rows}


def _overlap(tree, suffix, rng):
    path, rows, _, _ = _place(tree)
    at = rng.choice([at for at, (tag, _) in enumerate(rows) if tag == AFTER])
    rows[at] = AFTER, _changed(rows[at][1], rng)
    yield tree | {path: rows}


def _rename(tree, suffix, rng):
    path, rows, start, end = _place(tree)
    first, last = 0, len(rows)
    is_local = suffix != "md" and rng.random() < 0.5
    if is_local:
        first, last, _ = _unit(rows, start, end, suffix)
    text = "".join(line for tag, line in rows[first:last] if tag != BEFORE)
    if suffix == "md":
        names = set(re.findall(r"\b[A-Za-z]{6,}\b", text))
        names = {word for word in names if len(re.findall(rf"\b{word}\b", text)) > 1}
    else:
        found = re.findall(_DECLARED, text.partition("\n")[2] if is_local else text, re.MULTILINE)
        names = {a or b for a, b in found if not (is_local and f"func {a}" in text and a)}
    names &= set(re.findall(r"(?<![.\w])\w+", "".join(line for _, line in rows[start:end])))
    if not (names := sorted(name for name in names if not keyword.iskeyword(name))):
        raise Unfit
    name = rng.choice(names)
    new = rng.choice([f"{name}Value", f"the{name.title()}", "renamed"])
    # An agent may take several calls over it, from the top down.
    places = [at for at in range(first, last) if re.search(rf"\b{name}\b", rows[at][1])]
    pauses = rng.sample(places[:-1], min(rng.choice([0, 0, 1, 3]), len(places) - 1))
    for at in places:
        rows[at] = rows[at][0], re.sub(rf"\b{name}\b", new, rows[at][1])
        if at in pauses or at == places[-1]:
            yield tree | {path: list(rows)}


def _move_in_file(tree, suffix, rng):
    path, rows, start, end = _place(tree)
    first, last, starts = _unit(rows, start, end, suffix)
    if not (places := [at for at in starts if at not in (first, last)]):
        raise Unfit
    to, unit = rng.choice(places), rows[first:last]
    rest = rows[:first] + rows[last:]
    to -= len(unit) * (to > first)
    yield tree | {path: rest[:to] + unit + rest[to:]}


def _move_to_file(tree, suffix, rng):
    path, rows, start, end = _place(tree)
    first, last, _ = _unit(rows, start, end, suffix)
    head = [(BOTH, "package moved\n"), (BOTH, "\n")] * (suffix == "go")
    copied, cut = {f"second.{suffix}": head + rows[first:last]}, {path: rows[:first] + rows[last:]}
    yield from rng.choice([[], [tree | copied], [tree | cut]])
    yield tree | copied | cut


def _rename_file(tree, suffix, rng):
    rows = _place(tree)[1]
    moved = {f"lib/renamed.{suffix}": rows}
    yield from rng.choice([[], [tree | moved], [{}]])
    yield moved


_DISTURB = {
    "format": lambda *_: (),
    "rename": _rename,
    "neighbour": _neighbour,
    "move in file": _move_in_file,
    "move to file": _move_to_file,
    "rename file": _rename_file,
    OVERLAP: _overlap,
}
