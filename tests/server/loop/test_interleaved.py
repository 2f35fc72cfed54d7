"""Two sessions and a person take turns in the same files, in seeded random stories.

Every line that is written is unique and names its writer, so the text itself says whose it is.
"""

import random
from collections import Counter
from itertools import count

import pytest

from tests.server.loop.daily import CODEX, applied, commits, said, signed, start

SESSIONS = [{"agent": "claude-code", "session": "s1"}, CODEX]
SEEDS = range(20)

pytestmark = pytest.mark.slow


class Story:
    """With `trespassing`, each may also change the lines that another has written."""

    def __init__(self, project, seed, *, trespassing):
        self.project, self._random, self._trespassing = project, random.Random(seed), trespassing
        self._numbers = count()
        self.first = {name: "".join(self._new("base", 10)) for name in ("a.py", "b.txt")}
        start(project, self.first)
        # For each prompt: its first call, and the files before that.
        self.began = {}
        # For each writer, +1 for a line that it added and -1 for one that it removed.
        self.did = {}
        self._prompts = {}

    def go_on(self, turns):
        for _ in range(turns):
            session = self._random.choice([*SESSIONS, None])
            if session is None:
                self.project.snapshot(self._edit("person"))
                continue
            name = session["session"]
            if name not in self._prompts or self._random.random() < 0.25:
                self._prompts[name] = f"prompt{next(self._numbers)}"
                self.project.prompt(self._prompts[name], **session)
            before, writer = self.project.files(), self._prompts[name]
            self.began.setdefault(
                writer, (self.project.edit(self._edit(writer), **session), before)
            )

    def signed_by(self, writer):
        did = self.did[writer].items()
        return sorted(("+" if times > 0 else "-") + line[:-1] for line, times in did if times)

    def _edit(self, writer):
        choose, files = self._random, self.project.files()
        if choose.random() < 0.08:
            name, lines = f"new{next(self._numbers)}.py", []
        else:
            name = choose.choice([n for n in sorted(files) if self._may_touch(writer, files[n])])
            lines = files[name].splitlines(keepends=True)
        at = choose.choice([len(lines), choose.randrange(len(lines) + 1)])
        went = lines[at : at + choose.choice([0, 1, 1, 2])]
        if not all(self._may_touch(writer, line) for line in went) or len(went) == len(lines):
            went = []
        came = self._new(writer, choose.choice([0, 1, 1, 3]) if went else choose.choice([1, 3]))
        self.did.setdefault(writer, Counter()).update(came)
        self.did[writer].subtract(went)
        return {name: "".join([*lines[:at], *came, *lines[at + len(went) :]])}

    def _may_touch(self, writer, text):
        return self._trespassing or "base_" in text or f"{writer}_" in text

    def _new(self, writer, how_many):
        numbers = (next(self._numbers) for _ in range(how_many))
        return [f"{writer}_{n} = {self._random.getrandbits(40)}\n" for n in numbers]


def lines_of(files):
    return Counter(line for text in files.values() for line in text.splitlines())


@pytest.mark.parametrize("seed", SEEDS)
def test_each_patch_applies_is_its_prompts_alone_and_all_add_up(repository, tmp_path, seed):
    story = Story(repository, seed, trespassing=False)
    story.go_on(24)

    total = story.signed_by("person")
    for prompt, (call, before) in story.began.items():
        patch = repository.tm("diff", "--turn", call).stdout
        after = applied(patch, before, tmp_path / prompt)
        assert sorted(signed(patch)) == story.signed_by(prompt)
        assert lines_of(after) - lines_of(before) == Counter(
            line[1:] for line in signed(patch) if line[0] == "+"
        )
        total += signed(patch)

    came, went = (Counter(line[1:] for line in total if line[0] == sign) for sign in "+-")
    assert lines_of(story.first) + came - went == lines_of(repository.files())


@pytest.mark.parametrize("seed", SEEDS)
def test_commits_now_and_then_leave_exactly_the_persons_lines(repository, seed):
    story = Story(repository, seed, trespassing=False)
    for session in (["--session", "s2"], []):
        story.go_on(14)
        files = repository.files()
        repository.tm("commit", "--yes", *session * ("s2" in story._prompts))
        assert repository.files() == files

    for prompt, lines in commits(repository):
        assert all(line.startswith((f"+{prompt}_", f"-{prompt}_", "-base_")) for line in lines)
    said(repository, "add", "-A")
    assert sorted(signed(said(repository, "diff", "--cached"))) == story.signed_by("person")


@pytest.mark.parametrize("seed", SEEDS)
def test_with_changes_to_each_others_lines_nothing_is_lost_or_misplaced(repository, seed):
    story = Story(repository, seed, trespassing=True)
    story.go_on(24)

    for prompt, (call, _) in story.began.items():
        added = {one for one in signed(repository.tm("diff", "--turn", call).stdout) if one < "-"}
        assert added <= {*story.signed_by(prompt)}
        on_disk = lines_of(repository.files())
        assert {one for one in story.signed_by(prompt) if one[1:] in on_disk} <= added
    repository.tm("commit", "--yes", status=None)
    for prompt, lines in commits(repository):
        assert all(line.startswith((f"+{prompt}_", "-")) for line in lines)
    repository.tm("commit", "--yes", "--with-others")

    said(repository, "add", "-A")
    left = signed(said(repository, "diff", "--cached"))
    assert [line for line in left if not line.startswith(("+person_", "-"))] == []
    assert not {line[1:] for line in left if line[0] == "-"} & {*lines_of(repository.files())}
    assert repository.json("commit", "--dry-run")["commits"] == []
