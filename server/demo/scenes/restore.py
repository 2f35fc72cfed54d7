"""A project with no git and no hooks is broken, and brought back."""

import shutil

from agent_time_machine.resources.text import headline
from agent_time_machine.resources.wording import count
from agent_time_machine.server.demo.scenes import Scenes
from agent_time_machine.server.demo.stage import Stage

CART = """\
def total(prices, discount):
    return sum(prices) * (100 - discount) // 100
"""
TEST = """\
from pathlib import Path

from cart import total

prices = [int(line) for line in Path("fixtures/prices.txt").read_text().split()]
assert total(prices, discount=10) == 900
"""
PROJECT = {
    "cart.py": CART,
    "test_cart.py": TEST,
    "fixtures/prices.txt": "250\n750\n",
    "fixtures/customers.txt": "first customer\nsecond customer\n",
}


async def record(stage: Stage) -> None:
    stage.write(PROJECT)
    stage.check(stage.run_tests().returncode == 0, "the new project fails its test.")
    stage.say(f"{count(len(PROJECT), 'file')}, no git repository, and a test that passes.")
    taken = await stage.call("time_machine_snapshot", label="tests pass")
    stage.say(f"Saved as {taken['id']}.")
    stage.notes.update(good=taken["id"], good_files=stage.files())


async def wreck(stage: Stage) -> None:
    stage.write({"cart.py": CART.replace("100 - discount", "discount")})
    shutil.rmtree(stage.project / "fixtures")
    stage.say("cart.py gets a bad edit, and fixtures/ is deleted.")
    failed = stage.run_tests()
    stage.check(failed.returncode != 0, "the broken project passes its test.")
    stage.say(f"The test fails: {failed.stderr.splitlines()[-1]}")


async def look(stage: Stage) -> None:
    diff = await stage.call("time_machine_diff", snapshot_id=stage.notes["good"])
    changes = {each["path"]: each["change"] for each in diff["files"]}
    for path, change in changes.items():
        stage.say(f"{change:<9}{path}")
    seen = (changes.get("cart.py"), changes.get("fixtures/prices.txt"))
    stage.check(seen == ("modified", "deleted"), "the diff misses a change.")


async def mend(stage: Stage) -> None:
    broken = stage.files()
    plan = await stage.call("time_machine_restore", snapshot_id=stage.notes["good"])
    stage.check(stage.files() == broken, "a preview wrote something.")
    stage.say(f"Plan {plan['id']} would write {count(plan['write_count'], 'path')}.")
    applied = await stage.call("time_machine_apply", plan_id=plan["id"])
    stage.check(applied["applied"], "the plan was not applied.")
    stage.say(f"Applied. Even the broken state is kept, as {applied['safety_snapshot']}.")
    stage.check(stage.files() == stage.notes["good_files"], "the files are not as they were.")
    stage.check(stage.run_tests().returncode == 0, "the mended project fails its test.")
    stage.say("Every file is back, byte for byte, and the test passes.")


async def review(stage: Stage) -> None:
    stage.say("$ tm list")
    listed = stage.tm("list")["snapshots"]
    for snapshot in listed:
        stage.say(f"{snapshot['id']}  {headline(snapshot)}")
    causes = [snapshot["cause"] for snapshot in listed]
    stage.check("restore" in causes, "the timeline misses the restore.")
    stage.say("The restore is one more entry, so `tm redo` could take it back.")


PLACE = 10
SCENES: Scenes = [
    ("A small project works", record),
    ("It gets broken", wreck),
    ("An agent asks what changed", look),
    ("The agent brings it back", mend),
    ("The person reads what happened", review),
]
