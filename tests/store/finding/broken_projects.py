"""A small broken project for each tool, and the command that shows it.

`outputs/` holds what the real tools said of them. `python -m tests.store.finding.broken_projects`
writes it again, for the tools that are on the PATH.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

OUTPUTS = Path(__file__).with_name("outputs")


class Broken(NamedTuple):
    command: str
    files: dict
    # The edit that breaks it.
    path: str
    old: str
    new: str
    verify: str

    @property
    def fault(self):
        return {self.path: self.files[self.path].replace(self.old, self.new)}


PYTHON = {
    "shop/__init__.py": "",
    "shop/tax.py": "def with_tax(price):\n    return price + price // 5\n",
    "shop/cart.py": (
        "from shop.tax import with_tax\n\n\ndef total(prices):\n    return with_tax(sum(prices))\n"
    ),
    "shop/names.py": "def initials(name):\n    return name[0]\n",
    "tests/__init__.py": "",
    "tests/test_cart.py": (
        "import unittest\n\nfrom shop.cart import total\n\n\nclass TestCart(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(total([40, 60]), 120)\n"
    ),
    "main.py": "from shop.cart import total\n\nprint(total([1]))\n",
}
JAVASCRIPT = {
    "package.json": "{}\n",
    "src/tax.js": "function withTax(price) {\n  return price + price / 5;\n}\n"
    "module.exports = { withTax };\n",
    "src/cart.js": "const { withTax } = require('./tax');\n\nexports.total = (prices) => {\n"
    "  return withTax(prices[0] + prices[1]);\n};\n",
    "src/names.js": "exports.initials = function (name) {\n  return name[0];\n};\n",
    "main.js": "console.log(require('./src/cart').total([1, 2]));\n",
}
_TEST = "%s\n\n%s('adds the tax', () => {\n  %s;\n});\n"
_REQUIRE = "const { total } = require('../src/cart');"
_ASSERT = "require('node:assert').strictEqual(total([40, 60]), 120)"
_EXPECT = "expect(total([40, 60])).toBe(120)"
_IMPORT = "import { expect, test } from 'vitest';\nimport { total } from '../src/cart.js';"
JEST = JAVASCRIPT | {"test/cart.test.js": _TEST % (_REQUIRE, "test", _EXPECT)}
VITEST = JAVASCRIPT | {"test/cart.test.js": _TEST % (_IMPORT, "test", _EXPECT)}
MOCHA = JAVASCRIPT | {"test/cart.test.js": _TEST % (_REQUIRE, "it", _ASSERT)}
NODE_TEST = JAVASCRIPT | {"test/cart.test.js": _TEST % (_REQUIRE, "require('node:test')", _ASSERT)}
TYPESCRIPT = {
    "tsconfig.json": '{"compilerOptions": {"noEmit": true}}\n',
    "src/tax.ts": "export function withTax(price: number): number {\n  return price * 1.2;\n}\n",
    "src/cart.ts": "import { withTax } from './tax';\n\nexport const total = withTax(100);\n",
    "src/names.ts": "export function initials(name: string) {\n  return name[0];\n}\n",
}
GO = {
    "go.mod": "module example.com/shop\n\ngo 1.20\n",
    "tax/tax.go": "package tax\n\nfunc With(price int) int {\n\treturn price + price/5\n}\n",
    "cart/cart.go": 'package cart\n\nimport "example.com/shop/tax"\n\n'
    "func Total(prices []int) int {\n\treturn tax.With(prices[0] + prices[1])\n}\n",
    "cart/names.go": "package cart\n\nfunc Initials(name string) byte {\n\treturn name[0]\n}\n",
    "cart/cart_test.go": 'package cart\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) {\n'
    '\tif got := Total([]int{40, 60}); got != 120 {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/tax.rs": "pub fn with_tax(price: u32) -> u32 {\n    price + price / 5\n}\n",
    "src/names.rs": "pub fn initials(name: &[u8]) -> u8 {\n    name[0]\n}\n",
    "src/lib.rs": "pub mod names;\nmod tax;\n\npub fn total(prices: &[u32]) -> u32 {\n"
    "    tax::with_tax(prices[0] + prices[1])\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n"
    "    fn adds_the_tax() {\n        assert_eq!(super::total(&[40, 60]), 120);\n    }\n}\n",
}
C = {
    "Makefile": "all:\n\t$(CC) -Wall -o /dev/null src/main.c src/tax.c\n",
    "src/tax.h": "int with_tax(int price);\n",
    "src/tax.c": '#include "tax.h"\n\nint with_tax(int price)\n{\n    return price * 6 / 5;\n}\n',
    "src/names.c": "char initials(const char *name)\n{\n    return name[0];\n}\n",
    "src/main.c": '#include "tax.h"\n\nint main(void)\n{\n    return with_tax(100) != 120;\n}\n',
}
_JAVA = "src/main/java/shop/%s.java"
JAVA = {
    "pom.xml": "<project/>\n",
    _JAVA % "Tax": "package shop;\n\npublic class Tax {\n    public static int with(int price) {\n"
    "        return price + price / 5;\n    }\n}\n",
    _JAVA % "Names": "package shop;\n\nclass Names {\n    char initials(char[] name) {\n"
    "        return name[0];\n    }\n}\n",
    "src/test/java/shop/TaxTest.java": "package shop;\n\npublic class TaxTest {\n"
    "    @org.junit.Test\n    public void addsAFifth() {\n"
    "        org.junit.Assert.assertEquals(120, Tax.with(100));\n    }\n}\n",
}

_PY = "shop/tax.py", "// 5", "// 4"
_JS = "src/tax.js", "/ 5", "/ 4"
_TS = "src/tax.ts", "price: number", "price: number, rate: number"
_H = "src/tax.h", "int price", "int price, int rate"
_PYTEST = "python -m pytest tests/test_cart.py::TestCart::test_total"
_MAVEN = "mvn test -Dtest=TaxTest"
_JUNIT = (
    "CLASSPATH=/usr/share/java/junit4.jar:out; export CLASSPATH; javac -d out src/*/java/shop/*; "
    "java org.junit.runner.JUnitCore shop.TaxTest"
)
PROJECTS = {
    "pytest": Broken("python -m pytest --color=yes", PYTHON, *_PY, _PYTEST),
    "pytest-short": Broken("python -m pytest -q --tb=short -rN", PYTHON, *_PY, _PYTEST),
    "pytest-summary": Broken("python -m pytest -q --tb=no", PYTHON, *_PY, _PYTEST),
    "pytest-collection": Broken(
        "python -m pytest -q",
        *(PYTHON, "shop/tax.py", "with_tax", "add_tax", "python -m pytest tests/test_cart.py"),
    ),
    "junit-xml": Broken(
        'python -m pytest --junit-xml=r.xml >/dev/null; sed \'s/hostname="[^"]*"//\' r.xml',
        *(PYTHON, *_PY, _PYTEST),
    ),
    "unittest": Broken(
        "python -m unittest", PYTHON, *_PY, "python -m unittest tests.test_cart.TestCart.test_total"
    ),
    "python": Broken("python main.py", PYTHON, "shop/tax.py", "// 5", "// 0", "python main.py"),
    "python-syntax": Broken("python main.py", PYTHON, "shop/tax.py", "):", ")", "python main.py"),
    "node": Broken("node main.js", JAVASCRIPT, "src/tax.js", "/ 5", "/ rate", "node main.js"),
    "node-test": Broken("node --test", NODE_TEST, *_JS, "node --test test/cart.test.js"),
    "node-spec": Broken(
        "node --test --test-reporter=spec", NODE_TEST, *_JS, "node --test test/cart.test.js"
    ),
    "jest": Broken("jest --colors", JEST, *_JS, "npx jest test/cart.test.js"),
    "vitest": Broken("FORCE_COLOR=1 vitest run", VITEST, *_JS, "npx vitest run test/cart.test.js"),
    "mocha": Broken("mocha", MOCHA, *_JS, "npx mocha test/cart.test.js"),
    "tsc": Broken("tsc", TYPESCRIPT, *_TS, "npx tsc --noEmit"),
    "tsc-pretty": Broken("tsc --pretty", TYPESCRIPT, *_TS, "npx tsc --noEmit"),
    "go": Broken(
        "go test ./...", GO, "tax/tax.go", "/5", "/4", "go test ./cart -run '^TestTotal$'"
    ),
    "go-panic": Broken(
        "go test -trimpath ./...",
        *(GO, "cart/cart.go", "[1]", "[2]", "go test ./cart -run '^TestTotal$'"),
    ),
    "go-build": Broken("go build ./...", GO, "tax/tax.go", "With", "Add", "go test ./cart"),
    "cargo": Broken(
        "cargo test", RUST, "src/tax.rs", "/ 5", "/ 4", "cargo test tests::adds_the_tax"
    ),
    "cargo-build": Broken(
        "cargo build --color=always", RUST, "src/tax.rs", "with_tax", "add_tax", "cargo test"
    ),
    "gcc": Broken("make CC='gcc -fdiagnostics-color=always'", C, *_H, "make"),
    "gcc-link": Broken("make CC=gcc", C, "src/tax.c", "with_tax", "add_tax", "make"),
    "clang": Broken("make CC=clang", C, *_H, "make"),
    "junit": Broken(_JUNIT, JAVA, _JAVA % "Tax", "/ 5", "/ 4", _MAVEN),
}


def _record(name, broken):
    with tempfile.TemporaryDirectory() as folder:
        for path, text in (broken.files | broken.fault).items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(text)
        if jest := shutil.which("jest"):
            Path(folder, "node_modules").symlink_to(Path(jest).parents[1])
        done = subprocess.run(
            broken.command, shell=True, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    if done.returncode != 127:
        # As in a container, and with nothing of the machine that it ran on.
        said = done.stdout.decode().replace(folder, "/app")
        said = re.sub(r"[\w./-]*/(lib/python3|node_modules/)", r"/usr/\1", said)
        (OUTPUTS / f"{name}.txt").write_text(said)


if __name__ == "__main__":
    for name, broken in PROJECTS.items():
        _record(name, broken)
