"""The programs that take a password or another secret, and where each takes it."""

import functools
import re
from typing import NamedTuple


class Program(NamedTuple):
    names: str
    # Each of these must be among its arguments. "a|b" is either.
    given: str = ""
    # Options whose value is the secret. `-p+` takes it only when joined, as in `-pSECRET`.
    options: str = ""
    # The secret is on its standard input: in this many lines, from the first.
    lines: int = 0
    # The secret is among the operands that follow the words of `given`.
    operands: slice = slice(0)
    # Other options that take a value, which is then no operand.
    valued: str = ""
    # The secret is what follows this, as in `user:SECRET`. With `?` before it, it may be absent.
    after: str = ""
    # Its options end at its first operand: the -S of `sudo pacman -S` is not sudo's.
    leading: bool = False
    # It reads `-abc` as three options.
    clusters: bool = True
    # It ignores the case of its options, which are given here in lower case. Its `/add`, `Z:` and
    # `\\host\share` are no operands.
    is_windows: bool = False


_ALL = 1000
_EVERY, _FIRST, _SECOND, _LAST = slice(None), slice(1), slice(1, 2), slice(-1, None)
_CONTAINERS = "docker podman buildah skopeo nerdctl helm oras crane cosign"
_LDAP = "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldapcompare ldapmodrdn ldappasswd"
_REDIS = "redis-cli valkey-cli"
_SAMBA = "smbclient rpcclient smbget smbcacls smbtree"
_KEYTOOL = "-storepass -keypass -srcstorepass -deststorepass -srckeypass -destkeypass -new"
_AWS_KEYS = "aws_secret_access_key|aws_session_token"
_windows = functools.partial(Program, clusters=False, is_windows=True)

