"""How well one edit explains a failure.

Each signal multiplies a score, and those that count for much give a reason in words.
"""

from __future__ import annotations

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.finding.code.behaviour import Nature, Region, regions
from agent_time_machine.store.finding.code.files import is_test_file
from agent_time_machine.store.finding.code.reach import Reach
from agent_time_machine.store.finding.code.source import NAME, Definition, Source
from agent_time_machine.store.finding.edits import Edit
from agent_time_machine.store.finding.scene import Failing, Scene, conditions, statement_at, words
from agent_time_machine.store.paths import stored
from agent_time_machine.store.text.lines import Hunk, hunks

_LIKELIHOOD = {
    Nature.COSMETIC: 0.001,
    Nature.EQUIVALENT: 0.008,
    Nature.UNUSED: 0.008,
    Nature.GUARD: 0.02,
    Nature.ADDITION: 0.7,
    Nature.CHANGE: 1.0,
}
# The reach of code that no name leads to: in a file that is imported, and in one that is not.
_IMPORTED, _UNCONNECTED = 0.02, 0.005
_MODULE_LEVEL = 0.08
_SETTINGS, _DATA, _PROSE = 0.05, 0.01, 0.0002
_ON_INNERMOST_FRAME, _ON_OUTER_FRAME, _IN_FRAME_FUNCTION, _PAST_THE_FRAME = 12.0, 4.0, 2.0, 0.5
_NAMED_IN_ERROR = 12.0
_IN_A_TEST = 0.5
_MOST_HUNKS = 60
# The name that an error is about.
_SUBJECT = re.compile(
    r"(?:name|attribute|variable|argument|named|key|KeyError:|reading|[pP]roperty|module|function"
    r"|method|value|type|field|member|identifier|reference to|import|for|of) ?[`'\"‘]+([\w./:-]++)"
    r"|(\w++) is not (?:defined|a )|undefined: (?:\w++\.)?(\w++)|(\w++)\(\) (?:missing|takes|got)"
    r"|(\w++)[’']? (?:undeclared|undefined)|symbol: +\w+ (\w++)"
)
_RAISES = re.compile(r"\s*+(?:raise|throw)\b")
_EXPECTS_AN_ERROR = re.compile(r"(?i)raises|throws?|except|catch|error|rejects")
_IN_AN_ERROR_ONLY = 0.25
_SHARED_BY_ALL = 4.0
_PER_WORD = 0.7
_PER_CONDITION = 0.88
_BUILD_FILES = re.compile(r"(?:^|/)(?:package\.json|tsconfig.*|go\.mod|Makefile|pom\.xml|.*\.txt)$")


class Evidence(NamedTuple):
    score: float
    reasons: tuple[str, ...] = ()
    # In today's file, from 1.
    line: int | None = None
    nature: Nature = Nature.CHANGE
    # The output itself points at the edit.
    direct: bool = False
    # The failing code leads to it.
    connected: bool = False
    # Its place among the edit's hunks.
    hunk: Hunk | None = None


