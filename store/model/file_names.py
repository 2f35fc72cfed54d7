"""What a name gives away: that a file holds credentials, or that a tool can rebuild a folder."""

import os
import re

from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.model.patterns import lazy_pattern


def _words(text: bytes) -> frozenset[bytes]:
    return frozenset(text.split())


_CREDENTIAL_NAMES = _words(b"""
    .envrc .flaskenv .dev.vars .netrc _netrc .npmrc .pypirc .git-credentials .pgpass .my.cnf
    .mylogin.cnf .htpasswd .s3cfg .boto .dockercfg .vault-token .vault_pass .terraformrc
    .authinfo .secrets auth.json .credentials.json credentials.json credentials.toml
    credentials.yaml credentials.yml credentials.ini credentials.csv credentials.tfrc.json
    secrets.json secrets.toml secrets.yaml secrets.yml .secrets.toml token.json oauth_creds.json
    .anthropic_oauth.json application_default_credentials.json kubeconfig secring.gpg
    webhook_subscriptions.json
""")
_CREDENTIAL_EXTENSIONS = _words(b"env pem key p8 p12 pfx ppk jks keystore keytab kdbx kubeconfig")
# Names that are harmless anywhere else.
_CREDENTIAL_PLACES = (
    b"/.aws/credentials",
    b"/.cargo/credentials",
    b"/.gem/credentials",
    b"/git/credentials",
    b"/.docker/config.json",
    b"/.kube/config",
    b"/gh/hosts.yml",
    b"/huggingface/token",
)
_NO_SSH_KEYS = (b"config", b"known_hosts", b"authorized_keys", b"allowed_signers", b"rc")
_PLACED_NAMES = frozenset(place.rpartition(b"/")[2] for place in _CREDENTIAL_PLACES)
_PLACED_IN = frozenset([b".ssh", *(place.split(b"/")[1] for place in _CREDENTIAL_PLACES)])
_FAMILY_PREFIXES = (b".env", b".dev.vars.", b"id_", b"ssh_host_", b"client_secret", b"service")
_FAMILIES = lazy_pattern(
    rb"(?:\.env|\.envrc|\.dev\.vars)[._-].*"
    rb"|id_(?:rsa|dsa|ecdsa|ed25519)(?:[._-].*)?"
    rb"|ssh_host_\w+_key"
    rb"|(?:client_secret|service[_-]?account(?:[_-]?key)?)(?:s?|[_-][\d-].*)\.json",
    re.DOTALL,
)
# A member of a family with one of these in its name is meant to be shared.
_SHARED = _words(b"example examples sample template tmpl tpl dist defaults schema")
_HARMLESS_EXTENSIONS = _words(b"pub py js mjs cjs ts go rs rb c h java php md rst j2")
_BACKUP_EXTENSIONS = _words(b"bak backup old orig save swp swo swn tmp")

# People leave their own files in these. The other regenerable folders hold dependencies and caches.
_BUILD_OUTPUT = _words(b"target build _build .build dist .output zig-out storybook-static htmlcov")
_HAND_MADE = lazy_pattern(
    rb"\.(?:md|markdown|txt|rst|org|adoc|tex|rtf|docx?|odt|xlsx?|ods|pptx?|pdf|csv|tsv|ipynb|sql"
    rb"|sh|patch|diff|ya?ml|toml|ini|cfg|conf|env|pem|key|db|sqlite3?|psd|xcf|blend)$"
    rb"|(?:^|/)[^/]*(?:note|todo|readme|draft|cname)[^/]*$",
    re.IGNORECASE,
)
_REGENERABLE_NAMES = _BUILD_OUTPUT | _words(b"""
    node_modules bower_components jspm_packages .pnpm-store .npm .next .nuxt .svelte-kit
    .astro .angular .docusaurus .expo .turbo .parcel-cache .vite .nx .sass-cache .nyc_output
    __pycache__ __pypackages__ .venv .tox .nox .eggs .mypy_cache .pytest_cache
    .ruff_cache .pytype .pyre .hypothesis .import_linter_cache .pixi site-packages
    dist-newstyle .stack-work .gradle .cxx .dart_tool .zig-cache
    zig-cache elm-stuff Pods DerivedData CMakeFiles .ccache .cache .direnv .terragrunt-cache
""")
_LOG_OR_CACHE = lazy_pattern(
    rb"(?:^|/)(?:logs?|[^/]*[._-]cache|caches?|__pycache__|\.hypothesis|\.nyc_output)(?:/|$)"
    rb"|\.(?:log(?:\.[\d.-]+)?(?:\.gz)?|py[co]|pid|tsbuildinfo)$"
    rb"|(?:^|/)(?:nohup\.out|\.coverage(?:\.[^/]+)?|\.[^/]*cache|\.DS_Store)$"
)
_MADE_BY_CHECKS = lazy_pattern(
    # Golden files.
    rb"(?:^|/)(?:__(?:\w+_)?snapshots__|[^/]+-snapshots|goldens?|cassettes)(?:/|$)"
    rb"|\.(?:snap|snap\.new|ambr|golden)$|\.(?:golden|approved|received|verified)\.\w+$"
    rb"|(?:^|/)(?:tests?|specs?|testdata)/(?:.*/)?snapshots(?:/|$)"
    # Compiled code.
    rb"|\.(?:o|obj|a|so|dylib|class|js\.map)$"
    # Lock files.
    rb"|\.lock(?:b|file)?$|[.-]lock\.(?:json|yaml)$|(?:^|/)go\.sum$"
    # Databases.
    rb"|\.(?:db|db3|sqlite3?|duckdb)(?:-wal|-shm|-journal)?$"
)
REGENERABLE_MARKERS = _words(b"pyvenv.cfg CACHEDIR.TAG conda-meta")
# People keep their own work under these names, whatever a tool has left beside it.
NEVER_REGENERABLE = _words(b"data out tmp logs notes")


