"""How well a file's name and place explain a failure, where its lines say nothing."""

import posixpath
import re
from functools import cached_property
from typing import NamedTuple

from agent_time_machine.store.finding.failure_context import FailureContext
from agent_time_machine.store.finding.name_matches import NAMED_IN_ERROR
from agent_time_machine.store.syntax.source import Definition, Source

PROSE, _DATA, _SETTINGS = 0.0002, 0.01, 0.05
_FOLDER_NAMED, _REFERRED_TO = 0.2, 0.3
# The least reach of code whose quoted paths count.
_NEAR = 0.3
# A file that went, when the error is that something is not there.
_MISSED = 6.0
_MISSING = re.compile(r"(?i)no such|\bnot? [^.\n]{0,40}?(?:found|find|exist)|notfound|missing")
_BUILD_FILES = re.compile(r"package\.json|tsconfig|go\.mod|Makefile|pom\.xml|CMake|requirements")
_QUOTED_PATH = re.compile(r"""["'`]([\w./%{}$*-]{1,200}+)(?=["'`])""")


class FileEvidence(NamedTuple):
    score: float
    reason: str = ""
    # The output itself names the file.
    direct: bool = False


class WholeFiles:
    def __init__(self, context: FailureContext) -> None:
        self._context = context
        graph = context.graph
        self._nearby = [source for path, source in graph.sources.items() if path in graph.distance]

    def link(self, path: str, verb: str) -> FileEvidence:
        context, source = self._context, Source(path, [])
        name = source.stem if source.is_code else posixpath.basename(path)
        spelt = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
        if name and (verb != "changes" or not source.is_code) and re.search(spelt, context.said):
            return FileEvidence(
                NAMED_IN_ERROR, f"it {verb} {path}, which the output names", direct=True
            )
        # A message that says "see README.md" does not open that file.
        used = re.compile(spelt + r"[\"'`]" * (source.language == "prose"))
        if name and (
            path in context.graph.distance or any(used.search(each.text) for each in self._nearby)
        ):
            reason = f"it {verb} {path}, which the failing code refers to"
            return FileEvidence(max(self._reach_of(source.stem), _REFERRED_TO), reason)
        if source.is_code:
            return FileEvidence(_SETTINGS)
        missed = _MISSED if verb != "changes" and _MISSING.search(context.errors) else 1
        if named := [(self._folders[up], up) for up in path.split("/")[:-1] if up in self._folders]:
            weight, folder = max(named)
            score = missed * weight * (_DATA if source.language == "prose" else _FOLDER_NAMED)
            return FileEvidence(score, f"it {verb} {path}, and the failing code looks in {folder}")
        if source.language == "prose":
            return FileEvidence(PROSE)
        return FileEvidence(
            missed * (_SETTINGS if source.language or _BUILD_FILES.search(path) else _DATA)
        )

    def _reach_of(self, name: str) -> float:
        return max((weight for each, weight in self._reached if name in each.names), default=0.0)

    @cached_property
    def _reached(self) -> list[tuple[Definition, float]]:
        """The nearest last."""
        reached = (each for reach in self._context.reaches for each in reach.definitions.items())
        return sorted(reached, key=lambda each: each[1])

    @cached_property
    def _folders(self) -> dict[str, float]:
        """Names that the failing code quotes as paths, with its reach. Not its own folders."""
        above = {name for each in self._nearby for name in each.path.split("/")[:-1]}
        found: dict[str, float] = {}
        for definition, weight in self._reached:
            code = "\n".join(definition.source.code[line] for line in definition.own_lines)
            for text in _QUOTED_PATH.findall(code) if weight >= _NEAR else ():
                found |= dict.fromkeys(set(text.split("/")) - above, weight)
        return found