class Judge:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        subjects = (name for found in _SUBJECT.findall(scene.complaints) for name in found)
        self._subjects = {part for name in subjects for part in NAME.findall(name)[-1:]}
        tests = " ".join(" ".join(each.test.names) for each in scene.failing if each.test)
        self._about_errors = not tests or _EXPECTS_AN_ERROR.search(tests) is not None
        self._topics = [_topics(each) for each in scene.failing]
        spread = Counter(
            word
            for source in scene.graph.sources.values()
            for definition in source.definitions
            if source.path in scene.graph.distance and definition.kind != "module"
            for word in words(" ".join(definition.names))
        )
        total = max(spread.values(), default=0) + 4
        self._rarity = {w: 1 - math.log(1 + n) / math.log(total) for w, n in spread.items()}

    def edit(self, edit: Edit, today: str) -> Evidence:
        """`today` is the name that the file has now."""
        files = self._scene.files
        old, new = files.version(today, edit.before), files.version(today, edit.after)
        if edit.old_path != edit.path or not edit.after:
            gone = self.path(stored(edit.old_path), "renames" if edit.after else "deletes")
            if not edit.after or not edit.hunks:
                return gone
        else:
            gone = Evidence(0)
        now = files.source(today)
        if not now.is_code or not edit.hunks:
            whole = self.path(today, "changes")
            return max(gone, self._data(whole, old, new, edit.hunks), key=_score)
        since = [] if now is new else hunks(new.lines, now.lines)
        found = [gone]
        for region in regions(old, new, edit.hunks[:_MOST_HUNKS], self._is_used):
            for hunk in region.hunks:
                lines = _moved(since, hunk.new_start, hunk.new_end)
                found.append(self._hunk(now, lines, region, hunk, old, new))
        return max(found, key=_score)

    def path(self, path: str, verb: str) -> Evidence:
        """Going by a file's name alone."""
        scene, source = self._scene, Source(path, [])
        name = posixpath.basename(path)
        stem = source.stem if source.is_code else name
        named = re.compile(rf"(?<![\w-]){re.escape(stem)}(?![\w-])")
        if stem and named.search(scene.said) and (verb != "changes" or not source.is_code):
            reason = f"it {verb} {path}, which the output names"
            return Evidence(_NAMED_IN_ERROR, (reason,), direct=True, connected=True)
        used = max(
            (
                weight
                for reach in scene.reaches
                for definition, weight in reach.definitions.items()
                if source.stem in definition.names
            ),
            default=0.0,
        )
        nearby = (s for p, s in scene.graph.sources.items() if p in scene.graph.distance)
        if stem and (path in scene.graph.distance or any(named.search(s.text) for s in nearby)):
            reason = f"it {verb} {path}, which the failing code refers to"
            return Evidence(max(used, 0.3), (reason,), connected=True)
        if source.language == "prose":
            return Evidence(_PROSE)
        return Evidence(_SETTINGS if source.language or _BUILD_FILES.search(path) else _DATA)

    def _data(self, whole: Evidence, old: Source, new: Source, own: Sequence[Hunk]) -> Evidence:
        found = [whole] * (not own)
        for region in regions(old, new, own[:_MOST_HUNKS], self._is_used):
            factor, reason = self._told(region)
            found.append(
                whole._replace(
                    score=whole.score * factor * _LIKELIHOOD[region.nature],
                    reasons=(*whole.reasons, *filter(None, [reason])),
                    line=region.hunks[0].new_start + 1,
                    nature=region.nature,
                    hunk=region.hunks[0],
                )
            )
        return max(found, key=_score)

    def _hunk(
        self, now: Source, lines: range, region: Region, hunk: Hunk, old: Source, new: Source
    ) -> Evidence:
        scene = self._scene
        was = old.code[hunk.old_start : hunk.old_end]
        became = new.code[hunk.new_start : hunk.new_end]
        owners = _owners(now, lines, was)
        # Names that it defined or imported, and that other code may still want.
        defined = {h[0] for at in range(*hunk[:2]) if (h := old.heading(at)) and h[1] != "value"}
        if owners[0].kind in ("module", "type", "value"):
            defined |= {
                token for token in (*region.removed, *region.added) if NAME.fullmatch(token)
            }
        defined &= {*region.removed, *region.added}
        floor = _IMPORTED if now.path in scene.graph.distance else _UNCONNECTED
        if owners[0].kind == "module" and now.path in scene.graph.distance:
            floor = _MODULE_LEVEL
        own = {name for name in defined if owners[0].kind == "module" or not _has(now, name)}

        reasons: list[str] = []
        logs, direct = [], False
        for failing, reach, topics in zip(scene.failing, scene.reaches, self._topics, strict=True):
            owner = max(owners, key=lambda each: _reached(reach, each))
            near = max(_reached(reach, owner), *(reach.names.get(name, 0) for name in own), 0)
            framed, frame_reason = _framed(failing, now, lines, owners, bool(became))
            about = words(" ".join([*was, *became, *conditions(owner, lines.start)]))
            alike = self._shared(topics.body, about) + 1.5 * self._shared(
                topics.title, _title(owner)
            )
            logs.append(math.log((near + floor) * framed) + min(alike, 2.5) * _PER_WORD)
            direct |= framed >= _ON_OUTER_FRAME
            reasons += [frame_reason] if frame_reason else _route(failing, reach, owner)
        # One fault has to explain every case, so a case that cannot reach it counts against it.
        score = math.exp(sum(logs) / len(logs)) if logs else floor
        # Had it broken what every test goes through, the others would have failed too.
        score /= (1 + _SHARED_BY_ALL * scene.usual_reach(owners[0])) ** 0.5
        told, told_reason = self._told(region)
        opened = conditions(owners[0], lines.start)
        if not direct and told == 1:
            score *= _PER_CONDITION ** len(opened)
            statements = [*opened[:1], *now.code[lines.start : lines.start + 1]]
            if became and was and not self._about_errors and any(map(_RAISES.match, statements)):
                score *= _IN_AN_ERROR_ONLY
        likelihood = _LIKELIHOOD[region.nature]
        if direct and region.nature is not Nature.COSMETIC:
            likelihood = max(likelihood, 0.7 if region.nature is Nature.GUARD else 0.03)
        if region.nature is not Nature.COSMETIC and told >= _NAMED_IN_ERROR:
            likelihood = max(likelihood, 0.7 if region.nature is Nature.GUARD else 0.1)
        if is_test_file(now.path):
            score *= _IN_A_TEST
        reasons = list(dict.fromkeys(reasons))[:2]
        connected = bool(reasons)
        if not reasons and (steps := scene.graph.distance.get(now.path)) is not None:
            how = "is in" if steps == 0 else "imports" if steps == 1 else "indirectly imports"
            reasons.append(f"the failing code {how} {now.path}")
        if likelihood < 0.5:
            reasons.append(f"but {region.nature.value}")
        return Evidence(
            score * told * likelihood,
            tuple(filter(None, [told_reason, *reasons])),
            min(lines.start, max(len(now.lines) - 1, 0)) + 1,
            region.nature,
            direct or told >= _NAMED_IN_ERROR,
            connected or told > 1,
            hunk,
        )

    def _told(self, region: Region) -> tuple[float, str]:
        """Whether the output speaks of the very names and values that the edit changed."""
        best = 1.0, ""
        for verb, tokens in (("removes", region.removed), ("adds", region.added)):
            for token in tokens[:200]:
                factor = self._telling(token, region, removed=verb == "removes")
                if factor > best[0]:
                    best = factor, f"it {verb} {token[:60]}, which is in the output"
        return best

    def _telling(self, token: str, region: Region, *, removed: bool) -> float:
        scene = self._scene
        if token.strip("\"'") in self._subjects:
            return _NAMED_IN_ERROR
        if token.isdigit():
            return 2.0 if len(token) > 1 and re.search(rf"\b{token}\b", scene.errors) else 1.0
        if token[0] not in "\"'":
            return 1.0
        text = max(re.split(r"%\w|\{[^}]*\}|\\.", token[1:-1]), key=len).strip()
        if len(text) < 4 or not re.search(rf"(?<!\w){re.escape(text)}(?!\w)", scene.said):
            return 1.0
        # It says nothing if other code could have written it, or the other side of the edit.
        other_side = region.added if removed else region.removed
        if scene.graph.times_written(text, in_tests=False) > (not removed):
            return 1.0
        return (
            2.0 if any(text in other for other in other_side) else min(len(text), _NAMED_IN_ERROR)
        )

    def _shared(self, one: set[str], other: set[str]) -> float:
        return sum(self._rarity.get(word, 1.0) for word in one & other)

    def _is_used(self, name: str) -> bool:
        fails = any(each.test and each.test.name == name for each in self._scene.failing)
        return fails or name in self._subjects or self._scene.graph.times_written(name) > 1


