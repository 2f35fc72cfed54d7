import os
import random

import pytest

from agent_time_machine.store.git.ignore import IgnoreFile
from tests.sampling import slow
from tests.store.stock_git import git, run_git

FOLDERS = [b"a", b"b", b"ab", b"a.o", b"x y"]
FILES = [b"c", b"aa", b"b.o", b"ba.c", b"c ", b"#c", b"!c", b"a\nb", b"*", b"[a", b"c\\", b"c\r"]
PIECES = [
    *(b"a", b"b", b"c", b".o", b".c", b"x y", b" ", b"\\ ", b"\t", b"\r", b"#", b"\\#", b"\\!"),
    *(b"*", b"*", b"*", b"?", b"\\*", b"\\\\", b"[ab]", b"[!a]", b"[a-c]", b"[[:alpha:]]"),
    *(b"[", b"[[:nope:]]", b"[c-a]", b"[a/]"),
]


def random_pattern(rng):
    def segment():
        if rng.random() < 0.4:
            return rng.choice([b"**", b"**", b"***", b"*", *FOLDERS])
        # Versions of git disagree on a `**` that is only part of a name.
        return b"".join(rng.choices(PIECES, k=rng.randint(1, 3))).replace(b"**", b"*?")

    body = b"/".join(segment() for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4])))
    start = rng.choice([b"", b"", b"", b"/", b"!", b"!/"])
    return start + body + rng.choice([b"", b"", b"", b"", b"/", b"/", b"  ", b"\\"])


def verdict(rules, path, is_dir):
    parts = path.split(b"/")
    if any(rules.match(b"/".join(parts[:depth]), True) for depth in range(1, len(parts))):
        return True
    return rules.match(path, is_dir)


@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
def test_verdicts_match_git_check_ignore(tmp_path, seed):
    rng = random.Random(seed)
    git(tmp_path, "init", "-q")
    git(tmp_path, "config", "core.ignoreCase", "false")
    paths = {}
    for _ in range(120):
        parts = rng.choices(FOLDERS, k=rng.randint(0, 4))
        tmp_path.joinpath(*map(os.fsdecode, parts)).mkdir(parents=True, exist_ok=True)
        paths.update({b"/".join(parts[: depth + 1]): True for depth in range(len(parts))})
        paths[b"/".join([*parts, rng.choice(FILES)])] = False
    seen = set()

    for _ in range(100):
        lines = [random_pattern(rng) for _ in range(rng.randint(1, 8))]
        data = rng.choice([b"", b"\xef\xbb\xbf"]) + rng.choice([b"\n", b"\r\n"]).join(lines)
        (tmp_path / ".gitignore").write_bytes(data)
        asked = run_git(tmp_path, "check-ignore", "-vnz", "--stdin", stdin=b"\0".join(paths))
        patterns = asked.stdout.split(b"\0")[2::4]
        expected = {
            path: not pattern.startswith(b"!") if pattern else None
            for path, pattern in zip(paths, patterns, strict=True)
        }
        rules = IgnoreFile(data)

        assert {path: verdict(rules, path, paths[path]) for path in paths} == expected, data
        seen.update(expected.values())

    assert seen == {True, False, None}


def test_the_last_matching_line_wins_whatever_its_shape():
    lines = [b"keep.log", b"*.log", b"k*p.log", b"logs/keep.log", b"logs/*"]
    for last in lines:
        assert IgnoreFile(b"\n".join([*lines, b"!" + last])).match(b"logs/keep.log", False) is False


def test_a_bad_pattern_does_not_spoil_the_others():
    rules = IgnoreFile(b"[oops\nends\\\n*.py[co]\n")

    assert rules.match(b"[oops", False) is None
    assert rules.match(b"ends\\", False) is None
    assert rules.match(b"caf\xe9.pyc", False) is True


def test_patterns_that_make_a_regex_backtrack_still_answer():
    rules = IgnoreFile(b"*a" * 40 + b"*b\n" + b"**/*a*/" * 30 + b"b\n")

    assert rules.match(b"a" * 250, False) is None
    assert rules.match(b"aaaa/" * 200 + b"c", False) is None
    assert rules.match(b"a" * 250 + b"b", False) is True
    assert rules.match(b"aaaa/" * 200 + b"b", False) is True
