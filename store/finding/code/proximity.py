"""How directly a failing test leads to each definition, going by the names that code mentions."""

import heapq
import itertools
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from agent_time_machine.store.finding.code import imports
from agent_time_machine.store.finding.code.files import Files, is_test_file
from agent_time_machine.store.syntax.source import IMPLIED, Definition, Source, references

# What is read of a large project: the files nearest to the failure, to this many lines.
_MOST_LINES = 15_000
_MOST_FOLLOWED = 400
_FAINTEST = 0.01
# What is left of the reach after each step of a kind.
_MENTION = 0.75
_NOT_IMPORTED = 0.3
_SHADOWED = 0.4
_IMPLIED = 0.4
_AMBIGUITY = 0.25
_INNER_FUNCTION = 0.8
_CONSTRUCTOR = 0.9
_OPERATOR = 0.3
_OTHER_MEMBER = 0.15
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__call__", "constructor", "new", "setUp")


class Proximity(NamedTuple):
    """How directly a failure leads to each definition and name, from 0 to 1."""

    definitions: dict[Definition, float]
    # Also those that nothing defines any more.
    names: dict[str, float]
    came_from: dict[Definition, Definition]


class Graph:
    def __init__(self, files: Files, starts: Iterable[str], changed: Iterable[str]) -> None:
        # How many imports away from the failure each file is.
        self.distance = dict.fromkeys(starts, 0)
        self.sources: dict[str, Source] = {}
        self._aliases: dict[str, dict[str, str]] = {}
        self._named: dict[str, list[Definition]] = {}
        self._edges: dict[Definition, list[tuple[Definition, float]]] = {}
        self._targets: dict[tuple[str, str], list[tuple[Definition, float]]] = {}
        waiting, room = list(self.distance), _MOST_LINES
        for path in waiting:
            if room < 0:
                break
            room -= self._load(files.source(path))
            for other in imports.imported(files, self.sources[path]):
                if other not in self.distance:
                    self.distance[other] = self.distance[path] + 1
                    waiting.append(other)
        room = _MOST_LINES // 3
        for path in changed:
            if path not in self.sources and (room > 0 or path in self.distance):
                lines = self._load(files.source(path))
                room -= lines * (path not in self.distance)

    def defined(self, name: str) -> list[Definition]:
        return self._named.get(name, [])

    def is_written(self, text: str, times: int, *, in_tests: bool = True) -> bool:
        """At least so often, in the code that was read. A name counts only where it is whole."""
        for source in self.sources.values():
            if (
                source.is_code
                and text in source.text
                and (in_tests or not is_test_file(source.path))
            ):
                for at in re.finditer(re.escape(text), source.text):
                    around = (
                        source.text[at.start() - 1 : at.start()]
                        + source.text[at.end() : at.end() + 1]
                    )
                    times -= not re.search(r"\w", around)
                    if not times:
                        return True
        return False

    def reach(
        self, entered: Mapping[Definition, float], mentions: Iterable[tuple[Definition, str, float]]
    ) -> Proximity:
        """`entered` are known to have run, and only `mentions` lead on from them."""
        found = Proximity(dict(entered), {}, {})
        order = itertools.count()
        waiting: list[tuple[float, int, Definition]] = []

        def offer(target: Definition, weight: float, origin: Definition) -> None:
            if weight > found.definitions.get(target, _FAINTEST):
                found.definitions[target], found.came_from[target] = weight, origin
                heapq.heappush(waiting, (-weight, next(order), target))

        for origin, name, weight in mentions:
            bare = name.lstrip(".")
            found.names[bare] = max(found.names.get(bare, 0), weight)
            for target, share in self._meant_by(origin.source, name):
                offer(target, weight * share, origin)
        for origin, weight in entered.items():
            for target, share in _members(origin):
                offer(target, weight * share * _SHADOWED, origin)
        followed = 0
        while waiting and followed < _MOST_FOLLOWED:
            negated, _, origin = heapq.heappop(waiting)
            if -negated == found.definitions[origin]:
                followed += 1
                for name in origin.names:
                    if name not in found.names:
                        found.names[name] = -negated * _MENTION
                for target, share in self._leads_to(origin):
                    offer(target, -negated * share, origin)
        return found

    def _load(self, source: Source) -> int:
        self.sources[source.path] = source
        if not source.is_code:
            return 0
        self._aliases[source.path] = imports.aliases(source)
        for definition in source.definitions[1:]:
            self._named.setdefault(definition.name, []).append(definition)
        return len(source.lines)

    def _leads_to(self, origin: Definition) -> list[tuple[Definition, float]]:
        if origin not in self._edges:
            names = sorted(references(origin, origin.own_lines))
            meant = (self._meant_by(origin.source, name) for name in names)
            edges = [(target, share * _MENTION) for each in meant for target, share in each]
            self._edges[origin] = edges + _members(origin)
        return self._edges[origin]

    def _meant_by(self, source: Source, name: str) -> list[tuple[Definition, float]]:
        key = source.path, name
        if key not in self._targets:
            mark, name = name[0], name.lstrip(f".{IMPLIED}")
            # Where members need a dot, a bare name is none of them.
            free = mark not in (".", IMPLIED) and source.language in ("python", "javascript", "go")
            original = self._aliases.get(source.path, {}).get(name, name)
            named = self.defined(name) + (self.defined(original) if original != name else [])
            if not named:
                return []
            testing = is_test_file(source.path)
            # Nothing calls a test, and no other file calls what a function defines inside itself.
            visible = [
                each
                for each in named
                if each.kind != "test"
                and not (free and each.kind == "function" and _is_member(each))
                and (
                    each.source is source
                    or (_is_public(each) and (testing or not is_test_file(each.source.path)))
                )
            ]
            local = any(each.source is source and each.kind != "value" for each in visible)
            share = (_IMPLIED if mark == IMPLIED else 1) / (len(visible) or 1) ** _AMBIGUITY
            self._targets[key] = [
                (
                    each,
                    share
                    * (_SHADOWED if local and each.source is not source else 1)
                    * (1 if each.source.path in self.distance else _NOT_IMPORTED),
                )
                for each in visible
            ]
        return self._targets[key]


def _is_member(definition: Definition) -> bool:
    return definition.parent is not None and definition.parent.kind == "type"


def _is_public(definition: Definition) -> bool:
    parent = definition.parent
    return parent is None or parent.kind not in ("function", "test") or parent.start < 3


def _members(definition: Definition) -> list[tuple[Definition, float]]:
    """What may run without being named."""
    if definition.kind == "module":
        return []
    if definition.kind != "type":
        return [(child, _INNER_FUNCTION) for child in definition.children if child.kind != "test"]
    return [(child, _member_share(child)) for child in definition.children]


def _member_share(member: Definition) -> float:
    if member.name in _CONSTRUCTORS or (member.parent and member.name == member.parent.name):
        return _CONSTRUCTOR
    return _OPERATOR if member.name.startswith("__") or member.kind == "value" else _OTHER_MEMBER
