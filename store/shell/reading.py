"""The programs that only read or test, and those that only start another."""

import os
import re
from collections.abc import Sequence

from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.programs import git_command


def words_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READERS = words_of("""
    ls cat head tail less more grep egrep fgrep rg ag wc stat file du df pwd echo printf which type
    whoami id date uname hostname printenv env true false : test [ [[ sleep wait exit set diff cmp
    comm cut tr nl tac seq sort uniq column basename dirname realpath readlink jq od hexdump strings
    md5sum sha1sum sha256sum shasum ps pgrep lsof tree bat tm
""")
CHECKERS = words_of("mypy pyright flake8 pylint shellcheck")
_GIT_READERS = words_of("""
    status diff log show blame grep ls-files ls-tree rev-parse rev-list describe shortlog cat-file
    branch remote tag reflog fetch push add check-ignore merge-base
""")
_GIT_EDITS = words_of("add remove rm rename set-url set-head set-branches prune expire delete drop")
_TEST_RUNNERS = words_of("""
    pytest py.test unittest nose2 tox nox jest vitest mocha ava rspec phpunit pest ctest bats
""")
# These run tests when their first operand says so.
_TASK_RUNNERS = words_of("""
    npm pnpm yarn bun deno cargo go make just mvn mvnw gradle gradlew dotnet swift mix rake rails
    zig flutter dart playwright hatch manage.py
""")
_TEST_TASK = re.compile(r"(?:t|tests?|nextest)(?:[:_-].*)?")
_TEST_SCRIPT = re.compile(r"(?:test_.*|.*_test|(?:run_?)?tests?)\.(?:py|sh)|.*\.test\.[cm]?js")
# With one of these, a runner or a linter only says something of itself or lists the tests.
_QUESTIONS = words_of("""
    --version --help -h --collect-only --co --fixtures --markers --setup-plan --listTests
    --showConfig --list-tests --list -list --no-run --dry-run --show-only --listenvs
""")
_LINTERS = words_of("ruff eslint tsc biome stylelint rubocop golangci-lint")
_CHECK_TASK = re.compile(r"(?:lint|check|typecheck|build|clippy|vet|verify|spec)(?:[:_-].*)?")
_BUILDERS = words_of("webpack rollup esbuild ninja sphinx-build javac")
# These build when their first operand says so.
_FRAMEWORKS = words_of("vite next nuxt astro ng parcel gatsby mkdocs bazel turbo nx")
_BUILD_TASK = re.compile(r"(?:build|compile|package|assemble|all)(?:[:_-].*)?")
_REWRITES = re.compile(
    r"-u|--?(?:\w+-)*(?:update|fix|write|bless|regen|accept|apply|auto-?correct).*|.*[:_-]update.*"
)
# As in `npm run lint:fix` and `make test format`.
_REWRITING_TASK = re.compile(r"(?:[^/]*[:_-])?(?:format|fmt|fix|generate)(?:[:_-][^/]*)?")
# An environment of tox or nox can run anything, so only these count as checks.
_CHECKING_ENVIRONMENT = re.compile(
    r"(?:py(?:py)?|[\d.]+|tests?|unit|integration|e2e|cov(?:erage)?|lint|flake8|mypy|typ(?:e|es|ing)"
    r"|typecheck|docs?)[\d.]*(?:[-_(].*)?"
)
# As in `UPDATE_SNAPSHOTS=1 pytest`, `INSTA_UPDATE=always cargo test` and `TRYBUILD=overwrite`.
_REWRITING_VARIABLE = re.compile(
    r"(?i)(?:\w*_)?(?:update|regen|bless|accept|overwrite|rewrite|record|golden)\w*="
    r"(?!(?:0|no|none|false|)$).*|\w+=(?:overwrite|update|record)"
)

