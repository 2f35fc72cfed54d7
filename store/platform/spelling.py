"""Names as the disk spells them, where it takes several spellings for one file.

macOS's usual volumes ignore case and Unicode form, and Windows' ignore case. But either system can
have a volume that does not, and Linux one that does, down to a single folder. So each folder is
asked, and only by reading: does another spelling of a name lead anywhere?
"""

import os
import time
from typing import AnyStr

from agent_time_machine.store.model.paths import folded
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.stamps import settled_stamp

# Another disk may be mounted in a folder's place.
_REMEMBERED_SECONDS = 60
_MOST_LISTINGS = 100

# Folders that have been seen to tell case apart. On Linux that is soon all that are used.
_telling_apart: set[bytes] = set()
# Those of them that have only such folders above them.
_exact_all_the_way: set[bytes] = set()
_since = 0.0
# For a folder that does not: its stamp, and its names by their folded form.
_listings: dict[bytes, tuple[int | None, dict[bytes, list[bytes]]]] = {}


def real_path(path: AnyStr | os.PathLike[AnyStr]) -> AnyStr:
    """As `os.path.realpath`, with each name that exists spelt as it is on disk."""
    real = os.path.realpath(path)
    spelt = on_disk(os.fsencode(real))
    return os.fsdecode(spelt) if isinstance(real, str) else spelt


def on_disk(absolute: bytes) -> bytes:
    """The same for a normalised path, whose links are left as they are."""
    _forget_old()
    separator, names = os.sep.encode(), []
    if os.altsep:
        absolute = absolute.replace(os.altsep.encode(), separator)
    if absolute.isascii() and absolute.rpartition(separator)[0] in _exact_all_the_way:
        return absolute
    drive, rest = os.path.splitdrive(absolute)
    folder, is_exact = drive + separator, absolute.isascii()
    for name in rest.split(separator)[1:]:
        names.append(_spelt(folder, name))
        is_exact = is_exact and folder in _telling_apart
        folder += names[-1] + separator
    if is_exact:
        _exact_all_the_way.add(absolute.rpartition(separator)[0])
    return separator.join([drive, *names])


def respelt(folder: bytes, names: list[bytes]) -> dict[bytes, bytes]:
    """Those of these names that the folder has in another spelling, each with that spelling."""
    _forget_old()
    folder += os.sep.encode()
    if folder in _telling_apart:
        names = [name for name in names if not name.isascii()]
    return {name: spelt for name in names if (spelt := _spelt(folder, name)) != name}


def folds_case(folder: bytes) -> bool:
    """An empty or missing folder is taken to be like the one above it. In doubt it is true."""
    while True:
        try:
            names = {name for name in fs.listdir(folder) if name != name.swapcase()}
        except (OSError, ValueError):
            names = set()
        if name := next(iter(names), None):
            other = name.swapcase()
            return other not in names and _exists(os.path.join(folder, other))
        if folder == (folder := os.path.dirname(folder)):
            return True


def _spelt(folder: bytes, name: bytes) -> bytes:
    """`folder` ends in its separator."""
    if name.isascii() and (folder in _telling_apart or name == name.swapcase()):
        return name
    if not _exists(folder + name):
        return name
    if not any(_exists(folder + other) for other in _other_spellings(name)):
        if name.isascii():
            _telling_apart.add(folder)
        return name
    listed = _listing(folder).get(folded(name), [name])
    if name in listed:
        return name
    # A volume that folds only Unicode form may hold `É` beside `é`.
    return next((one for one in listed if _is_same(folder + one, folder + name)), listed[0])


def _other_spellings(name: bytes) -> set[bytes]:
    others = {name.swapcase()}
    if not name.isascii():
        from unicodedata import normalize

        text = os.fsdecode(name)
        forms = (text.swapcase(), normalize("NFC", text), normalize("NFD", text))
        others |= {form.encode(errors="surrogateescape") for form in forms}
    return others - {name}


def _listing(folder: bytes) -> dict[bytes, list[bytes]]:
    stamp = settled_stamp([os.fsdecode(folder)], time.time_ns())
    known, names = _listings.get(folder, (None, {}))
    if stamp is None or stamp != known:
        names = {}
        try:
            for name in fs.listdir(folder):
                names.setdefault(folded(name), []).append(name)
        except OSError:
            return {}
        if len(_listings) >= _MOST_LISTINGS:
            _listings.clear()
        _listings[folder] = stamp, names
    return names


def _exists(path: bytes) -> bool:
    try:
        fs.lstat(path)
    except (OSError, ValueError):
        return False
    return True


def _is_same(one: bytes, other: bytes) -> bool:
    try:
        return os.path.samestat(fs.lstat(one), fs.lstat(other))
    except OSError:
        return False


def _forget_old() -> None:
    global _since
    if (now := time.monotonic()) > _since + _REMEMBERED_SECONDS:
        _telling_apart.clear()
        _exact_all_the_way.clear()
        _since = now
