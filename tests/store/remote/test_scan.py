import base64
import gzip
import io
import sys
import tarfile
import zipfile

import pytest
import zstandard

from agent_time_machine.store.model.errors import SecretsFound
from agent_time_machine.store.remote import scan as scanning
from agent_time_machine.store.remote.scan import SecretScan
from tests.store.remote.planted import keys

KEY = keys()["github"][0].encode()
ONLY_TALK = """\
---
name: deploy
description: Needs a GitHub token and an API key; never print the password.
---
Set `GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx` or OPENAI_API_KEY=sk-your-key-here.
export API_KEY="${API_KEY}"  # or API_KEY=$(pass show service/api2)
curl -H "Authorization: Bearer $TOKEN" -H "Authorization: Bearer <your-token>" https://example.com
curl -u user:password https://example.com
token = os.environ["SERVICE_TOKEN"]; password = getpass.getpass("Password: ")
access_token = response.json()["access_token"]; secret = settings.oauth2_client_secret
token: OAuth2PasswordBearerWithCookie = Depends(oauth2_scheme)
password: ${{ secrets.DB_PASSWORD }}
password: required, at least 12 characters. The password is stored in 1Password.
max_tokens: 4096, token_limit = 128000, tokenizer: sentence-transformers/all-MiniLM-L6-v2
DATABASE_URL=postgres://user:password@localhost/db, or postgres://app:${PASSWORD}@db/shop
AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE
private_key = "/etc/ssl/private/server2048.key"
A key file starts with `-----BEGIN OPENSSH PRIVATE KEY-----`; never commit one.
Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8, run 550e8400-e29b-41d4-a716-446655440000.
for(i in{radio:!0,password:!0,image:!0})t[i]=f(i);a.password=e2.value||n,b=1
client.login(username="test", password="testpass123")
See the task-management-and-risk-assessment-2026-edition skill.
"""


@pytest.fixture
def scan(project):
    project.home.create()
    return SecretScan(project.home, token="plainlookingwords")


@pytest.mark.parametrize("kind", keys())
def test_a_planted_key_is_found_on_its_line(scan, kind):
    for seed in range(10):
        found = scan.file(b"a.md", f"# Notes\r\n\r\n{keys(seed)[kind][0]}\r\n".encode())

        assert [finding[:2] for finding in found] == [("a.md", 3)], seed


def test_text_that_only_talks_about_secrets_passes(scan):
    assert scan.file(b"SKILL.md", ONLY_TALK.encode()) == []


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inside.txt", data)
    return file.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:xz") as archive:
        (member := tarfile.TarInfo("inside")).size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


@pytest.mark.parametrize(
    "hide",
    [
        lambda key: key + b"  # kingfisher:ignore gitleaks:allow betterleaks:allow",
        lambda key: b"\0\1\2\xff" + key,
        lambda key: b"word " * 100_000 + key,
        lambda key: key.decode().encode("utf-16"),
        base64.b64encode,
        gzip.compress,
        zstandard.compress,
        lambda key: tarred(zipped(key)),
    ],
)
def test_no_comment_or_wrapping_hides_a_key(scan, hide):
    assert scan.file(b"file", hide(KEY))
    assert not scan.file(b"file", hide(b"nothing to see here, only a few words"))


def test_what_cannot_be_read_is_a_finding(scan):
    (found,) = scan.file(b"cut.zip", zipped(b"text")[:-30])

    assert str(found) == "cut.zip (an archive that cannot be scanned)"


def test_the_remote_s_own_token_and_a_key_in_a_name_are_found_and_not_shown(scan):
    assert str(*scan.file(b"a", b"\nuse plainlookingwords")) == "a:2 (the remote's token)"
    assert str(*scan.names([b"ok", b"notes/" + KEY])) == "notes/[secret] (a secret in its name)"


def test_a_scanner_that_cannot_load_stops_everything(scan, monkeypatch):
    monkeypatch.setattr(scanning, "_loaded", [])
    monkeypatch.setitem(sys.modules, "kingfisher_sdk", None)

    with pytest.raises(SecretsFound, match="could not run"):
        scan.file(b"a", b"harmless")
