"""Us and a real Hindsight server, in one run, on the same turns and questions.

usage: python -m tests.benchmarks.side_by_side FOLDER [--projects N] [--queries N] [--port N]

FOLDER is where tests/remote/server.sh keeps the server, which this starts and stops itself. That server has no LLM and
two stand-in models, so the figures say nothing of Hindsight with an LLM or with its default models.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from engine.home import Home
from tests.world import World

HERE = Path(__file__).parent
PROJECTS = [json.loads(path.read_bytes()) for path in sorted(HERE.glob("decisions/*.json"))]
WARM_UPS = ["what did we decide?", "which library do we use?"]


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def peak_of(process):
    """Waits for it to end, and returns its largest resident size in MiB."""
    _, _, usage = os.wait4(process.pid, 0)
    process.returncode = 0
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def waits(ask, questions):
    for question in WARM_UPS:
        ask(question)
    taken = sorted(timed(ask, question) * 1000 for question in questions)
    return f"{statistics.median(taken):,.0f} / {taken[round(0.95 * (len(taken) - 1))]:,.0f}"


def ours(world, questions):
    started = time.perf_counter()
    peaks = [peak_of(world.start("sync"))]
    ingest = time.perf_counter() - started
    assert world.json("status")["synced"]

    def ask(question):
        print(question, file=process.stdin, flush=True)
        reply = json.loads(process.stdout.readline())
        assert reply["results"] and not reply["notices"], reply["notices"]

    started = time.perf_counter()
    process = world.start("recall", "-", "--json", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    ask(questions[0])
    cold = time.perf_counter() - started
    recall = waits(ask, questions)
    process.stdin.close()
    return recall, recall, ingest, cold, max(*peaks, peak_of(process))


@contextmanager
def serving(folder, port, http, peaks):
    with suppress(httpx.TransportError):
        http.get("/health")
        sys.exit(f"something already listens on port {port}; give another with --port")
    with (folder / "benchmark.log").open("w") as log:
        server = subprocess.Popen([HERE.parent / "remote/server.sh", folder, str(port)], stdout=log, stderr=log)
    try:
        while True:
            assert server.poll() is None, f"the server ended; see {log.name}"
            with suppress(httpx.TransportError):
                if http.get("/health").is_success:
                    break
            time.sleep(0.1)
        yield
    finally:
        if server.returncode is None:
            server.terminate()
            peaks.append(peak_of(server))


def theirs(folder, port, transcripts, questions):
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False)
    bank, peaks = f"/v1/default/banks/side-by-side-{uuid.uuid4().hex[:8]}", []

    def ingest():
        for path in transcripts:
            items = []
            for record in map(json.loads, path.read_text(encoding="utf-8").rstrip("\n").split("\n")):
                content = record["message"]["content"]
                text = content if isinstance(content, str) else content[0]["text"]
                items.append({"content": text, "timestamp": record["timestamp"], "document_id": path.stem})
            http.post(f"{bank}/memories", json={"items": items}).raise_for_status()

    def ask(question):
        reply = http.post(f"{bank}/memories/recall", json={"query": question}).raise_for_status()
        return reply.json()["results"]

    with serving(folder, port, http, peaks):
        ingested = timed(ingest)
    started = time.perf_counter()
    with serving(folder, port, http, peaks):
        assert ask(questions[0])[0]["scores"]["reranker"] is not None
        cold = time.perf_counter() - started
        reranked = waits(ask, questions)
        http.patch(f"{bank}/config", json={"updates": {"enable_reranking": False}}).raise_for_status()
        assert ask(questions[0])[0]["scores"]["reranker"] is None
        unranked = waits(ask, questions)
        http.delete(bank)
    return reranked, unranked, ingested, cold, max(peaks)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--projects", type=int, help="how many of the sample projects to ingest; all by default")
    parser.add_argument("--queries", type=int, default=20)
    parser.add_argument("--port", type=int, default=8899)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    projects = PROJECTS[: options.projects]
    sessions = [session for project in projects for session in project["sessions"]]
    mixed = zip(*(project["questions"] for project in projects), strict=False)
    questions = [" ".join(each["prompt"].split()) for group in mixed for each in group][: options.queries]
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), Home.from_environment().cache.parent)
        transcripts = []
        for session in sessions:
            talk = world.conversation(days_ago=120 - session["day"])
            for turn in session["turns"]:
                blocks = [{"type": "text", "text": turn["text"]}]
                talk.append(talk.record(turn["role"], turn["text"] if turn["role"] == "user" else blocks))
            transcripts.append(talk.path)
        # Fetches the model and compiles the rules if need be, which happens once on a machine.
        world.run("retain", "A first fact.", "--bank", "warm-up")
        world.run("sync", "--bank", "warm-up")
        columns = ours(world, questions), theirs(options.folder.resolve(), options.port, transcripts, questions)
        world.close()
    turns = sum(len(session["turns"]) for session in sessions)
    rows = {
        "recall p50 / p95 in ms, the server's default": "{}",
        "recall p50 / p95 in ms, its reranker off": "{}",
        "ingest with vectors in s (ours from launch, the server already up)": "{:.1f}",
        "cold start to first answer in s": "{:.1f}",
        "peak memory in MiB (the server's without PostgreSQL)": "{:,.0f}",
    }
    print(f"| {turns} turns, {len(questions)} queries | hindsight-tui | Hindsight 1.2.0, no LLM, stand-in models |")
    print("|---|---|---|")
    for (name, form), *figures in zip(rows.items(), *columns, strict=True):
        print(f"| {name} | {' | '.join(map(form.format, figures))} |")


if __name__ == "__main__":
    main()
