import base64
import io
import random
import shutil
import ssl
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agent_time_machine.store.model.errors import Damaged, RemoteFailed
from agent_time_machine.store.platform import system
from agent_time_machine.store.remote.network import NetworkRemote
from agent_time_machine.store.remote.packs import ReceivedPack

TOKEN = "not-a-real-token"


@contextmanager
def serving(answer, tls=None):
    """Yields its address, and the Authorization header of each request."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers["Authorization"])
            status, headers, body = answer(self)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}", heard
        server.shutdown()


def test_the_token_follows_no_redirect_and_no_proxy(tmp_path, monkeypatch):
    with (
        serving(lambda _: (404, {}, b"")) as (other, overheard),
        serving(lambda request: (302, {"Location": other + request.path}, b"")) as (ours, heard),
        pytest.raises(RemoteFailed, match="no repository"),
    ):
        monkeypatch.setenv("http_proxy", other)
        NetworkRemote(f"{ours}/a.git", TOKEN, tmp_path).branches()

    assert base64.b64decode(heard[0].split()[1]).decode().endswith(f":{TOKEN}")
    assert overheard == [None]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_token_goes_only_to_a_server_whose_certificate_is_trusted(tmp_path, monkeypatch):
    request = "req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test -addext"
    command = ["openssl", *request.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    with serving(lambda _: (404, {}, b""), tls) as (address, heard):
        remote = NetworkRemote(f"{address}/a.git", TOKEN, tmp_path)
        with pytest.raises(RemoteFailed, match="certificate verify failed"):
            remote.branches()
        assert heard == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        with pytest.raises(RemoteFailed, match="no repository"):
            remote.branches()
        # As in python.org's build for macOS, which has no bundle of its own.
        for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
            monkeypatch.setenv(name, str(tmp_path / "missing"))
        monkeypatch.setattr(system, "_MACOS_CERTIFICATES", str(tmp_path / "cert"))
        with pytest.raises(RemoteFailed, match="no repository"):
            remote.branches()

    assert heard[0].startswith("Basic ")


def test_a_server_that_repeats_the_token_does_not_get_it_printed(tmp_path):
    def repeat(request):
        line = f"ERR bad {TOKEN} in {request.headers['Authorization']}".encode()
        kind = {"Content-Type": "application/x-git-upload-pack-advertisement"}
        return 200, kind, b"%04x%s0000" % (len(line) + 4, line)

    with serving(repeat) as (address, heard), pytest.raises(RemoteFailed) as caught:
        NetworkRemote(f"{address}/a.git", TOKEN, tmp_path).branches()

    assert "[token]" in caught.value.message
    assert TOKEN not in caught.value.message and heard[0][6:] not in caught.value.message


@pytest.mark.skipif(not shutil.which("git"), reason="needs stock git")
@pytest.mark.parametrize("flags", [[], ["--delta-base-offset"]])
def test_a_pack_from_stock_git_is_read_and_a_damaged_one_gives_no_wrong_bytes(tmp_path, flags):
    def git(*words, input=b""):
        command = ["git", "-C", tmp_path, *words]
        return subprocess.run(command, input=input, capture_output=True, check=True).stdout

    def read_all(pack):
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(io.BytesIO(pack), file)
            received = ReceivedPack(file)
            return {name: b"".join(received.stream(bytes.fromhex(name.decode()))) for name in blobs}

    dice, lines = random.Random(0), [b"line %d\n" % number for number in range(500)]
    git("init", "--bare")
    blobs = {}
    for _ in range(12):
        lines[dice.randrange(500)] = dice.randbytes(30)
        blobs[git("hash-object", "-w", "--stdin", input=b"".join(lines))] = b"".join(lines)
    pack = git("pack-objects", "--stdout", *flags, input=b"".join(blobs))

    assert len(pack) < 4000 and read_all(pack) == blobs
    for _ in range(150):
        at = dice.randrange(8, len(pack) - 20)
        broken = pack[:at] + dice.choice([b"", dice.randbytes(1) + pack[at + 1 :]])
        try:
            assert read_all(broken) == blobs
        except Damaged:
            continue
