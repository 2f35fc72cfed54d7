"""What is private, what is not, and what is never stored."""

import pytest

from agent_time_machine.server.actions import overview, plans, recording, sharing, vault
from agent_time_machine.server.actions.export import export
from agent_time_machine.server.actions.finding import recovering, searching
from agent_time_machine.server.actions.history import showing
from agent_time_machine.store.ledger.queries import RunQuery
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.privacy.older_stores import SCRUBBED
from agent_time_machine.store.scanning import fingerprints
from agent_time_machine.store.upkeep import pruning
from tests.server.cli.test_push_and_pull import everything_on
from tests.server.events.dialects import bash
from tests.server.privacy.ways_out import stored

MARK = "plum-tree-avenue"
KEY = "q7Lm2Xv9Rt4Zw"
ENV = f"NODE_ENV=development\nPORT=3000\nSTREET={MARK}\nSHOP_PASSWORD={KEY}\n"


@pytest.fixture
def pushed(project, tmp_path):
    def push():
        sharing.push(project.ctx, str(tmp_path / "remote.git"))
        return everything_on(str(tmp_path / "remote.git")).decode(errors="replace")

    return push


def served(project, path, state="last"):
    """What a model gets, or the reason why it gets nothing."""
    try:
        return showing.file_bytes(project.ctx, state, path).decode()
    except BadInput as error:
        return error.message


def found(project, text):
    result = searching.search(project.ctx, text)
    return [one["text"] for one in result["matches"] + result["mentions"]]


@pytest.mark.parametrize("how", ["ignore", "exclude"])
@pytest.mark.parametrize("deleted", ["before", "after"])
def test_a_file_that_is_left_out_later_is_private_though_it_is_gone(project, pushed, how, deleted):
    project.snapshot({"app.py": "one\n"})
    saved = project.snapshot({"hr.csv": f"{MARK}\n"})
    if deleted == "before":
        project.snapshot({"hr.csv": None})
    if how == "ignore":
        project.snapshot({".gitignore": "*.csv\n"})
    else:
        recording.exclude(project.ctx, "hr.csv")
    if deleted == "after":
        project.snapshot({"hr.csv": None})

    assert MARK not in pushed() and found(project, MARK) == []
    assert "not served" in served(project, "hr.csv", saved)
    project.restore(saved, paths=["hr.csv"], to=str(project.root.parent / "out"))
    assert (project.root.parent / "out/hr.csv").read_text() == f"{MARK}\n"


@pytest.mark.parametrize("gone", ["data", "data/.gitignore data/hr.csv"])
def test_deleting_a_file_along_with_its_ignore_rule_does_not_publish_it(project, pushed, gone):
    project.snapshot({"app.py": "one\n", "data/hr.csv": f"{MARK}\n"})
    project.snapshot({"data/.gitignore": "hr.csv\n"})
    project.snapshot(dict.fromkeys(gone.split()))

    assert MARK not in pushed()


def test_the_rules_of_a_folder_that_is_gone_still_hold(project, pushed):
    project.snapshot({"app.py": "one\n", "data/hr.csv": f"{MARK}\n"})
    project.snapshot({"data/hr.csv": None})
    project.snapshot({"data/.gitignore": "hr.csv\n"})
    project.snapshot({"data": None})

    assert MARK not in pushed()


def test_an_overwritten_gitignore_publishes_nothing_before_or_after_its_undo(
    project, claude, pushed
):
    project.snapshot({".gitignore": "priv.txt\n", "priv.txt": f"{MARK}\n"})
    claude.shell("echo '*.o' > .gitignore")
    lifted = claude.calls()[-1]["id"]
    claude.shell("echo more >> priv.txt")

    assert MARK not in served(project, "priv.txt", lifted) + served(project, "priv.txt")
    project.undo(lifted)
    assert MARK not in served(project, "priv.txt", lifted) + pushed()
    assert found(project, MARK) == []


