import os
import random
import sys

import pytest

from agent_time_machine.store.text.patch import Version, file_patch
from tests.store.stock_git import git, run_git
from tests.store.text.samples import distinct_lines, edited, text

FILE, PROGRAM, LINK = 0o100644, 0o100755, 0o120000
NAMES = [b"plain", b"a space", b"end ", b"t\tab", b"new\nline", b'"q\\', b"\xe2\x98\x83", b"x b/y"]
if sys.platform == "linux":
    NAMES.append(b"caf\xe9 au lait")
PIECES = [b"a\n", b"b\n", b"\n", b"c\r\n", b"\r", b"d", b"-- a/x\n", b"\\ No\n", b"@@ -1 +1 @@\n"]


def random_version(rng, pieces):
    mode = rng.choice([None, FILE, FILE, FILE, PROGRAM, LINK])
    if mode == LINK:
        return Version(rng.choice([b"one", b"../two", b"caf\xe9"]), LINK)
    return mode and Version(b"".join(rng.choices(pieces, k=rng.choice([0, 1, 5, 90]))), mode)


def write(path, version):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if version and version.mode == LINK:
        os.symlink(version.data, path)
    elif version:
        with open(path, "wb") as file:
            file.write(version.data)
        os.chmod(path, version.mode & 0o777)


def read(path):
    if os.path.islink(path):
        return Version(os.readlink(path), LINK)
    if not os.path.exists(path):
        return None
    with open(path, "rb") as file:
        return Version(file.read(), PROGRAM if os.stat(path).st_mode & 0o100 else FILE)


@pytest.mark.parametrize(
    ("binary", "pieces"), [(True, PIECES), (True, [*PIECES, b"\0"]), (False, [*PIECES, b"\xff"])]
)
def test_git_applies_our_patches(tmp_path, binary, pieces):
    rng = random.Random(0)
    git(tmp_path, "init", "-q")
    root, wanted, patch = bytes(tmp_path) + b"/", {}, b""
    for number in range(500):
        path = b"%d/%s" % (number, rng.choice(NAMES))
        old, wanted[path] = random_version(rng, pieces), random_version(rng, pieces)
        write(root + path, old)
        patch += file_patch(path, old, wanted[path], binary=binary)

    git(tmp_path, "apply", "--whitespace=nowarn", stdin=patch)

    assert {path: read(root + path) for path in wanted} == wanted


def test_our_patches_read_exactly_like_gits(tmp_path):
    rng = random.Random(0)
    git(tmp_path, "init", "-q")
    olds = {b"%02d" % number: text(rng, distinct_lines) for number in range(50)}
    for name, lines in olds.items():
        write(bytes(tmp_path) + b"/" + name, Version(b"".join(lines), FILE))
    git(tmp_path, "add", ".")
    patch = b""
    for name, lines in olds.items():
        new = Version(b"".join(edited(rng, lines, distinct_lines))[: rng.choice([-1, None])], FILE)
        write(bytes(tmp_path) + b"/" + name, new)
        patch += file_patch(name, Version(b"".join(lines), FILE), new)

    assert patch == git(tmp_path, "diff")


def test_text_in_another_encoding_survives_in_a_patch_that_is_utf8(tmp_path):
    old, new = Version(b"caf\xe9\n", FILE), Version(b"th\xe9\n", FILE)
    write(bytes(tmp_path / "menu"), old)
    git(tmp_path, "init", "-q")
    patch = file_patch(b"menu", old, new)

    assert patch.isascii()
    git(tmp_path, "apply", stdin=patch)
    assert read(bytes(tmp_path / "menu")) == new
    assert run_git(tmp_path, "apply", "--reverse", stdin=patch).returncode == 0
    assert read(bytes(tmp_path / "menu")) == old


def test_without_literals_only_binary_files_go_unshown():
    unshown = file_patch(b"logo", None, Version(b"\0", FILE), binary=False)

    assert unshown.endswith(b"Binary files /dev/null and b/logo differ\n")
    assert file_patch(b"menu", None, Version(b"\xe9\n", FILE), binary=False).endswith(b"+\xe9\n")
