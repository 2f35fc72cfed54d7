"""Which files a program may change, besides those that its command line names."""

import re
from collections.abc import Sequence

from agent_time_machine.store.shell import reading
from agent_time_machine.store.shell.reading import words_of

REMOVERS = words_of("rm rmdir unlink trash trash-put rimraf")
_NAMING = REMOVERS | words_of("cp mv mkdir touch chmod tee truncate sed gsed")
_FORMATTERS = words_of("""
    black isort yapf autopep8 autoflake pyupgrade prettier gofmt gofumpt goimports rustfmt
    clang-format shfmt dprint pre-commit jscodeshift protoc
""")
_SERVERS = words_of("""
    uvicorn gunicorn hypercorn flask streamlit jupyter celery vite nodemon http-server live-server
    watchexec storybook
""")
_SERVING = re.compile(r"-*(?:.*[/.:_-])?(?:(?:run)?server?|dev|start|watch|preview|up)(?:[.:].*)?")


def keeps_to_its_names(name: str, words: Sequence[str]) -> bool:
    """Apart from what a build or a test run leaves behind."""
    if name in _NAMING or reading.only_reads(name, words):
        return True
    return reading.is_check(name, words) and not reading.asks_to_rewrite(name, words)


def rewrites(name: str, words: Sequence[str]) -> bool:
    """Whether changing other people's files is what it is run for."""
    return name in _FORMATTERS or (
        not reading.only_reads(name, words) and reading.asks_to_rewrite(name, words)
    )


def serves(name: str, words: Sequence[str]) -> bool:
    """Whether it runs until it is stopped, as `npm run dev` does."""
    if name in _NAMING or reading.only_reads(name, words):
        return False
    short = [word for word in (name, *words[:10]) if len(word) < 200]
    return not _SERVERS.isdisjoint(short) or any(map(_SERVING.fullmatch, short))
