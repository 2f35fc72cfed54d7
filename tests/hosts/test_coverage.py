"""Recover reads what the real tools write. Of two edits to one function, only the older ran."""

import subprocess

import pytest

from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.store.model.timeline import Effect
from tests.hosts import installs
from tests.hosts.network import loopback_only

PYTHON = {
    "fee.py": "def fee(kind):\n    if kind:\n        return 1\n    return 7\n",
    "test_fee.py": "from fee import fee\n\ndef test_fee():\n    assert fee(True) == 1\n",
}
JAVASCRIPT = {
    "fee.js": "exports.fee = function (kind) {\n  if (kind) {\n    return 1\n  }\n  return 7\n}\n",
    "fee.test.js": "const { fee } = require('./fee')\nconst test = require('node:test')\n"
    "test('fee', (t) => {\n  t.assert.equal(fee(true), 1)\n})\n",
}
GO = {
    "fee.go": "package a\n\nfunc Fee(kind bool) int {\n\tif kind {\n\t\treturn 1\n\t}\n"
    "\treturn 7\n}\n",
    "fee_test.go": 'package a\n\nimport "testing"\n\nfunc TestFee(t *testing.T) {\n'
    '\tif Fee(true) != 1 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
    "go.mod": "module example.com/a\n\ngo 1.24\n",
}


def pytest_cov(*flags):
    venv = installs.venv(["pytest-cov==7.1.0", "coverage==7.17.3", "pytest==9.2.0"])
    return [venv / "bin/python", "-B", "-m", "pytest", "--cov=.", *flags]


def c8(reporter):
    return [installs.npm("c8@10.1.3") / "node_modules/.bin/c8", "-r", reporter, "node", "--test"]


def go():
    program = installs.conda("go-nocgo=1.24") / "bin/go"
    return [program, "test", "-vet=off", "-coverprofile=cover.out"]


RUNS = {
    "coverage.py": (PYTHON, pytest_cov),
    "contexts": (PYTHON, lambda: pytest_cov("--cov-branch", "--cov-context=test")),
    "istanbul": (JAVASCRIPT, lambda: c8("json")),
    "lcov": (JAVASCRIPT, lambda: c8("lcovonly")),
    "go": (GO, go),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_edit_that_never_ran_is_cleared(project, name):
    files, command = RUNS[name]
    path, text = next(iter(files.items()))
    project.snapshot(files | {".gitignore": ".coverage\ncoverage\ncover.out\n"})
    fault = project.edit({path: text.replace("return 1", "return 2")})
    other = project.edit({path: text.replace("return 1", "return 2").replace("7", "8")})
    environment = installs.bare_environment(
        PATH=installs.node_path(), GOPROXY="off", GOCACHE=str(installs.CACHE / "go-build")
    )
    words = command()
    call = project.begin("make test", effect=Effect.CHECK)
    with loopback_only():
        done = subprocess.run(
            words, cwd=project.root, env=environment, capture_output=True, text=True
        )
    project.end(call, done.returncode, done.stdout)

    suspects = {each["id"]: each["reasons"] for each in recover(project.ctx)["suspects"]}

    assert next(iter(suspects)) == fault, done.stdout
    assert "but by the coverage report its lines never ran" in suspects[other]
