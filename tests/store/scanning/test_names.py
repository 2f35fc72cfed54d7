import pytest

from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.scanning.rules import is_regenerable

CREDENTIALS = """
    .env .ENV api/.env.local .env.production.local .env-prod prod.env .envrc .envrc.local
    tls/server.pem Server.KEY cert.p12 id_ed25519 .ssh/id_rsa id_rsa_work id_ed25519_sk auth.json
    credentials.json .netrc .npmrc .pypirc .git-credentials .aws/credentials x/.kube/config
    .env~ #.env# .#.env .env.swp .id_rsa.swp .auth.json.swo auth.json.bak server.key.orig
    .netrc.~1~ .aws/credentials.old prod.env.20240101 service-account.json client_secret_12-a.json
    ssh_host_rsa_key
"""
ORDINARY = """
    .env.example .env.sample .env.template .env.local.example example.env .env.example.bak
    id_utils.py id_rsa.pub id_rsa_parser.py credentials.py secrets.ts auth.js env key keys.py
    environment.yml .environment docs/credentials config .git/config config.json not.aws/credentials
    service.json service_account.py main.py.bak libz.so.1 ~ .swp ssh_host_rsa_key.pub
"""


def test_credentials_and_editors_copies_of_them_are_known_by_name():
    assert [path for path in CREDENTIALS.split() if not is_credential(path.encode())] == []


def test_templates_public_keys_and_source_files_are_not_credentials():
    assert [path for path in ORDINARY.split() if is_credential(path.encode())] == []


@pytest.mark.parametrize("name", ["node_modules", "target", "dist", "__pycache__", "a.egg-info"])
def test_build_output_is_regenerable_by_name(tmp_path, name):
    assert is_regenerable(bytes(tmp_path / name))


@pytest.mark.parametrize("marker", ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"])
def test_a_folder_of_another_name_is_regenerable_once_a_tool_marks_it(tmp_path, marker):
    (tmp_path / "env").mkdir()
    assert not is_regenerable(bytes(tmp_path / "env"))

    (tmp_path / "env" / marker).touch()
    assert is_regenerable(bytes(tmp_path / "env"))


@pytest.mark.parametrize("name", ["data", "out", "tmp", "logs", "notes"])
def test_folders_where_people_keep_work_are_never_regenerable(tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "CACHEDIR.TAG").touch()

    assert not is_regenerable(bytes(tmp_path / name))
