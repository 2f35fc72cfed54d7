"""Patches and file contents: exact bytes for a pipe, harmless text for a terminal."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.cli.terminal import bold, cyan, dim, green, is_terminal, red, say


def write_patch(chunks: Iterable[bytes]) -> None:
    if is_terminal(sys.stdout):
        _write_lines(patch_lines(chunks))
    else:
        _write_exactly(chunks)


def write_content(size: int, pieces: Iterator[bytes]) -> None:
    content = chain([first := next(pieces)], pieces)
    if not is_terminal(sys.stdout):
        _write_exactly(content)
    elif b"\0" in first[:8000]:
        say(f"Binary, {size:,} bytes. Redirect the output to a file to get them.", err=True)
    else:
        _write_lines(_visible(line.removesuffix(b"\r")) for line in _split(content))


def patch_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    # A removed line "-- x" looks like a header, so a line's part is told by where it stands.
    part = "header"
    for raw in _split(chunks):
        if raw.startswith(b"diff --git "):
            part = "header"
        elif part == "binary":
            continue
        elif raw.startswith(b"@@"):
            part = "hunk"
        elif raw == b"GIT binary patch":
            part = "binary"
        line = _visible(raw)
        if part == "binary":
            yield dim("binary content differs")
        elif part == "header":
            yield bold(line)
        else:
            yield {"@": cyan, "+": green, "-": red, "\\": dim}.get(line[:1], str)(line)


def _visible(line: bytes) -> str:
    return "\t".join(map(printable, line.decode(errors="backslashreplace").split("\t")))


def _split(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
    if rest:
        yield rest


def _write_lines(lines: Iterator[str]) -> None:
    while batch := list(islice(lines, 200)):
        say(*batch)


def _write_exactly(chunks: Iterable[bytes]) -> None:
    for chunk in chunks:
        # Under PYTHONUNBUFFERED the stream is raw, and may take only a part.
        left = memoryview(chunk)
        while left:
            left = left[sys.stdout.buffer.write(left) :]
    sys.stdout.buffer.flush()
