"""`tm setup hermes`."""

import json

import pytest
import yaml

from agent_time_machine.server.actions import setup
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform.data_folders import DATA_FOLDER_PREFIX
from tests.project import picture

NAME = "agent-time-machine"
CONFIGS = [
    "",
    "# only a comment",
    "model: x  # mine\n\n# the end\n",
    "model: x",
    "\ufeffmodel: x\r\nplugins:\r\n  enabled:\r\n  - other\r\n",
    "plugins:\n    enabled:\n        - other  # keep\n        # - old\n    disabled: []\nz: é\n",
    "plugins:\n  enabled:\n  - other",
    "plugins: {enabled: [a, 'b']}\n",
    "plugins:\n  enabled: [\n    a,\n  ]\n",
    "plugins:\n  enabled: []\n",
    "plugins:\n  enabled:\nmodel: x\n",
    "plugins:\n  entries:\n    a: {b: 1}\n\n# next\nmodel: x\n",
    "plugins: {}\n",
    "plugins: null\n",
    "plugins:\n  enabled: ~ # none\n",
    "plugins:\nmodel: x\n",
    "---\nprompt: |\n  plugins:\n    enabled: 🙂\n...\n",
    '{"model": "x"}\n',
]


@pytest.fixture
def home(scratch_environment, monkeypatch):
    monkeypatch.delenv("HERMES_HOME", raising=False)
    home = scratch_environment / f"{DATA_FOLDER_PREFIX}hermes"
    (home / "profiles/work").mkdir(parents=True)
    (home / "checkpoints").mkdir()
    for name in ("state.db", "checkpoints/store"):
        (home / name).write_text("Hermes' own")
    return home


def run(project, *, removing=False, **options):
    """The problems."""
    works = setup.plan_setup(project.ctx, ["hermes"], project=False, removing=removing, **options)
    return {one.problem for work in setup.carry_out(works) for one in work.files} - {""}


def linked_home(home):
    return json.loads((home / "plugins" / NAME / "link.json").read_text())["home"]


@pytest.mark.parametrize("config", CONFIGS)
def test_it_enables_the_plugin_and_a_removal_puts_every_byte_back(project, home, config):
    (home / "config.yaml").write_bytes(config.encode())
    before, settings = picture(home), yaml.safe_load(config) or {}
    plugins = settings.get("plugins") or {}

    assert not run(project)

    written = (home / "config.yaml").read_bytes()
    enabled = [*(plugins.get("enabled") or []), NAME]
    assert yaml.safe_load(written) == settings | {"plugins": plugins | {"enabled": enabled}}
    assert written.count(b"\r\n") in (0, written.count(b"\n"))
    again = setup.plan_setup(project.ctx, ["hermes"], project=False, removing=False)
    assert not setup.changes_files(again)
    (home / "plugins" / NAME / "__pycache__").mkdir()
    (home / "plugins" / NAME / "__pycache__/host.pyc").touch()
    assert not run(project, removing=True)
    assert picture(home) == before


@pytest.mark.parametrize("removing", [False, True])
def test_a_module_that_only_an_earlier_release_had_is_deleted(project, home, removing):
    run(project)
    (old := home / "plugins" / NAME / "recorder.py").write_text("WAIT_SECONDS = 6.0\n")

    assert not run(project, removing=removing)

    assert (old.exists(), old.parent.exists()) == (False, not removing)


def test_it_takes_the_plugin_off_the_list_of_disabled_ones(project, home):
    config = f"plugins:\n  disabled:\n  - {NAME}\n  - other\n"
    (home / "config.yaml").write_text(config)

    run(project)

    plugins = yaml.safe_load((home / "config.yaml").read_text())["plugins"]
    assert plugins == {"enabled": [NAME], "disabled": ["other"]}
    run(project, removing=True)
    assert (home / "config.yaml").read_text() == config


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ("a: 1\nb: [\n", "not valid YAML at line 3"),
        ("- a\n", "does not hold settings"),
        ("plugins: all\n", "`plugins` is not a mapping"),
        ("plugins: {enabled: other}\n", "`plugins.enabled` is not a list"),
        ("a: &shared [x]\nplugins: {enabled: *shared}\n", "cannot be edited safely"),
    ],
)
def test_settings_that_it_cannot_edit_are_left_alone(project, home, config, problem):
    (home / "config.yaml").write_text(config)

    [said] = run(project)

    assert problem in said
    assert (home / "config.yaml").read_text() == config


def test_it_goes_to_the_profile_that_is_named_or_active(project, home):
    (home / "active_profile").write_text("work\n")
    run(project)
    assert [path.parents[1] for path in home.rglob(NAME)] == [home / "profiles/work"]

    run(project, profile="default")
    assert linked_home(home) == str(project.home.path)
    for name in ("play", "..", ""):
        with pytest.raises(BadInput, match="no profile"):
            run(project, profile=name)
    with pytest.raises(BadInput, match="belong to a profile"):
        setup.plan_setup(project.ctx, ["hermes"], project=True, removing=False)


def test_private_keeps_everything_in_the_profile_until_it_is_removed(project, home):
    project.write({"cart.py": "adds up"})
    profile = home / "profiles/work"
    private = profile / "plugin-data/time-machine"

    done = project.json("setup", "hermes", "--profile", "work", "--private", "--yes")

    assert not project.home.path.exists()
    shown = project.tm("--home", private, "show", done["snapshot"]["id"], "cart.py").stdout
    assert shown == "adds up"
    run(project, profile="work")
    assert linked_home(profile) == str(private)
    setup.carry_out(setup.plan_uninstall(project.ctx))
    assert [path.name for path in profile.iterdir()] == ["plugin-data"]


def test_a_plugin_folder_that_is_a_link_is_not_written_through(project, home, tmp_path):
    (tmp_path / "clone").mkdir()
    (tmp_path / "clone/__init__.py").write_text("work in progress")
    (home / "plugins").mkdir()
    (home / "plugins" / NAME).symlink_to(tmp_path / "clone")
    before = picture(tmp_path / "clone")

    for removing in (False, True):
        assert run(project, removing=removing) == {f"{home / 'plugins' / NAME} is a link"}

    assert picture(tmp_path / "clone") == before
