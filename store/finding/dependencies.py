"""Changes to the project's dependencies, as suspects.

Installed packages are not saved. What we have is the edits to manifests and lock files, and the
commands that installed something.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from agent_time_machine.store.dependencies.ecosystems import is_lock_of, managers_of, manifest_in
from agent_time_machine.store.dependencies.installs import Install, installs_in
from agent_time_machine.store.finding.candidates import Candidate
from agent_time_machine.store.finding.commands import Window, recent_commands
from agent_time_machine.store.finding.evidence import Evidence
from agent_time_machine.store.finding.failure_context import FailureContext
from agent_time_machine.store.finding.reliance import Reliance, Use, is_exact
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.model.timeline import Cause, Run, Snapshot
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.redaction.redacting import redact
from agent_time_machine.store.shell.verdicts import read_call

# The newest edits to these files are read, and the rest are judged by name.
_MOST_READ = 12
# A package that was not there before breaks little, and the code that uses it is newer still.
_NEW_PACKAGE = 0.03
# A lock that only follows an edit to its manifest.
_FOLLOWS = 0.02
# An install of we know not what, and one that may be from before the failing code ever passed.
_UNKNOWN_PACKAGES, _NO_PASS_ON_RECORD = 0.05, 0.3
_PLAUSIBLE = 0.5


class Package(NamedTuple):
    name: str
    # Empty where it was not there, or the version is not known.
    before: str
    after: str


class DependencyChange(NamedTuple):
    # Of those that it changed, the one on which the failure rests most. None if none is known.
    package: Package | None
    # None if nothing ties it to the failure.
    use: Use | None
    score: float
    # The snapshot's manifests and lock files, or the install that left no trace in such a file.
    snapshot: Snapshot | None = None
    paths: Sequence[str] = ()
    run: Run | None = None
    install: Install | None = None

    @property
    def time(self) -> float:
        return self.snapshot.time if self.snapshot else self.run.started if self.run else 0

    @property
    def could_explain_it(self) -> bool:
        """On its own, so that no reading of the code can make another suspect certain."""
        return self.score >= _PLAUSIBLE

    @property
    def is_suspect(self) -> bool:
        return self.score >= _UNKNOWN_PACKAGES


class _Edited(NamedTuple):
    packages: list[Package]
    language: str
    folder: str
    is_lock: bool
    # Also its scripts or settings.
    changes_more: bool


class Dependencies:
    def __init__(
        self,
        scene: FailureContext,
        recent: Sequence[Candidate],
        passed: int | None,
        failed: int | None,
    ) -> None:
        """`recent` is newest first. The numbers are of the newest snapshots when the command last
        passed, and when it first failed."""
        self._scene, self._passed, self._failed = scene, passed, failed
        self._workspace = scene.files.privacy.workspace
        self._reliance = cache(partial(Reliance, scene))
        paths = {*filter(managers_of, {each.path for each in recent})}
        listing = [each for each in recent if not each.verb and each.path in paths]
        self._edited = {each: one for each in listing[:_MOST_READ] if (one := self._read(each))}

    def evidence(self, candidate: Candidate, as_a_file: Evidence) -> Evidence | None:
        """None for an edit that only changed packages on which the failure does not rest."""
        if candidate not in self._edited:
            return as_a_file
        package, use, score, *_ = self._judged(candidate)
        changes_more = self._edited[candidate].changes_more
        if changes_more and as_a_file.score >= score:
            return as_a_file
        if package is None or use is None:
            return None
        name = "[-_]".join(map(re.escape, package.name.split("-")))
        spelt = re.compile(rf"(?i)(?<![\w-]){name}(?![\w-])")
        lines = enumerate(self._scene.files.source(candidate.path).text.splitlines(), 1)
        line = next((number for number, text in lines if spelt.search(text)), None)
        reasons = f"it {what_became_of(package)}", use.reason
        is_news = bool(package.before) and candidate.outline.seq > (self._passed or 0)
        direct, connected = is_news and use.is_direct, is_news and use.is_reached
        return Evidence(score, reasons, line, direct=direct, connected=connected)

    def since_the_pass(self, window: Window, session: str | None) -> list[DependencyChange]:
        """The likeliest first."""
        edits = [*self._edits()]
        calls = {one.snapshot.call.id for one in edits if one.snapshot and one.snapshot.call}
        every = self._installs(window, recent_commands(self._workspace, session), calls)
        # An install that names no package most likely carried out those edits.
        installs = (one for one in every if one.package or not edits)
        return sorted([*edits, *installs], key=lambda one: -one.score)

    def _read(self, candidate: Candidate) -> _Edited | None:
        path, edit = candidate.path, candidate.edit
        manager = managers_of(path)[0]
        old, new = (self._reliance(manager.language).listing(path, oid) for oid in edit[2:4])
        if old is None or new is None or not edit.after or edit.old_path != edit.path:
            return None
        packages = []
        for name in sorted(old.versions.keys() | new.versions.keys()):
            was, became = (listing.versions.get(name, set()) for listing in (old, new))
            if was != became:
                packages.append(
                    Package(name, _spelt(was - became or was), _spelt(became - was or became))
                )
        manifest = manifest_in(manager, path)
        folder = path.removesuffix(manifest).rstrip("/") if manifest else posixpath.dirname(path)
        return _Edited(packages, manager.language, folder, not manifest, old.rest != new.rest)

    def _judged(self, candidate: Candidate) -> DependencyChange:
        packages, language, folder, is_lock, _ = self._edited[candidate]
        found = [DependencyChange(next(iter(packages), None), None, 0)]
        for package in packages:
            if use := self._reliance(language).on(package.name, folder):
                score = self._score(use) if package.before else _NEW_PACKAGE
                found.append(DependencyChange(package, use, score))
        best = max(found, key=lambda one: one.score)
        # Only taking back the manifest keeps the next install from locking the same again.
        follows = is_lock and any(
            not other.is_lock
            and (self._passed or 0) < each.outline.seq <= candidate.outline.seq
            and best.package
            and best.package.name in {package.name for package in other.packages}
            for each, other in self._edited.items()
        )
        return best._replace(score=best.score * _FOLLOWS) if follows else best

    def _score(self, use: Use) -> float:
        return use.weight * (_NO_PASS_ON_RECORD if self._passed is None else 1)

    def _edits(self) -> Iterator[DependencyChange]:
        by_snapshot: dict[str, list[Candidate]] = {}
        for each, edited in self._edited.items():
            seq = each.outline.seq
            if edited.packages and (self._passed or 0) < seq <= (self._failed or seq):
                by_snapshot.setdefault(each.outline.id, []).append(each)
        for id, own in by_snapshot.items():
            manifests_first = sorted(own, key=lambda each: self._edited[each].is_lock)
            best = max(map(self._judged, manifests_first), key=lambda one: one.score)
            paths = sorted(each.path for each in own)
            snapshot = self._workspace.snapshots.get(id)
            if snapshot and snapshot.cause is not Cause.RESTORE:  # Which installs nothing.
                yield best._replace(snapshot=snapshot, paths=paths)

    def _installs(
        self, window: Window, runs: Sequence[Run], in_files: set[str]
    ) -> Iterator[DependencyChange]:
        """Those that stand, and whose calls are not `in_files`. `runs` are newest first."""
        every = [(run, install) for run in runs for install in reversed(self._installs_of(run))]
        passed = window.passed.seq if window.passed else 0
        for at, (run, install) in enumerate(every):
            is_late = window.failed is not None and run.seq > window.failed.seq
            if run.seq <= passed or is_late or run.call.id in in_files:
                continue
            language = install.manager.language
            reliance = self._reliance(language)
            later = [one for _, one in every[:at] if one.manager.language == language]
            earlier = [one for each, one in every[at + 1 :] if not passed or each.seq <= passed]
            found = []
            if not install.packages and passed:
                found.append(DependencyChange(None, None, _UNKNOWN_PACKAGES))
            for name, version in install.packages.items():
                pinned = reliance.pinned(name)
                asked = (one.packages[name] for one in earlier if name in one.packages)
                before = next(filter(is_exact, asked), pinned)
                is_replaced = any(
                    name in one.packages or (pinned and not one.packages) for one in later
                )
                changes = version or install.upgrades or install.removes
                if is_replaced or (version and version == before) or not (changes or passed):
                    continue
                use = reliance.on(name)
                score = self._score(use) if use else 0
                package = Package(name, before, version)
                found.append(
                    DependencyChange(package, use, score * (1 if changes else _NEW_PACKAGE))
                )
            if found:
                yield max(found, key=lambda one: one.score)._replace(run=run, install=install)

    def _installs_of(self, run: Run) -> list[Install]:
        """One that failed has installed nothing, unless it was the tests after it that failed."""
        call = run.call
        folder = os.path.normpath(self._workspace.root / os.fsdecode(call.cwd))
        if not any(installs_in(call.command, folder, call.shell)):
            return []
        if call.exit_status and not read_call(call).checks:
            return []
        public = public_call(self._scene.files.privacy, call)
        return [*installs_in(public.command, folder, call.shell)]


def with_their_locks(paths: Iterable[bytes]) -> set[bytes]:
    """Of these, the lock files, and the manifests that the same package managers read."""
    managers = {path: set(found) for path in paths if (found := managers_of(decode_path(path)))}
    locking = {
        one for path, some in managers.items() for one in some if is_lock_of(one, decode_path(path))
    }
    return {path for path, some in managers.items() if some & locking}


def what_became_of(package: Package) -> str:
    name, before, after = package
    if before and after:
        return f"changes {name} from {before} to {after}"
    return f"adds {name} {after}" if after else f"removes {name}"


def _spelt(versions: set[str]) -> str:
    """A version can be an address, with a password in it."""
    return ", ".join(sorted(redact(one) or "any version" for one in versions))
