"""Dependencies as suspects. The real package managers are in tests/hosts/test_dependencies.py."""

import json

import pytest

from agent_time_machine.server.actions.finding.bisecting import bisect
from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.server.cli.trials import Command
from agent_time_machine.store.dependencies.installs import installs_in
from agent_time_machine.store.dependencies.listings import read_listing
from tests import needs

QUERY = """\
const qs = require('qs');

function parse(text) {
  return qs.parse(text, { depth: 0 });
}
module.exports = { parse };
"""
HARMLESS = QUERY.replace("  return", "  text = String(text);\n  return")
TEST = """\
const { parse } = require('./query');

test('keeps brackets', () => {
  assert.deepEqual(parse('a[0]=b'), { a: ['b'] });
});
"""
NODE_FAILS = """\
not ok 1 - keeps brackets
  ---
  error: 'Expected values to be loosely deep-equal'
  name: 'AssertionError'
  stack: |-
    TestContext.<anonymous> (/work/query.test.js:4:10)
  ...
"""
CONFIG = "import yaml\n\n\ndef load(text):\n    return yaml.safe_load(text)\n"
TEST_CONFIG = "from config import load\n\n\ndef test_load():\n    assert load('on') is True\n"
PYTEST_FAILS = """\
__________________________________ test_load ___________________________________

>       assert load('on') is True
E       AssertionError: assert 'on' is True

test_config.py:5: AssertionError
FAILED test_config.py::test_load - AssertionError: assert 'on' is True
"""


def npm_files(**changed):
    """qs needs inner, and pad is not used."""
    versions = {"qs": "1.0.0", "inner": "1.0.0", "pad": "1.0.0"} | changed
    packages = {f"node_modules/{name}": {"version": one} for name, one in versions.items()}
    packages["node_modules/qs"]["dependencies"] = {"inner": "*"}
    wanted = {"dependencies": {name: versions[name] for name in ("qs", "pad")}}
    return {
        "package.json": json.dumps(wanted, indent=2),
        "package-lock.json": json.dumps({"packages": {"": wanted} | packages}, indent=2),
    }


def ran(project, command, files=None, **details):
    with project.call(command, **details) as call:
        project.write(files or {})
    return call.id


@pytest.fixture
def node(project):
    project.snapshot({"query.js": QUERY, "query.test.js": TEST, **npm_files()})
    ran(project, "npm test")
    return project


@pytest.fixture
def python(project):
    project.snapshot({"config.py": CONFIG, "test_config.py": TEST_CONFIG})
    return project


def recovered(project, command, output):
    ran(project, command, exit_status=1, output=output)
    return recover(project.ctx)


@pytest.mark.parametrize("package", ["qs", "inner"])
def test_an_upgrade_of_what_the_failing_code_uses_is_the_first_suspect(node, package):
    before = node.files()
    upgrade = ran(node, f"npm update {package}", npm_files(**{package: "2.0.0"}))
    node.edit({"query.js": f"{QUERY}const debug = false;\n"})

    result = recovered(node, "npm test", NODE_FAILS)

    first = result["suspects"][0]
    assert first["id"] == upgrade
    assert first["reasons"][0] == f"it changes {package} from 1.0.0 to 2.0.0"
    assert node.apply(result["plan"])["install_commands"] == ["npm install"]
    assert node.files() == before | {"query.js": f"{QUERY}const debug = false;\n"}


@pytest.mark.slow
def test_a_harmless_line_in_the_failing_function_is_not_blamed_with_confidence(node):
    upgrade = ran(node, "npm i qs@2", npm_files(qs="2.0.0"))
    node.edit({"query.js": HARMLESS})

    result = recovered(node, "npm test", NODE_FAILS)

    assert result["suspects"][0]["id"] == upgrade or result["confidence"] != "high"
    assert upgrade in [each["id"] for each in result["suspects"]]


@pytest.mark.slow
def test_the_only_edit_since_the_pass_is_not_certain_if_nothing_leads_to_it(node):
    node.edit({"query.js": f"{QUERY}register('query');\n"})

    assert recovered(node, "npm test", NODE_FAILS)["confidence"] == "medium"


