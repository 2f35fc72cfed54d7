import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The search index, an agent's database and coverage.py's data are databases of their own.
OWN_SQL = (
    "store/ledger/",
    "store/search/index.py",
    "store/brain/database.py",
    "store/finding/coverage_reports.py",
)


def test_only_the_ledger_speaks_sql():
    sources = (
        file for top in ("store", "server", "resources") for file in ROOT.glob(f"{top}/**/*.py")
    )
    sql = re.compile(r"\b(?:SELECT|DELETE FROM|INSERT INTO)\b|\bsql\.(?:query|value)\(")

    speaking = [
        file.relative_to(ROOT).as_posix() for file in sources if sql.search(file.read_text("utf-8"))
    ]

    assert speaking and [name for name in speaking if not name.startswith(OWN_SQL)] == []