def test_a_file_that_was_ignored_for_a_moment_is_shown_again(project, claude, pushed):
    project.snapshot({"app.py": f"{MARK}\n"})
    claude.shell("echo '*' > .gitignore")
    project.undo()

    assert served(project, "app.py") == f"{MARK}\n" and MARK in pushed()


@pytest.mark.parametrize("how", ["include", "git add", "rewrite"])
def test_a_file_that_was_ignored_can_be_shared_on_purpose(project, how):
    project.snapshot({".gitignore": "a.lock\n", "a.lock": f"{MARK}\n"})
    text = "something new\n" if how == "rewrite" else f"{MARK}\nmore\n"
    project.snapshot({".gitignore": "", "a.lock": text})
    if how == "include":
        project.configure('include = ["a.lock"]')
    elif how == "git add" and bash("git init -q && git add a.lock", project.root).returncode:
        pytest.skip("needs git")

    assert served(project, "a.lock") == text


@pytest.mark.parametrize(
    "command",
    [
        "cp .env backup",
        "mv .env backup",
        "mkdir a && cp .env a/b && mv a/b backup",
        "cp .env backup && echo DEBUG=1 >> backup",
        "grep PASSWORD .env > backup",
        "sed 's/$/\\r/' .env > backup",
        "base64 .env > backup",
        "tar cf backup .env",
        "tar cf backup --exclude=backup .",
        "sh -c 'sed \"s/^/export /\" .e*v' > x; mv x backup",
        "python3 -c \"import shutil; shutil.copy('.e' + 'nv', 'backup')\"",
    ],
)
def test_a_copy_of_a_credential_is_a_credential(project, claude, command):
    project.snapshot({".env": ENV})

    claude.shell(command)
    claude.shell("echo LATER=1 >> backup")

    assert "credential" in served(project, "backup")
    assert MARK not in stored(project) and KEY not in stored(project)


@pytest.mark.parametrize("name", [".aws/credentials", ".ssh/deploy"])
def test_a_copy_of_a_credential_from_outside_the_project_is_one_too(project, claude, name):
    secrets = project.home.user_home / name
    secrets.parent.mkdir()
    secrets.write_text(f"[default]\nstreet = {MARK}\n")
    project.snapshot({"app.py": ""})

    claude.shell(f"cp ~/{name} profile.ini")

    assert MARK not in stored(project)


def test_a_copy_that_was_there_before_the_first_snapshot_is_private(project, pushed):
    project.snapshot({"a/first": ENV, "beside": ENV, "z/.env": ENV, "z/beside": ENV})

    assert MARK not in pushed()
    assert all("credential" in served(project, path) for path in ("a/first", "beside", "z/beside"))


def test_with_the_vault_on_a_copy_is_sealed_and_comes_back(project, claude):
    vault.init(project.ctx)
    project.snapshot({".env": ENV})
    claude.shell("mv .env backup")
    claude.shell("rm backup")

    project.undo()

    assert project.files() == {"backup": ENV} and MARK not in stored(project)


def test_templates_and_the_file_that_a_credential_was_made_from_go_on_being_saved(project, claude):
    example = "NODE_ENV=development\nPORT=3000\nSHOP_PASSWORD=example123\n"
    project.snapshot({".env.example": example, "dev.conf": "region = us-east-1\n"})
    claude.shell("cp .env.example .env && cp dev.conf b.env && echo API_KEY=9f8e7d6c5b4a >> .env")
    claude.shell("echo API_KEY= >> .env.example && echo 'zone = a' >> dev.conf")
    claude.write("docs/settings.txt", "NODE_ENV=development\nPORT=3000\nAPI_KEY=\n")

    assert served(project, ".env.example") == f"{example}API_KEY=\n"
    assert served(project, "docs/settings.txt").startswith("NODE_ENV")
    assert project.undo(scope="session", session="one")["conflicts"] == []
    assert project.files()["dev.conf"] == "region = us-east-1\n"