@pytest.mark.slow
def test_an_upgrade_of_another_package_is_no_suspect(node):
    fault = node.edit({"query.js": QUERY.replace("depth: 0", "depth: 5")})
    ran(node, "npm i pad@2", npm_files(pad="2.0.0"))
    ran(node, "npm i --no-save other@2")

    result = recovered(node, "npm test", NODE_FAILS)

    assert [each["id"] for each in result["suspects"]] == [fault]
    assert (result["confidence"], result["installs"]) == ("high", [])


@pytest.mark.slow
def test_an_edit_to_the_manifest_is_blamed_before_the_lock_that_followed_it(node):
    files = npm_files(qs="2.0.0")
    edit = node.edit({"package.json": files["package.json"]})
    ran(node, "npm install", files)

    assert recovered(node, "npm test", NODE_FAILS)["suspects"][0]["id"] == edit


@pytest.mark.slow
def test_an_install_is_still_named_after_its_files_were_taken_back(node):
    node.undo(ran(node, "npm i qs@2.0.0", npm_files(qs="2.0.0")))

    (install,) = recovered(node, "npm test", NODE_FAILS)["installs"]

    assert install["test_command"].startswith("npm install --no-save qs@1.0.0 && ")
    ran(node, "npm install")
    assert [each["package"] for each in recover(node.ctx, NODE_FAILS)["installs"]] != ["qs"]


@pytest.mark.parametrize(
    ("earlier", "back"), [("pip install pyyaml==5.1", "pyyaml==5.1"), ("ls", "'pyyaml<6.0'")]
)
@pytest.mark.slow
def test_an_install_that_changed_no_file_is_named(python, earlier, back):
    ran(python, earlier)
    ran(python, "pytest")
    ran(python, ".venv/bin/pip install -q PyYAML==6.0 | tail -1")
    python.edit({"config.py": CONFIG.replace("    return", "    text = str(text)\n    return")})

    result = recovered(python, "pytest", PYTEST_FAILS)

    (install,) = result["installs"]
    assert (install["id"], install["package"]) == (None, "pyyaml")
    assert install["test_command"].startswith(f".venv/bin/pip install {back} && ")
    assert install["summary"] in result["warnings"]
    assert (result["confidence"], result["plan"]) == ("low", None)


@pytest.mark.slow
def test_a_python_package_is_tied_to_the_code_by_what_is_installed(python):
    site = ".venv/lib/python3.12/site-packages"
    python.snapshot(
        {
            ".gitignore": ".venv\n",
            ".venv/pyvenv.cfg": "",
            f"{site}/loader-1.dist-info/METADATA": "Name: Loader\nVersion: 1\nRequires-Dist: core",
            f"{site}/loader-1.dist-info/RECORD": "yaml/__init__.py,,\n",
            "requirements.txt": b"\xef\xbb\xbfcore==1\r\nloader==1\r\nother==1\r\n",
        }
    )
    upgrade = python.edit({"requirements.txt": b"\xef\xbb\xbfcore==2\r\nloader==1\r\nother==1\r\n"})
    other = python.edit({"requirements.txt": b"\xef\xbb\xbfcore==2\r\nloader==1\r\nother==2\r\n"})

    suspect, *rest = recover(python.ctx, PYTEST_FAILS)["suspects"]

    assert other not in [each["id"] for each in rest]
    assert (suspect["id"], suspect["line"]) == (upgrade, 1)
    assert suspect["reasons"][1] == "the failing code uses yaml in config.py, which needs core"


CHECK = "sh test.sh"


def bisected(project, script=CHECK):
    needs.require("sh")
    words, root = ["sh", "-c", script], project.root
    return bisect(
        project.ctx, lambda copy: Command(words, root, root, copy), seconds=30, command=words
    )


