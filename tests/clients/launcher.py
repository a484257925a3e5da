"""Runs the real Claude Code and Codex, headless, in a test's throwaway home. `tests/clients/run` sets this up."""

import os
import socket
import subprocess
from pathlib import Path

from tests.clients.stub_model import StubModel

_CODEX_SETTINGS = """\
model = "stub-model"
model_provider = "stub"
approval_policy = "never"

[model_providers.stub]
name = "stub"
base_url = "{url}/v1"
env_key = "STUB_KEY"
wire_api = "responses"
"""


class Clients:
    def __init__(self, world):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "start this test with tests/clients/run"
        modules = Path(os.environ["REAL_CLIENTS"], "node_modules")
        self.claude_program = next(modules.glob("@anthropic-ai/claude-code-linux-*/claude"))
        self.codex_program = next(modules.glob("@openai/codex-linux-*/vendor/*/bin/codex"))
        self.world, self.model = world, StubModel()
        (world.user / "tmp").mkdir()
        world.home.roots.codex.mkdir(exist_ok=True)
        (world.home.roots.codex / "config.toml").write_text(_CODEX_SETTINGS.format(url=self.model.url))
        self.env = {
            "HOME": str(world.user),
            "TMPDIR": str(world.user / "tmp"),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "XDG_CACHE_HOME": world.env["XDG_CACHE_HOME"],
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "STUB_KEY": "dummy",
        }

    def claude(self, prompt, *options):
        return self._run(self.claude_program, "-p", prompt, *options)

    def codex(self, prompt):
        """The flag stands for the step in which a person trusts this test's own hook."""
        return self._run(self.codex_program, "exec", "--dangerously-bypass-hook-trust", prompt)

    def _run(self, *command):
        options = {"cwd": self.world.repo, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": 300}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
