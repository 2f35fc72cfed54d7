"""Telling data that is compressed already, as video is, from the rest."""

from isal import isal_zlib

_SAMPLES, _SAMPLE_BYTES, _SAMPLED_FROM = 8, 1024, 64 << 10


def is_dense(data: bytes) -> bool:
    """Going by samples from all through it. Small data never counts."""
    if len(data) < _SAMPLED_FROM:
        return False
    starts = range(0, len(data), len(data) // _SAMPLES)
    sample = b"".join(data[start : start + _SAMPLE_BYTES] for start in starts)
    return len(isal_zlib.compress(sample, 1)) >= len(sample)