def test_a_file_that_shares_only_harmless_lines_with_a_credential_is_ordinary(project, claude):
    project.snapshot(
        {"a/.env": "NODE_ENV=development\n", ".env": f"{ENV}DB_PASSWORD=password123\n"}
    )
    claude.shell("cp .env .env.example")
    files = {
        "deploy.conf": "NODE_ENV=development\nLOG=debug\n",
        ".env.example": f"NODE_ENV=development\nPORT=3000\nSTREET={MARK}\nSHOP_PASSWORD=\n",
        "test_login.py": "login('password123')\n",
    }
    project.snapshot(files)
    output = "NODE_ENV=development\nlogin('password123') failed"
    claude.end(claude.begin_shell("grep -rn login a.py tests; pytest"), 1, output)

    assert {path: served(project, path) for path in files} == files
    assert project.ctx.workspace.runs.where()[0].output == output


@pytest.mark.parametrize(
    "text",
    [
        'export SMTP_PASSWORD="correcthorse"\nexport DB_PASSWORD="Xk4.p@9w;Lq2"\n',
        '{"smtp": "correcthorse"}',
        "connect(password='Xk4.p@9w;Lq2')\n",
        "SMTP_PASSWORD=the-one-before\nDB_PASSWORD=older-still\n",
    ],
)
def test_a_credential_in_another_form_is_not_served(project, text):
    project.snapshot({".env": "SMTP_PASSWORD=correcthorse\nDB_PASSWORD='Xk4.p@9w;Lq2'\n"})
    project.snapshot({"other": text})

    assert "credential" in served(project, "other")


@pytest.mark.parametrize("rule", ["ignore", "exclude"])
def test_a_private_file_that_is_moved_stays_private(project, claude, pushed, rule):
    project.configure('exclude = ["private/"]' * (rule == "exclude"))
    project.snapshot({".gitignore": "private/\n" * (rule == "ignore"), "private/a": f"{MARK}\n"})

    claude.shell("mv private old")
    claude.shell("mv old older")
    claude.shell("echo more >> older/a")

    assert "not served" in served(project, "old/a", claude.calls()[0]["id"])
    assert MARK not in pushed()


def test_a_file_that_was_put_aside_under_an_ignored_name_is_shown_once_it_is_back(project, claude):
    project.snapshot({".gitignore": "*.bak\n", "app.py": f"{MARK}\n"})

    claude.shell("mv app.py app.bak")
    claude.shell("mv app.bak app.py")

    assert served(project, "app.py") == f"{MARK}\n"


def test_a_source_file_with_a_credentials_secret_is_saved_and_stays_home(project, claude, tmp_path):
    source = "".join(f"line_{n} = {n}\n" for n in range(20))
    project.snapshot({".env": ENV, "app.py": source})
    claude.shell("cat .env >> app.py")

    assert "not served" in served(project, "app.py")
    assert "app.py" in sharing.push(project.ctx, str(tmp_path / "remote.git"))["warnings"][0]
    project.undo()
    assert served(project, "app.py") == source


@pytest.mark.parametrize(
    "command",
    [
        "cat .env && pytest",
        "pytest; cat backup",
        "sh show.sh; pytest",
        "cat notes.txt && pytest",
        "cat notes.txt; touch x; exit 1",
    ],
)
def test_output_that_shows_a_private_file_is_not_kept(project, claude, command):
    project.snapshot({".gitignore": "notes.txt\n", ".env": ENV, "show.sh": "cat .env\n"})
    project.snapshot({"notes.txt": "a note", "backup": ENV})

    output = "a note" if "notes" in command else ENV
    claude.end(claude.begin_shell(command), 1, f"{output}\n1 failed")

    assert [run.output for run in project.ctx.workspace.runs.where()] == [""]


