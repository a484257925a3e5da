import json
import os
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInputError
from hindsight_tui.agents.checks import check_agents
from hindsight_tui.agents.installer import apply, plan
from hindsight_tui.agents.json_text import appended, removed
from tests.world import PROGRAM

THEIRS = '{"hooks": [{"type": "command", "command": "node /x/coding-agents/dist/claude-hook.js"}]}'
SETTINGS = {
    "claude-code": {
        ".claude/settings.json": '{\n\t"allow": ["a", "b"],\n\t"hooks": {"Stop": [], "UserPromptSubmit": [%s]}\n}'  # noqa: UP031
        % THEIRS,
        ".claude.json": '{"name": "日本語 \\u00e9", "ratio": 1.50, "mcpServers": {}}\n',
    },
    "codex": {
        ".codex/hooks.json": "{}",
        ".codex/config.toml": '# mine\nmodel = "x"  # why\n\n[mcp_servers.other]\ncommand = "y"\n\n[tui]\na = 1\n',
    },
    "cursor": {
        ".cursor/hooks.json": '{\n    "version": 1,\n    "hooks": {\n        "stop": [{"command": "say"}]\n    }\n}\n',
        ".cursor/mcp.json": '{"mcpServers": {"other": {"command": "y"}}}',
    },
}


def change(world, agent, install=True):
    changes = plan(world.home, agent, install)
    apply(world.home, changes)
    return changes


def files(world):
    found = (path for path in world.user.glob(".c*/**/*") if path.is_file())
    return {path: path.read_bytes() for path in [*found, *world.user.glob(".claude.json")]}


def write(world, name, text):
    (world.user / name).parent.mkdir(exist_ok=True)
    (world.user / name).write_bytes(text.encode())


def state(world, agent):
    return next(each for each in check_agents(world.home) if each.agent == agent)