def is_credential(path: bytes) -> bool:
    """Whether a file is named like one that holds secrets, or like an editor's copy of one."""
    folder, _, name = slashed(path).lower().rpartition(b"/")
    if folder.endswith(b"/.ssh") and b"." not in name:  # A key can have any name.
        return not name.startswith(_NO_SSH_KEYS)
    while True:
        name = name.strip(b"#~").replace(b".~", b".")  # Emacs numbers its copies: name.~1~
        stem, dot, extension = name.rpartition(b".")
        if name in _CREDENTIAL_NAMES:
            return True
        if dot and extension in _CREDENTIAL_EXTENSIONS:
            return extension != b"env" or not is_template(name)
        if name in _PLACED_NAMES:
            return b"/".join((b"", folder, name)).endswith(_CREDENTIAL_PLACES)
        if not stem or not (extension in _BACKUP_EXTENSIONS or extension.isdigit()):
            break
        # Vim hides its swap file behind a dot, unless the name has one already.
        if extension.startswith(b"sw") and is_credential(folder + b"/" + stem.removeprefix(b".")):
            return True
        name = stem
    return (
        name.startswith(_FAMILY_PREFIXES)
        and extension not in _HARMLESS_EXTENSIONS
        and _FAMILIES.fullmatch(name) is not None
        and not is_template(name)
    )


def may_hold_credentials(folder: bytes) -> bool:
    """Whether a folder's name makes credentials of files that are harmless elsewhere."""
    return folder.lower() in _PLACED_IN


def names_credential(path: str) -> bool:
    """`is_credential`, for a path as a command spells it."""
    return is_credential(os.fsencode(path))


def is_template(name: bytes) -> bool:
    """Whether a file is named like `.env.example`, which is meant to be shared."""
    return not _SHARED.isdisjoint(re.split(rb"[._-]", name.lower()))


def is_log_or_cache(path: bytes) -> bool:
    """Whether a path is named like one that programs write as they run, and nobody wants back."""
    return _LOG_OR_CACHE.search(path) is not None


def is_made_by_checks(path: bytes) -> bool:
    """Whether it is named like a golden file, compiled code, a lock file or a database."""
    return _MADE_BY_CHECKS.search(path) is not None


def may_ignore_itself(name: bytes) -> bool:
    """Whether it is worth looking for the .gitignore that tools put in the folders they make."""
    return name in _REGENERABLE_NAMES or b"env" in name


def is_build_output(name: bytes) -> bool:
    return name in _BUILD_OUTPUT


def holds_dependencies(name: bytes) -> bool:
    """Whether a folder is named like installed packages, or like a cache."""
    return name == b"Caches" or (sounds_regenerable(name) and not is_build_output(name))


def looks_hand_made(path: bytes) -> bool:
    """Whether it is named like notes, a script or data, and not like what a compiler writes."""
    return _HAND_MADE.search(path) is not None or is_credential(path)


def sounds_regenerable(name: bytes) -> bool:
    return name in _REGENERABLE_NAMES or name.endswith(b".egg-info")
