"""A morning's work on a small shop, as the timeline's tests and its screenshot see it."""

from types import SimpleNamespace

from agent_time_machine.store.model.ids import new_id

HISTORY_SECONDS = 11 * 86400

PRICE = '''\
"""What a cart costs."""

from decimal import ROUND_HALF_UP, Decimal

from api.tax import rate_for

CENT = Decimal("0.01")
FREE_SHIPPING_FROM = Decimal("50")


def subtotal(items):
    return sum((item.price * item.quantity for item in items), Decimal(0))


def shipping(amount, country):
    if amount >= FREE_SHIPPING_FROM:
        return Decimal(0)
    return Decimal("4.90") if country == "DE" else Decimal("9.90")


def total(items, country, discount=Decimal(0)):
    # The discount comes off before tax.
    amount = subtotal(items) * (1 - discount)
    tax = amount * rate_for(country)
    gross = amount + tax + shipping(amount, country)
    return gross.quantize(CENT, rounding=ROUND_HALF_UP)
'''
FAST_PRICE = (
    PRICE.replace("import ROUND_HALF_UP, Decimal", "import ROUND_DOWN, Decimal")
    .replace("    # The discount comes off before tax.\n", "")
    .replace("subtotal(items) * (1 - discount)", "subtotal(items)")
    .replace(
        "country)\n    return gross", "country)\n    gross -= amount * discount\n    return gross"
    )
    .replace("rounding=ROUND_HALF_UP", "rounding=ROUND_DOWN")
)
TAX = 'from decimal import Decimal\n\nRATES = {"DE": Decimal("0.19")}\n'
RATE_FOR = "\n\ndef rate_for(country):\n    return RATES[country]\n"
FAILURE = """\
____________________ test_discount_comes_off_before_tax ____________________
Traceback (most recent call last):
  File "tests/test_price.py", line 5, in test_discount_comes_off_before_tax
    assert total(CART, "DE", Decimal("0.1")) == Decimal("107.10")
  File "api/price.py", line 26, in total
    return gross.quantize(CENT, rounding=ROUND_DOWN)
AssertionError: assert Decimal('109.00') == Decimal('107.10')
FAILED tests/test_price.py::test_discount_comes_off_before_tax
1 failed, 11 passed in 0.21s
"""
SHOP = {
    ".env": "KEY=dummy\n",
    ".gitignore": "data/\n",
    "README.md": "# Shop\n",
    "api/price.py": PRICE,
    "api/tax.py": TAX + RATE_FOR,
    "data/orders.csv": "1,tea\n",
    "tests/test_price.py": "from api.price import total\n",
    "web/cart.ts": "export const label = (n: number) => `${n} items`;\n",
} | {f"fixtures/order_{n:02}.json": f'{{"order": {n}}}\n' for n in range(24)}
CODEX = {"agent": "codex", "session": "019a-pricing"}
CLAUDE = {"agent": "claude-code", "session": "7c1e-cleanup"}


def tell(project, wait=lambda minutes: None):
    """Gives the ids of the snapshots that matter. `wait` is told how time passes."""

    def run(command, who, exit_status=0, output=""):
        wait(1)
        with project.call(command, exit_status=exit_status, output=output, **who):
            pass

    def edit(files, who):
        wait(1)
        return project.edit(files, **who)

    first = project.snapshot(SHOP)
    wait(4)
    project.prompt("add French and Dutch VAT", **CODEX)
    rates = TAX
    for country, rate in (("FR", "0.20"), ("NL", "0.21")):
        rates = rates.replace(")}", f'), "{country}": Decimal("{rate}")}}')
        edit({"api/tax.py": rates + RATE_FOR}, CODEX)
    run("pytest -q", CODEX, output="12 passed in 0.19s\n")
    for word in ("item(s)", "things", "articles", "products"):
        wait(2)
        project.write({"web/cart.ts": SHOP["web/cart.ts"].replace("items", word)})
        project.ctx.catch_up()
    wait(5)
    project.prompt("speed up pricing", **CODEX)
    price = edit({"api/price.py": FAST_PRICE}, CODEX)
    cached = "from functools import cache\n" + rates + RATE_FOR.replace("def ", "@cache\ndef ")
    edit({"api/tax.py": cached}, CODEX)
    run("pytest -q", CODEX, exit_status=1, output=FAILURE)
    wait(6)
    project.prompt("clean up the fixtures", **CLAUDE)
    with project.call("rm -rf fixtures/ data/", named=["fixtures", "data"], **CLAUDE) as removal:
        project.write({"fixtures": None, "data": None})
    readme = edit({"README.md": "# Shop\n\nFixtures are made on demand.\n"}, CLAUDE)
    return SimpleNamespace(first=first, price=price, removal=removal.id, readme=readme)


def lengthen(project, count, first_span=7200):
    """Gives the project this many calls in about 12 days. Only the ledger has all but the first,
    which is what a listing reads: recording each one would take minutes.

    The history begins `first_span` seconds before a midnight in UTC, where the strip's spans end.
    """
    project.snapshot({"log.txt": "one\n"})
    snapshots = project.ctx.workspace.snapshots
    first = snapshots.latest()
    model = snapshots.get(project.edit({"log.txt": "two\n"}))
    commit, changes = snapshots.commits()[model.id], snapshots.changes(model)
    start = (model.time - HISTORY_SECONDS) // 86400 * 86400 - first_span
    with project.ctx.workspace.sql.transaction(synced=False):
        project.ctx.workspace.sql.query("DELETE FROM snapshots")
        snapshots.put(first._replace(time=start), commit)
        # Among this many random ids, two are now and then the same.
        ids = {new_id() for _ in range(2 * count)} - {first.id}
        for n in range(1, count + 1):
            turn = f"task {n // 8}"
            call = model.call._replace(id=new_id(), turn=turn, prompt=turn, command=f"step {n}")
            time = start + (model.time - start) * n / count
            copy = model._replace(id=ids.pop(), seq=model.seq + n, time=time, call=call)
            snapshots.put(copy, commit, changes)


def long_diff(project, lines):
    def module(word):
        return "".join(f'value_{n} = {word}("text", {n})\n' for n in range(lines // 2))

    project.snapshot({"values.py": module("old")})
    project.edit({"values.py": module("new")})
