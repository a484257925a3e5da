"""The product as a whole, with a model hub that is absent, failing or not needed."""

import hashlib
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

CODENAME = "We decided that the codename is Zanzibar."


class Hub(BaseHTTPRequestHandler):
    """As much of huggingface.co as a download uses."""

    def do_HEAD(self):
        files = {path.name: path.read_bytes() for path in self.server.folder.iterdir()}
        listing = [{"type": "file", "path": name, "size": len(data), "oid": "0" * 40} for name, data in files.items()]
        body = files.get(self.path.rpartition("/")[2]) or json.dumps(listing).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "1" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        if self.path.endswith("model.safetensors") and not self.server.mended.is_set():
            self.wfile.write(body[: len(body) // 2])
            self.server.stalled.set()
            self.server.mended.wait()
        else:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny_bert):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.stalled, server.mended = tiny_bert, threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.mended.set()
        server.shutdown()


def use_hub_at(world, port):
    world.conversation(CODENAME, "Noted.")
    world.home.data.mkdir(parents=True, exist_ok=True)
    world.home.settings.write_text(f'model = "test/tiny-{port}"')
    cache = world.user / "cache/hindsight-tui"
    cache.mkdir(parents=True)
    (cache / "rules").symlink_to(world.home.cache / "rules")  # compiling them again takes seconds
    world.env = {name: value for name, value in world.env.items() if not name.startswith("HF_")}
    world.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "no_proxy": "*", "XDG_CACHE_HOME": str(cache.parent)}
    return cache / "models"


def test_a_killed_download_is_finished_by_the_next_sync(world, hub):
    models = use_hub_at(world, hub.server_port)
    syncing = world.start("sync")
    assert hub.stalled.wait(120)
    syncing.kill()
    syncing.wait()
    assert not list(models.rglob("model.onnx"))
    hub.mended.set()
    world.run("sync")
    recalled = world.json("recall", "codename")
    assert (recalled["notices"], recalled["results"][0]["ranks"]["semantic"]) == ([], 1)
    assert [path.name for path in models.iterdir() if path.is_dir()] == [next(models.rglob("model.onnx")).parent.name]


def test_with_no_network_recall_works_on_the_other_strategies_and_says_so(world):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        use_hub_at(world, refusing.getsockname()[1])
        assert "cannot download the model" in world.run("sync").stderr
        recalled = world.json("recall", "codename")
    assert "Zanzibar" in recalled["results"][0]["text"]
    assert "model" in recalled["notices"][0]


def test_indexes_damaged_between_commands_are_rebuilt_unasked(world, encoder):
    world.conversation(CODENAME, "Noted.")
    world.run("sync")
    damaged = [path for path in world.home.indexes(world.bank.id).rglob("*") if path.is_file()]
    for path in damaged:
        path.write_bytes(b"\xfe" * 200)
    assert world.json("recall", "codename")["results"][0]["ranks"] == {"keyword": 1, "semantic": 1}
    world.run("sync")
    assert b"\xfe" * 200 not in world.stored_bytes()
    assert list(world.home.data.rglob("chroma.sqlite3"))


def test_a_sync_with_nothing_new_fetches_a_model_that_has_gone_from_the_cache(world, hub):
    models = use_hub_at(world, hub.server_port)
    hub.mended.set()
    world.run("sync")
    shutil.rmtree(models)
    world.run("sync")
    assert world.json("recall", "codename")["notices"] == []
