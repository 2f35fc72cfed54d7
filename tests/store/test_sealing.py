import errno
import io

import pytest

from agent_time_machine.store.home import sealing
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import BadInput, Damaged, WrongKey


def test_every_recipient_opens_it_and_nobody_else():
    one, two, stranger = Key.new(), Key.new(), Key.new()

    sealed = sealing.seal(b"text", one.recipients + two.recipients)

    assert one.unseal(sealed, "it") == two.unseal(sealed, "it") == b"text"
    with pytest.raises(WrongKey):
        stranger.unseal(sealed, "it")


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-1], lambda b: b[:-9] + bytes(9), lambda b: b"", lambda b: b[:70_000]]
)
def test_damage_is_not_taken_for_a_wrong_key(damage):
    key = Key.new()
    damaged = damage(sealing.seal(bytes(200_000), key.recipients))

    with pytest.raises(Damaged):
        key.unseal(damaged, "it")
    with pytest.raises(Damaged):
        key.unseal_stream(io.BytesIO(damaged), io.BytesIO(), "it")


def test_a_disk_that_fills_on_the_last_chunk_is_reported():
    class Filling(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > 70_000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    with pytest.raises(OSError, match="No space"):
        sealing.seal_stream(io.BytesIO(bytes(70_000)), Filling(), Key.new().recipients)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_works_however_it_was_saved(tmp_path, encoding):
    key, path = Key.new(), tmp_path / "key"
    key.save(path)
    path.write_bytes(("\n" + path.read_text()).replace("\n", " \r\n").encode(encoding))

    assert Key.load(path).recipients == key.recipients


def test_no_error_repeats_a_private_key(tmp_path):
    Key.new().save(path := tmp_path / "key")
    secret = path.read_text().split()[-1]
    path.write_text(secret[:-1])

    with pytest.raises(BadInput, match="A private key is not") as as_recipient:
        sealing.check_recipient(secret)
    with pytest.raises(WrongKey) as cut_short:
        Key.load(path)

    assert secret[20:40] not in str(vars(as_recipient.value)) + str(vars(cut_short.value))