PROGRAMS = (
    # Accounts and disks
    Program("sudo", "-S|--stdin", lines=1, valued="-u -g -h -p -C -D", leading=True),
    Program("su kinit sshpass", lines=1),
    Program("sshpass", options="-p", valued="-f -d -P -p", leading=True),
    Program("passwd smbpasswd vncpasswd kpasswd cryptsetup mkpasswd saslpasswd2", lines=_ALL),
    Program("chpasswd", lines=_ALL, after=":"),
    Program("mkpasswd", operands=_FIRST, valued="-m -S -R --method"),
    Program("useradd usermod groupadd", options="-p"),
    Program("htpasswd", "-b", operands=_LAST, valued="-C -r"),
    Program("htpasswd", "-i", lines=1),
    Program("security", "add-generic-password|add-internet-password", "-w"),
    Program("security", "unlock-keychain|create-keychain|import", "-p -P"),
    Program("secret-tool", "store", lines=_ALL),
    Program("wpa_passphrase", operands=_SECOND, lines=1),
    # Keys and archives
    Program("gpg gpg2", "--passphrase-fd", lines=1),
    Program("openssl", options="-pass -passin -passout -password", after="pass:", clusters=False),
    Program("openssl", options="-k -K -hmac", clusters=False),
    Program("openssl", "stdin|-stdin|fd:0", lines=2, clusters=False),
    Program("openssl", "passwd", operands=_LAST, valued="-salt -in --salt"),
    Program("ssh-keygen", options="-N -P"),
    Program("keytool jarsigner", options=_KEYTOOL, clusters=False),
    Program("zip unzip zipcloak", options="-P"),
    Program("7z 7za 7zr 7zz rar unrar", options="-p+ -hp+", clusters=False),
    Program("ansible-vault", "encrypt_string", operands=_FIRST, lines=_ALL, valued="-n --name"),
    # Servers
    Program("sqlcmd bcp osql isql tsql mosquitto_pub mosquitto_sub ipmitool", options="-P"),
    Program("mysql mysqldump mysqladmin mariadb", options="-p+"),
    Program("mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh", options="-p"),
    Program(_REDIS, options="-a"),
    Program(_REDIS, "AUTH|auth|Auth", operands=_LAST, valued="-h -p -n -u"),
    Program(_REDIS, "requirepass|masterauth|REQUIREPASS|MASTERAUTH", operands=_FIRST),
    Program(_REDIS, "SETUSER|setuser", operands=_EVERY, after=">"),
    Program(_REDIS, lines=_ALL, after="AUTH "),
    Program(_REDIS, lines=_ALL, after="auth "),
    Program("redis-server valkey-server", options="--requirepass --masterauth"),
    Program("mysqladmin mariadb-admin nmcli", "password", operands=_FIRST),
    Program("mosquitto_passwd", "-b", operands=_LAST),
    Program("rabbitmqctl", "add_user|change_password|authenticate_user", operands=_SECOND),
    Program(_LDAP, options="-w"),
    Program("ldappasswd slappasswd", options="-s -a"),
    Program(_SAMBA, options="-U --user", after="%"),
    Program("curl", options="-u -U --user --proxy-user", after=":"),
    Program("lftp", options="-u", after=","),
    Program("openconnect", "--passwd-on-stdin", lines=1),
    # Registries, clouds and stores of secrets
    Program("", "--password-stdin|--token-stdin|--with-token|--with-api-key", lines=_ALL),
    Program(f"{_CONTAINERS} az oc cf", "login", "-p"),
    Program("twine", "upload", "-p"),
    Program("docker podman", "secret create", lines=_ALL),
    Program("gh glab", "secret set", "-b --body", lines=_ALL),
    Program("aws", f"configure set {_AWS_KEYS}", operands=_FIRST, valued="--profile"),
    Program("aws", "secretsmanager", "--secret-string --secret-binary"),
    Program("aws", "put-parameter SecureString", "--value"),
    Program("az", "secret set", "--value"),
    Program("gcloud", "secrets create|add", lines=_ALL),
    Program("kubectl oc", "create secret", "--from-literal", after="="),
    Program("vercel", "env add|update", "--value", lines=_ALL),
    Program("wrangler", "secret put", lines=_ALL),
    Program("firebase", "functions:secrets:set", lines=_ALL),
    Program("netlify", "env:set", operands=_SECOND),
    Program("fly flyctl supabase doppler", "secrets set", operands=_EVERY, after="="),
    Program("fly flyctl", "secrets import", lines=_ALL, after="="),
    Program("heroku dokku", "config:set|config:add", operands=_EVERY, after="="),
    Program("pulumi", "config set --secret", operands=_SECOND, valued="-s --stack"),
    Program("dotnet", "user-secrets set", operands=_SECOND, valued="-p --project"),
    Program("cargo", "login", operands=_FIRST, lines=1, valued="--registry"),
    Program("vault bao", "login|unseal", operands=_FIRST, lines=1, after="?="),
    Program("vault bao", "kv put|patch", operands=_EVERY, after="="),
    # Windows
    _windows("convertto-securestring", options="-string:+", operands=_FIRST, lines=1),
    _windows("net", "user", operands=_SECOND),
    _windows("net", "use", operands=_FIRST),
    _windows("cmdkey", options="/pass:+ /p:+"),
    _windows("schtasks", options="/rp /p"),
    _windows("signtool psexec psexec64 certutil", options="/p -p"),
    _windows("sqlcmd osql bcp", options="/p"),
    _windows("winrs", options="/p:+ -p:+"),
    _windows("plink pscp psftp putty", options="-pw"),
)

_BY_NAME: dict[str, list[Program]] = {}
for _program in PROGRAMS:
    for _name in _program.names.split() or _program.given.split("|"):
        _BY_NAME.setdefault(_name, []).append(_program)
_BETWEEN_WORDS = str.maketrans(dict.fromkeys("'\"`;&|<>()[]{},/\\=", " "))
_WINDOWS_SUFFIX = re.compile(r"\.(?:exe|cmd|bat|ps1)\b")


def programs_called(word: str) -> list[Program]:
    """An entry without a name goes by its option, whatever the program."""
    name = word.rpartition("/")[2].rpartition("\\")[2].lower()
    return _BY_NAME.get(_WINDOWS_SUFFIX.sub("", name), [])


def may_hold_password(text: str) -> bool:
    """A cheap test that spares most texts the shell parser."""
    lower = text.lower()
    words = _WINDOWS_SUFFIX.sub("", lower).translate(_BETWEEN_WORDS).split()
    for name in _BY_NAME.keys() & words:
        for program in _BY_NAME[name]:
            seen = lower if program.is_windows else text
            given = (one.split("|") for one in program.given.split())
            # A short option may stand in a cluster, so only its letter is looked for.
            if not all(any(one.lstrip("-") in seen for one in either) for either in given):
                continue
            options = (one.strip("-+") for one in program.options.split())
            if (
                program.operands != slice(0)
                or (program.lines and ("|" in text or "<" in text))
                or (("-" in text or program.is_windows) and any(one in seen for one in options))
            ):
                return True
    return False
