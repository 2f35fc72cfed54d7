"""Unpacking archives for the secret scan. Kingfisher's extractors skip the hard cases."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from typing import IO, Any

_MAX_BYTES = 256 << 20
_STREAMS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip, b"\xfd7zXZ\0": lzma} | {
    b"BZh%d1AY&SY" % level: bz2 for level in range(1, 10)
}
_ZIP = b"PK\3\4"
_ZSTD = b"\x28\xb5\x2f\xfd"
# 7-Zip, RAR and LZ4.
_UNKNOWN = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x04\x22\x4d\x18")


class Unreadable(Exception):
    """Damaged, encrypted, too large, or of a kind that we cannot open."""


def is_archive(start: bytes) -> bool:
    return start.startswith((*_UNKNOWN, *_STREAMS, _ZIP, _ZSTD)) or _is_tar(start)


def _is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\0", b"ustar ")


def members(data: bytes) -> list[bytes]:
    """Empty for a file that is not an archive."""
    import zstandard

    if data.startswith(_UNKNOWN):
        raise Unreadable
    found: list[bytes] = []
    room = _MAX_BYTES

    def take(file: IO[bytes] | None) -> None:
        nonlocal room
        chunks = []
        while file is not None and (chunk := file.read(1 << 20)):
            chunks.append(chunk)
            if (room := room - len(chunk)) < 0:
                raise Unreadable
        found.append(b"".join(chunks))

    source = io.BytesIO(data)
    failures = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)
    try:
        if data.startswith(_ZIP):
            with zipfile.ZipFile(source) as zipped:
                for entry in zipped.infolist():
                    take(zipped.open(entry))
        elif data.startswith(_ZSTD):
            take(zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True))
        elif _is_tar(data):
            with tarfile.open(fileobj=source, mode="r:") as tar:
                for member in tar:
                    take(tar.extractfile(member) if member.isfile() else None)
        elif module := next((m for magic, m in _STREAMS.items() if data.startswith(magic)), None):
            take(module.open(source))
    except (*failures, zipfile.BadZipFile, tarfile.TarError, zstandard.ZstdError) as error:
        raise Unreadable from error
    return found
