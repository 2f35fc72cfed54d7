"""Looking for a secret in every file of a home, inflated, and in every object, as git reads it."""

import os
import subprocess
import tempfile
import zlib

from tests.store.stock_git import ENVIRONMENT


def in_the_clear(home, secret):
    """The files and object folders that give it away."""
    needle, files = secret.encode(), [path for path in home.rglob("*") if path.is_file()]
    found = [path for path in files if any(needle in text for text in _texts(_bytes_of(path)))]
    folders = {path.parent.parent for path in files if path.suffix == ".idx"}
    return found + [folder for folder in folders if needle in _every_object(folder)]


def _bytes_of(path):
    """To close one of SQLite's files in this process would drop the locks that it holds."""
    if ".db" in path.name:
        return subprocess.run(["cat", path], check=True, capture_output=True).stdout
    return path.read_bytes()


def _texts(data):
    """The bytes, and each zlib stream that starts anywhere in them."""
    yield data
    at, view = -1, memoryview(data)
    while (at := data.find(b"x", at + 1)) >= 0:
        if int.from_bytes(data[at : at + 2]) % 31 == 0:
            try:
                yield zlib.decompressobj().decompress(view[at:])
            except zlib.error:
                continue


def _every_object(folder):
    """With deltas resolved."""
    hash_name = "sha256" if folder.name.endswith("-sha256") else "sha1"
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | ENVIRONMENT | {"GIT_DIR": empty}
        init = ["git", "init", "-q", "--bare", f"--object-format={hash_name}"]
        subprocess.run(init, env=environment, check=True)
        environment["GIT_OBJECT_DIRECTORY"] = str(folder)
        every = ["git", "cat-file", "--batch-all-objects", "--batch"]
        return subprocess.run(every, env=environment, check=True, capture_output=True).stdout