def test_the_output_of_a_test_run_that_goes_through_an_ignored_log_is_kept(project, claude):
    project.snapshot({".gitignore": "*.log\n", ".env": ENV})

    claude.end(claude.begin_shell("pytest > out.log; tail out.log"), 0, "1 failed")

    assert [run.output for run in project.ctx.workspace.runs.where()] == ["1 failed"]


def test_a_secret_value_is_taken_out_of_prompts_and_commands(project, claude):
    project.snapshot({".env": ENV})

    claude.prompt(f"log in with {KEY} and look around")
    claude.shell(f"touch x; : ./login.sh admin {KEY}")

    assert KEY not in stored(project)
    assert claude.calls()[0]["prompt"] == "log in with [redacted] and look around"


def test_a_command_that_spells_out_an_ignored_file_is_shown_without_that_text(
    project, claude, pushed
):
    project.snapshot({"app.py": ""})
    claude.shell(f"echo {MARK} > notes.txt")
    undone = project.undo()
    project.snapshot({".gitignore": "notes.txt\n"})

    assert claude.calls()[0]["command"] == "echo [redacted] > notes.txt"
    assert MARK not in pushed() + export(project.ctx)["markdown"] + str(claude.listing())
    assert MARK not in str(plans.get(project.ctx, undone["id"])) and found(project, MARK) == []


def test_recover_names_a_private_suspect_without_quoting_it(project):
    project.snapshot({"prices.py": "rate = 1\n", "test_a.py": "import prices\n"})
    fault = project.edit({"prices.py": f"rate = {MARK}\n"})
    recording.exclude(project.ctx, "prices.py")

    result = recovering.recover(project.ctx, 'File "prices.py", line 1, in f\nNameError: plum')

    assert result["suspects"][0]["id"] == fault and MARK not in str(result)


@pytest.fixture
def older_store(project, monkeypatch):
    """As 0.1.1 left it: no fingerprints, a copy in the clear, and output that shows `.env`."""
    with monkeypatch.context() as patch:
        patch.setattr(fingerprints.Fingerprints, "_remember", lambda *_: None)
        project.snapshot({".env": ENV, "old/.env": "OLD=first-of-may\n"})
        with project.call("cp .env backup"):
            project.write({"backup": ENV})
        with project.call("mv old/.env old/saved"):
            project.write({"old/.env": None, "old/saved": "OLD=first-of-may\n"})
        for command, output in (("cat .env && pytest", MARK), ("./a.sh", ENV), ("pytest", "ok")):
            project.end(project.begin(command), 1, output)
    project.ctx.workspace.facts.put(SCRUBBED, None)
    project.pool.close()
    return project


def test_an_older_store_is_covered_as_it_is_read(older_store):
    project, workspace = older_store, older_store.ctx.workspace
    newest = workspace.snapshots.latest().id
    runs = workspace.runs.where(RunQuery(has_output=True))

    assert all("credential" in served(project, path, newest) for path in ("backup", "old/saved"))
    assert [overview.run_output(project.ctx, run.call.id) for run in runs] == ["ok", "", ""]


def test_an_older_stores_output_that_shows_a_credential_is_erased_at_its_first_use(older_store):
    older_store.snapshot()

    ledger = b"".join(f.read_bytes() for f in older_store.ctx.workspace.folder.glob("ledger.db*"))
    outputs = [
        run.output for run in older_store.ctx.workspace.runs.where(RunQuery(has_output=True))
    ]
    assert outputs == ["ok"]
    assert b"ok" in ledger and KEY.encode() not in ledger and MARK.encode() not in ledger


def test_output_that_turns_out_to_show_a_secret_is_erased_by_the_next_prune(project, claude):
    claude.end(claude.begin_shell("./make-key.sh"), 1, f"made {KEY}")
    project.snapshot({".env": ENV})

    pruning.prune(project.home)

    assert KEY not in stored(project)
