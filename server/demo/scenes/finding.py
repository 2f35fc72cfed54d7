"""One edit among several breaks the test. It is found, proved, and taken back alone."""

import sys

from agent_time_machine.server.demo.scenes import Scenes
from agent_time_machine.server.demo.stage import Stage

GOOD, BAD = "(100 - discount)", "(100 - discount - 1)"
LATER = {
    "a comment is added to cart.py": ("cart.py", "# Totals are rounded down.\n"),
    "cart.py gets a new function": ("cart.py", "\n\ndef count(prices):\n    return len(prices)\n"),
    "a customer is added": ("fixtures/customers.txt", "third customer\n"),
}


async def bury(stage: Stage) -> None:
    cart = stage.project / "cart.py"
    stage.notes["cart_before_fault"] = cart.read_text(encoding="utf-8")
    await stage.call("time_machine_snapshot")
    stage.write({"cart.py": stage.notes["cart_before_fault"].replace(GOOD, BAD)})
    stage.notes["fault"] = (await stage.call("time_machine_snapshot"))["id"]
    stage.say(f"{stage.notes['fault']}  cart.py gets a small mistake")
    for what, (name, text) in LATER.items():
        stage.write({name: (stage.project / name).read_text(encoding="utf-8") + text})
        stage.say(f"{(await stage.call('time_machine_snapshot'))['id']}  {what}")
    failed = stage.run_tests()
    stage.check(failed.returncode != 0, "the broken project passes its test.")
    stage.check('/cart.py"' not in failed.stderr, "the traceback gives the answer away.")
    stage.say("The test fails on an assertion, and its traceback never names cart.py.")
    stage.notes["failure"] = failed.stderr


async def suspect(stage: Stage) -> None:
    stage.say("$ python test_cart.py 2>&1 | tm recover -")
    result = stage.tm("recover", "-", stdin=stage.notes["failure"])
    first = result["suspects"][0]
    stage.check(first["id"] == stage.notes["fault"], "recover suspects another edit.")
    stage.say(f"{first['id']}  {first['path']}:{first['line']}, confidence {result['confidence']}")
    stage.say(first["reasons"][0])


async def prove(stage: Stage) -> None:
    broken = stage.files()
    stage.say("$ tm bisect -- python test_cart.py")
    result = stage.tm("bisect", "--", sys.executable, "-E", "test_cart.py")
    for trial in result["trials"]:
        stage.say(f"{trial['outcome']:<6}{trial['state']}")
    stage.check(result["culprit"] == stage.notes["fault"], "bisect names another edit.")
    stage.check(stage.files() == broken, "bisect changed the workspace.")
    await stage.call("time_machine_apply", plan_id=result["plan"]["id"])
    mended = broken["cart.py"][0].replace(BAD.encode(), GOOD.encode()), broken["cart.py"][1]
    stage.check(stage.files() == broken | {"cart.py": mended}, "later work was lost.")
    stage.check(stage.run_tests().returncode == 0, "the mended project fails its test.")
    stage.say("The test passes, and all three later edits are still there.")
    stage.write({"cart.py": stage.notes["cart_before_fault"]})


PLACE = 20
SCENES: Scenes = [
    ("A mistake is buried under later work", bury),
    ("The failure points to one edit", suspect),
    ("That is proved on a copy, and taken back", prove),
]