# For each: the options that take a value, and how many operands come before the command.
_STARTERS = {
    "sudo": ("-u -g -h -p", 0),
    "doas": ("-u", 0),
    "env": ("-u", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "timeout": ("-k -s", 1),
    "npx": ("-p --package", 0),
    "uvx": ("--from --with -p --python", 0),
    **dict.fromkeys(("command", "builtin", "exec", "nohup", "setsid", "time", "bunx"), ("", 0)),
}
_RUNS = {"uv": "run", "poetry": "run", "pipenv": "run", "pdm": "run", "pixi": "run"}
_RUNS |= {"bundle": "exec", "pnpm": "exec", "npm": "exec", "coverage": "run"}


def started_by(name: str, words: Sequence[str]) -> list[str]:
    """The command that this one only starts, if it does."""
    if name in _STARTERS:
        valued, skipped = _STARTERS[name]
        arguments = Arguments(words, valued, leading=True)
        asks = name == "command" and arguments.has("-v -V")
        return ["which"] if asks else arguments.operands[skipped:]
    if words and _RUNS.get(name) == words[0]:
        return Arguments(words[1:], "--with --extra --group -p --python", leading=True).operands
    if re.fullmatch(r"py|python[0-9.]*", name):
        rest = Arguments(["--" if w == "-m" else w for w in words], "-X -W -c", leading=True)
        script = os.path.basename("".join(rest.operands[:1]))
        if script in _TEST_RUNNERS | {"manage.py", "mypy"} or _TEST_SCRIPT.fullmatch(script):
            return rest.operands
    return []


def only_asks(name: str, words: Sequence[str]) -> bool:
    """As `pytest --version` does."""
    known = _is_test_command(name, words) or name in CHECKERS or name in _LINTERS
    return known and (not _QUESTIONS.isdisjoint(words) or list(words) == ["-V"])


def is_check(name: str, words: Sequence[str]) -> bool:
    """Whether it runs tests, a linter or a build, whose result is a verdict on the files."""
    if only_asks(name, words):
        return False
    task = _task(words)
    if _builds(name, words) or (
        name in _TASK_RUNNERS and (_CHECK_TASK.fullmatch(task) or task in _LINTERS)
    ):
        return _QUESTIONS.isdisjoint(words)
    return runs_tests(name, words) or name in CHECKERS or (name in _LINTERS and task != "format")


def _builds(name: str, words: Sequence[str]) -> bool:
    task = _task(words)
    if name in _TASK_RUNNERS or name in _FRAMEWORKS:
        return bool(_BUILD_TASK.fullmatch(task)) or (
            name == "make" and (not task or task.isdigit())
        )
    return name in _BUILDERS or (name == "cmake" and "--build" in words)


def runs_tasks(name: str) -> bool:
    return name in _TASK_RUNNERS or name in _BUILDERS or name in _FRAMEWORKS


def runs_tests(name: str, words: Sequence[str]) -> bool:
    return _is_test_command(name, words) and not only_asks(name, words)


def _task(words: Sequence[str]) -> str:
    operands = [one for one in Arguments(words, "-C --prefix --filter").operands if one != "run"]
    return os.path.basename("".join(operands[:1]))


def _is_test_command(name: str, words: Sequence[str]) -> bool:
    first = _task(words)
    if name in _TASK_RUNNERS:
        return bool(_TEST_TASK.fullmatch(first)) or first in _TEST_RUNNERS
    if name in ("node", "sh", "bash"):
        return "--test" in words or bool(_TEST_SCRIPT.fullmatch(first))
    return name in _TEST_RUNNERS or bool(_TEST_SCRIPT.fullmatch(name))


def asks_to_rewrite(name: str, words: Sequence[str]) -> bool:
    """Whether these arguments make a test runner, a linter or a task runner change files."""
    words = [word for word in words if len(word) < 200]
    tasks = Arguments(words).operands * (name in _TASK_RUNNERS and name not in ("cargo", "go"))
    if name in ("tox", "nox"):
        options = "-e -s --session --sessions"
        tasks = [
            one for each in Arguments(words, options).values(options) for one in each.split(",")
        ]
        if not all(map(_CHECKING_ENVIRONMENT.fullmatch, tasks)):
            return True
    return any(map(_REWRITES.fullmatch, words)) or any(map(_REWRITING_TASK.fullmatch, tasks))


def sets_rewriting(assignment: str) -> bool:
    return len(assignment) < 200 and _REWRITING_VARIABLE.fullmatch(assignment) is not None


def only_looks(name: str, words: Sequence[str]) -> bool:
    """Whether it leaves everything as it was, which is more than leaving the files alone.

    `git branch` and `git branch -D f` both write no file here, and only the first only looks.
    """
    if list(words) in (["--version"], ["--help"]):
        return True
    if name == "git":
        return _git_only_looks(*git_command(words)[1:])
    return only_reads(name, words) or is_check(name, words)


def _git_only_looks(command: str, words: Sequence[str]) -> bool:
    arguments = Arguments(words, "--contains --merged --no-merged --points-at --sort --format")
    operands = arguments.operands
    if command in ("branch", "tag"):
        changes = arguments.has("-m -M -u --unset-upstream --set-upstream-to")
        return not changes and (not operands or arguments.has("-l --list"))
    if command in ("remote", "reflog"):
        return not operands or operands[0] not in _GIT_EDITS
    if command in ("stash", "worktree", "submodule"):
        return operands[:1] in (["list"], ["show"], ["status"])
    if command == "config":
        return len(operands) < 2 and not arguments.has("--unset --unset-all --remove-section")
    return command in _GIT_READERS and command not in ("add", "push")


def only_reads(name: str, words: Sequence[str]) -> bool:
    """Apart from what `programs` finds in its arguments."""
    if _is_test_command(name, words):
        return not asks_to_rewrite(name, words)
    if name == "git":
        _, command, rest = git_command(words)
        return command in _GIT_READERS and not any(w.startswith("--output") for w in rest)
    if name == "find":
        return not any(w.startswith(("-exec", "-ok", "-delete", "-fprint", "-fls")) for w in words)
    if name == "sed":
        return words[:1] == ["-n"] and bool(re.fullmatch(r"[0-9,$;p]+", "".join(words[1:2])))
    if name == "tm":
        return words_of("export bisect setup uninstall --to").isdisjoint(words)
    return name in _READERS or name in CHECKERS