@pytest.fixture
def passed(project):
    """The check passes without the edit that began to use qs, which is no fault of that edit."""
    files = {".gitignore": "node_modules\n", "node_modules/qs/version": "1", "query.js": ""}
    files["test.sh"] = "grep -q 1 node_modules/qs/version || ! grep -q qs query.js"
    project.snapshot(files | npm_files())
    project.edit({"query.js": QUERY})
    ran(project, CHECK)
    return project


@pytest.mark.slow
def test_bisect_names_the_install_and_its_command_proves_it(passed):
    upgrade = ran(passed, "npm i qs@2", npm_files(qs="2.0.0") | {"node_modules/qs/version": "2"})
    passed.edit({"query.js": HARMLESS})

    result = bisected(passed)

    assert (result["verdict"], result["culprit"], result["plan"]) == (
        "not-in-the-files",
        None,
        None,
    )
    assert [each["id"] for each in result["installs"]] == [upgrade]
    assert f"{upgrade} (`npm i qs@2`) changes qs from 1.0.0 to 2.0.0" in result["summary"]
    assert result["installs"][0]["test_command"].startswith("tm bisect -- sh -c 'npm install && ")
    installing = "grep -q 2.0 package.json && v=2 || v=1; echo $v >node_modules/qs/version"
    proof = bisected(passed, f"{installing}; {CHECK}")
    assert proof["culprit"] == upgrade
    assert [step["path"] for step in proof["plan"]["writes"]] == [*sorted(npm_files())]


@pytest.mark.slow
def test_bisect_blames_no_change_that_is_older_than_the_recorded_pass(passed):
    passed.write({"node_modules/qs/version": "2"})
    passed.edit({"query.js": HARMLESS})

    result = bisected(passed)

    assert (result["verdict"], result["installs"]) == ("not-in-the-files", [])
    assert "No install is on record since." in result["summary"]


@pytest.mark.slow
def test_with_no_pass_on_record_bisect_does_not_blame_the_test_for_an_upgrade(python):
    python.snapshot({"test_config.py": None, "config.py": f"{CONFIG}\n"})
    python.edit({"test_config.py": TEST_CONFIG})
    ran(python, "pip install pyyaml==6.0")

    def runner_in(copy):
        def run(_):
            if "spoilt" in (copy / "config.py").read_text():
                return 2, "SyntaxError: spoilt"
            return (1, PYTEST_FAILS) if (copy / "test_config.py").exists() else (0, "")

        return run

    result = bisect(python.ctx, runner_in, seconds=30)

    assert (result["verdict"], result["installs"][0]["package"]) == ("unproven", "pyyaml")


@pytest.mark.slow
@pytest.mark.parametrize(
    "was", ["other==1\n", "pyyaml==5\n"], ids=["added", "upgraded before the pass"]
)
def test_a_crash_in_a_package_does_not_convict_an_edit_that_cannot_have_caused_it(python, was):
    python.snapshot({"requirements.txt": was})
    python.edit({"requirements.txt": "pyyaml==6\n"})
    ran(python, "pytest")
    inside = PYTEST_FAILS.replace("AssertionError", "ValueError").replace(
        "FAILED", "/env/site-packages/yaml/loader.py:9: ValueError\nFAILED"
    )

    result = recovered(python, "pytest", inside)

    assert any("it fails inside yaml" in each["reasons"] for each in result["suspects"])
    assert (result["confidence"], result["plan"]) == ("low", None)