@pytest.mark.parametrize("saved", [None, str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("agent", SETTINGS)
def test_a_second_install_does_nothing_and_uninstall_restores_every_byte(world, agent, saved):
    for name, text in SETTINGS[agent].items() if saved else ():
        write(world, name, saved(text))
    before = files(world)
    assert len(change(world, agent)) == 3 and state(world, agent).installed
    assert not any("missing" in problem for problem in state(world, agent).problems)
    assert change(world, agent) == []
    change(world, agent, install=False)
    assert files(world) == before and not state(world, agent).installed


def test_what_the_user_added_since_outlives_uninstall(world):
    change(world, "codex")
    path = world.user / ".codex/config.toml"
    path.write_text(path.read_text() + "\n# trusted\n[hooks.state]\nours = 1\n")
    change(world, "codex", install=False)
    assert tomllib.loads(path.read_text()) == {"hooks": {"state": {"ours": 1}}}
    assert "# trusted" in path.read_text()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("before", ["", "\ufeff", "# mine\n", "model = 'x'\n", "[mcp_servers.other]\ncommand = 'y'\n"])
def test_uninstall_keeps_the_lines_on_either_side_of_our_table(world, before, newline):
    ours = '[mcp_servers.hindsight-tui]\ncommand = "x"\n\n[mcp_servers.hindsight-tui.env]\nA = "b"\n'
    after = "# a comment\n" * 60 + "[tui]\na = 1\n"
    write(world, ".codex/config.toml", (before + ours + after).replace("\n", newline))
    change(world, "codex", install=False)
    assert (world.user / ".codex/config.toml").read_bytes().decode() == (before + after).replace("\n", newline)


def test_our_tables_name_inside_a_string_is_not_taken_for_it(world):
    ours = '[mcp_servers.hindsight-tui]\ncommand = "x"\n'
    write(world, ".codex/config.toml", f"notes = '''\n{ours}[other]\n'''\n{ours}")
    with pytest.raises(InvalidInputError, match="not a table of its own"):
        change(world, "codex", install=False)


def test_a_read_only_folder_stops_everything(world, monkeypatch):
    monkeypatch.setattr("os.access", lambda folder, mode: folder != world.user)  # root may write anywhere
    write(world, ".claude/settings.json", "{}")
    with pytest.raises(InvalidInputError, match=r"cannot change .*\.claude\.json"):
        change(world, "claude-code")
    assert list(files(world).values()) == [b"{}"]


def test_a_server_that_the_user_added_by_its_name_is_looked_up_on_the_path(world, monkeypatch):
    write(world, ".claude.json", '{"mcpServers": {"hindsight-tui": {"command": "hindsight-tui"}}}')
    monkeypatch.setenv("PATH", os.path.dirname(PROGRAM))  # noqa: PTH120
    assert not any("no longer exists" in problem for problem in state(world, "claude-code").problems)


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"mcpServers": []}', "// comment\n{}"])
def test_a_file_that_does_not_parse_stops_everything(world, text):
    write(world, ".claude.json", text)
    before = files(world)
    with pytest.raises(InvalidInputError, match=r"\.claude\.json does not parse"):
        change(world, "claude-code")
    assert files(world) == before


def test_a_linked_settings_file_stays_linked_and_keeps_its_mode(world):
    write(world, "dotfiles/claude.json", "{}")
    (world.user / "dotfiles/claude.json").chmod(0o640)
    (world.user / ".claude.json").symlink_to("dotfiles/claude.json")
    change(world, "claude-code")
    assert (world.user / ".claude.json").is_symlink()
    assert (world.user / ".claude.json").stat().st_mode & 0o777 == 0o640


def test_status_names_each_broken_link(world, monkeypatch):
    write(world, ".claude/settings.json", SETTINGS["claude-code"][".claude/settings.json"])
    monkeypatch.setattr("sys.argv", [str(world.user / "gone/hindsight-tui")])
    change(world, "claude-code")
    (world.user / ".claude/skills/hindsight-tui/SKILL.md").unlink()
    problems = " ".join(state(world, "claude-code").problems)
    assert all(each in problems for each in ("no longer exists", "skill is missing", "plugin also injects"))
    monkeypatch.setattr("sys.argv", [PROGRAM])
    change(world, "claude-code")
    assert len(state(world, "claude-code").problems) == 1
    assert (world.user / ".claude/settings.json").read_text().count("hook claude-code") == 2


def test_the_installed_hook_survives_spaces_no_path_and_a_repositorys_own_engine(world):
    program = world.user / "my tools/hindsight-tui"
    program.parent.mkdir()
    program.symlink_to(PROGRAM)
    (world.repo / "engine").mkdir()
    (world.repo / "engine/__init__.py").write_text("raise SystemExit(2)")
    world.conversation("Let's store datetimes in UTC because overseas users are planned.")
    subprocess.run([program, "install", "claude-code", "--yes"], env=world.env, check=True, capture_output=True)
    (group,) = json.loads((world.user / ".claude/settings.json").read_text())["hooks"]["UserPromptSubmit"]
    event = json.dumps({"prompt": "How do we store datetimes?", "cwd": str(world.repo), "session_id": "new"})
    environment = {**world.env, "PATH": os.devnull, "PYTHONPATH": "."}
    done = subprocess.run(
        group["hooks"][0]["command"], shell=True, env=environment, input=event, text=True, capture_output=True
    )
    assert (done.returncode, "UTC" in done.stdout) == (0, True), done.stderr


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(max_size=3), JSON, max_size=3), JSON, st.sampled_from([None, 2, "\t"]))
def test_splicing_adds_one_member_and_removing_it_restores_the_text(inner, value, indent):
    text = json.dumps({"first": 1, "inner": inner}, indent=indent)
    added = appended(text, ["inner"], "added", value)
    assert json.loads(added) == {"first": 1, "inner": {**inner, "added": value}}
    assert removed(added, ["inner", "added"]) == text
    assert json.loads(removed(text, ["first"])) == {"inner": inner}