class _Topics(NamedTuple):
    """The words that a failing test is about."""

    title: set[str]
    body: set[str]


def _topics(failing: Failing) -> _Topics:
    title = words(f"{failing.case.name} {Source(failing.file or '', []).stem}")
    body = words(failing.case.error) | title
    if failing.test is not None:
        body |= words(" ".join(failing.test.names))
    return _Topics(title, body)


def _title(definition: Definition) -> set[str]:
    parent = definition.parent
    return words(f"{definition.name} {parent.name if parent else ''} {definition.source.stem}")


def _score(evidence: Evidence) -> float:
    return evidence.score


def _has(source: Source, name: str) -> bool:
    return any(name in each.names for each in source.definitions)


def _moved(since: Sequence[Hunk], start: int, end: int) -> range:
    """Where these lines stand after later hunks."""

    def place(line: int, last: bool) -> int:
        shift = 0
        for hunk in since:
            if line < hunk.old_start + last:
                break
            if line < hunk.old_end + last:
                return hunk.new_end if last else hunk.new_start
            shift = hunk.new_end - hunk.old_end
        return line + shift

    first = place(start, False)
    return range(first, max(first, place(end, True)) if end > start else first)


def _owners(source: Source, lines: range, removed: list[str]) -> list[Definition]:
    """The definitions that hold these lines, or the place where some were removed."""
    code = source.code
    filled = [line for line in lines[:400] if line < len(code) and code[line].strip()]
    if not filled:
        earlier = (
            line for line in range(min(lines.start, len(code)) - 1, -1, -1) if code[line].strip()
        )
        indented = any(
            line[:1].isspace() for line in [line for line in removed if line.strip()][:1]
        )
        filled = (
            [next(earlier, 0)] if indented else [-1 if "".join(removed).strip() else lines.start]
        )
    return list(dict.fromkeys(map(source.around, filled)))