PNPM_9 = """\
lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      '@s/a':
        version: 1.0.0
packages:
  '@s/a@1.0.0':
    resolution: {integrity: x}
  b@2.0.0:
    resolution: {integrity: x}
snapshots:
  '@s/a@1.0.0(b@2.0.0)':
    dependencies:
      b: 2.0.0
  b@2.0.0: {}
"""
YARN_1 = """\
"@s/a@^1", "@s/a@1":
  version "1.0.0"
  dependencies:
    b "^2"

b@^2:
  version "2.0.0"
"""
YARN_4 = YARN_1.replace("@^", "@npm:^").replace('version "', 'version: "').replace("b ", "b: ")
NPM_1 = {"version": "1.0.0", "requires": {"b": "2"}, "dependencies": {"b": {"version": "2.0.0"}}}
TOML = """\
[[package]]
name = "b"
version = "2.0.0"
{0}
[[package]]
name = "@s/a"
version = "1.0.0"
{0}
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pnpm-lock.yaml", PNPM_9),
        ("yarn.lock", YARN_1),
        ("yarn.lock", YARN_4),
        ("package-lock.json", json.dumps({"dependencies": {"@s/a": NPM_1}})),
        ("uv.lock", TOML.format("source = {}") + 'dependencies = [{ name = "B" }]'),
        ("poetry.lock", TOML.format("files = []") + '[package.dependencies]\nb = ">=2"'),
        ("Cargo.lock", TOML.format('checksum = ""') + 'dependencies = ["b 2.0.0"]'),
    ],
)
def test_a_lock_gives_versions_and_who_needs_whom(name, text):
    listing = read_listing(name, text)

    assert listing.versions == {"@s/a": {"1.0.0"}, "b": {"2.0.0"}}
    assert listing.needs["@s/a"] == {"b"}


@pytest.mark.parametrize(
    ("name", "text", "version"),
    [
        ("requirements.txt", "-e .\nA_b[x]==1 ; os_name=='nt' \\\n  --hash=sha256:0 # why\n", "1"),
        ("pyproject.toml", '[dependency-groups]\ndev = ["a-b >= 1"]', ">=1"),
        ("pyproject.toml", '[tool.poetry.group.dev.dependencies]\na-b = "^1"', "^1"),
        ("setup.py", 'setup(name="me", install_requires=["a-b>=1"])', ">=1"),
        ("Cargo.toml", '[target.x.dependencies]\na_b = "1"', "1"),
        ("go.mod", "module me\n\ngo 1.22\n\nrequire (\n\ta-b v1.0.0 // indirect\n)\n", "v1.0.0"),
    ],
)
def test_a_manifest_gives_what_it_asks_for(name, text, version):
    assert read_listing(name, text).versions == {"a-b": {version}}


@pytest.mark.parametrize("text", ["{", "[]", '{"dependencies": 1}', "<<<<<<< HEAD"])
@pytest.mark.parametrize("name", ["package.json", "package-lock.json", "uv.lock", "bun.lock"])
def test_a_broken_file_is_not_understood(name, text):
    assert read_listing(name, text) is None


@pytest.mark.parametrize(
    ("command", "packages"),
    [
        ("cd api && python3 -m pip install -U -r a.txt 'X[y]==2'", [{"x": "2"}]),
        ("uv pip install --python 3.12 x>=2.txt; uv sync", [{"x": ""}, {}]),
        ("npm i -E @s/a@1.2 b && yarn", [{"@s/a": "1.2", "b": ""}, {}]),
        ("sh -c 'poetry add x@^2'", [{"x": "^2"}]),
        ("npm i -g x; pip install --dry-run x; npm test; echo pip install x; yarn -v", []),
    ],
)
def test_installs_are_found_in_a_command(tmp_path, command, packages):
    assert [one.packages for one in installs_in(command, str(tmp_path))] == packages


def test_a_password_in_a_packages_address_is_not_told(python):
    python.snapshot({"requirements.txt": "PyYAML==5.4\n"})
    ran(python, "pytest")
    python.edit({"requirements.txt": "PyYAML @ https://ci:Zq81hunter2@example.invalid/y.whl\n"})

    result = recovered(python, "pytest", PYTEST_FAILS)

    told = str([result["installs"], result["suspects"], result["warnings"]])
    assert "example.invalid" in told and "Zq81hunter2" not in told


@pytest.mark.slow
def test_bisect_quotes_no_credential_from_the_error(project):
    project.snapshot({".env": "API_TOKEN=kq7Xw2mZp9Lr4Tv8Bn3c\n", "a.txt": "1"})
    project.edit({"a.txt": "2"})

    result = bisected(project, '. ./.env; cat a.txt; echo "ValueError: bad $API_TOKEN"; exit 1')

    assert "ValueError: bad" in result["summary"] and "kq7Xw2mZp9Lr4Tv8Bn3c" not in str(result)
