"""Compressing with zstd, then encrypting with age, as streams into an unnamed temporary file."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import zstandard

from agent_time_machine.store.home import sealing
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.platform.reading import read_at
from agent_time_machine.store.remote.packs import CHUNK, OutgoingObject

_LEVEL = 3
# Each thread takes about 25 MB, and costs more than it saves on a small file.
_THREADS, _THREADED_FROM = 2, 16 << 20


class Checksums(NamedTuple):
    size: int
    sha256: str
    encrypted_size: int
    encrypted_sha256: str


def pack(
    fd: int, size: int, spool: IO[bytes], recipients: Sequence[str], report: Callable[[int], None]
) -> tuple[OutgoingObject, Checksums]:
    """Encrypt the first `size` bytes of a file onto the spool, and check that they decrypt."""
    plain = _HashingStream(span(fd, 0, size), report)
    compressor = zstandard.ZstdCompressor(
        _LEVEL, write_checksum=True, threads=_THREADS * (size >= _THREADED_FROM)
    )
    start = spool.tell()
    compressed = _HashingStream(compressor.read_to_iter(plain, read_size=CHUNK, write_size=CHUNK))  # type: ignore[arg-type]
    check_key = sealing.seal_stream(compressed, spool, recipients)
    spool.flush()
    length = spool.tell() - start
    oid = hashlib.sha1(b"blob %d\0" % length, usedforsecurity=False)

    def written() -> Iterator[bytes]:
        return span(spool.fileno(), start, length)

    def named() -> Iterator[bytes]:
        for chunk in written():
            oid.update(chunk)
            yield chunk

    sums = unpack(named(), check_key, "The new archive")
    if (sums.size, sums.sha256) != (plain.size, plain.digest.hexdigest()):
        raise Damaged(
            "The new archive does not decrypt to what went in, and was not sent.",
            hint="Check this machine's disk and memory, then try again.",
        )
    return OutgoingObject(BLOB, oid.digest(), length, written, compressible=False), sums


def unpack(
    chunks: Iterable[bytes], key: Key | None, what: str, out: IO[bytes] | None = None
) -> Checksums:
    """With no key, only the ciphertext is measured. With no `out`, the text is discarded."""
    encrypted, plain = _HashingStream(chunks), _HashingStream((), out=out)
    if key is not None:
        sink: Any = plain
        try:
            with zstandard.ZstdDecompressor().stream_writer(sink, closefd=False) as inflating:
                key.unseal_stream(encrypted, inflating, what)
        except zstandard.ZstdError as error:
            raise Damaged(
                f"{what} is damaged: it does not decompress.", hint="Use another copy of it."
            ) from error
    while encrypted.read(CHUNK):
        pass
    return Checksums(
        plain.size, plain.digest.hexdigest(), encrypted.size, encrypted.digest.hexdigest()
    )


def span(fd: int, start: int, size: int) -> Iterator[bytes]:
    end = start + size
    while start < end and (chunk := read_at(fd, min(CHUNK, end - start), start)):
        start += len(chunk)
        yield chunk


class _HashingStream:
    """A file-like object that counts and hashes the bytes read from it or written to it."""

    def __init__(
        self,
        chunks: Iterable[bytes],
        report: Callable[[int], None] | None = None,
        out: IO[bytes] | None = None,
    ) -> None:
        self.size = 0
        self.digest = hashlib.sha256()
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")
        self._report = report
        self._out = out

    def read(self, size: int) -> bytes:
        if not self._rest:
            self._rest = memoryview(chunk := next(self._chunks, b""))
            self.write(chunk)
        data, self._rest = self._rest[:size], self._rest[size:]
        return bytes(data)

    def write(self, data: bytes) -> int:
        self.size += len(data)
        self.digest.update(data)
        if self._out is not None:
            self._out.write(data)
        if self._report is not None:
            self._report(self.size)
        return len(data)