def _reached(reach: Reach, definition: Definition) -> float:
    """A method counts for less if nothing leads to its class."""
    own, parent = reach.definitions.get(definition, 0.0), definition.parent
    if own and parent and parent.kind == "type" and definition in reach.came_from:
        return own * min(1, 0.3 + reach.definitions.get(parent, 0) / own)
    return own


def _framed(
    failing: Failing, source: Source, lines: range, owners: list[Definition], adds: bool
) -> tuple[float, str]:
    found: list[tuple[float, str]] = []
    for number, place in enumerate(failing.places):
        if place.path != source.path or place.line < 0:
            continue
        at = f"{place.path}:{place.line + 1}"
        around = source.around(place.line)
        failed = statement_at(around, place.line) if place.line < len(source.code) else lines[:0]
        if adds and (place.line in lines or (lines.start in failed and lines)):
            factor = _ON_INNERMOST_FRAME if number == 0 else _ON_OUTER_FRAME
            # Of a long stretch, one line says less.
            found.append(
                (
                    max(factor / len(lines) ** 0.25, _ON_OUTER_FRAME),
                    f"it wrote {at}, where it fails",
                )
            )
        elif around in owners and around.kind != "module":
            before = lines.start <= place.line
            factor = _IN_FRAME_FUNCTION * (1 + (before and place.line - lines.stop < 6))
            reason = f"it changes {around.name}, which is in the traceback at {at}"
            found.append((factor if before else _PAST_THE_FRAME, reason))
        elif abs(place.line - lines.start) <= 2:
            found.append((_IN_FRAME_FUNCTION, f"it is next to {at}, where it fails"))
    return max(found, default=(1.0, ""))


def _route(failing: Failing, reach: Reach, owner: Definition) -> Iterator[str]:
    if owner.kind == "module" or reach.definitions.get(owner, 0) < 0.1:
        return
    steps = [owner]
    while steps[-1] in reach.came_from and len(steps) < 10:
        steps.append(reach.came_from[steps[-1]])
    names = [step.name or step.source.path or "the output" for step in reversed(steps)]
    if len(names) == 1:
        yield f"it changes the failing test, {owner.name}"
    else:
        yield f"it changes {owner.name}, which the failure leads to: {' → '.join(names)}"
