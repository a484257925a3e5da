"""Builds a home with heavy use behind it. Half of the conversations are in one repository, `code/shop`.

Transcripts are really scanned and retained. Only the model's work is skipped, which would take an hour: each vector
is mixed from the real vectors of the lines that its fact holds.
"""

import os
import random
import time
from pathlib import Path

import numpy as np
from sqlalchemy import insert
from sqlmodel import select

from engine.recall.encoder import DEFAULT_MODEL, load_encoder
from engine.store.tables import FactRow, VectorRow
from tests.benchmarks.recall_scale import LINES

_TURNS_PER_CONVERSATION = 50


def write_transcripts(world, turns, banks, megabytes):
    chance = random.Random(world.home.data.exists() and time.time())  # a later import is new text
    source = "".join(path.read_text(encoding="utf-8") for path in sorted(Path(os.__file__).parent.glob("*.py")))
    printed = megabytes * 2**20 // turns  # by a tool, in each exchange; the transcript holds it twice
    others = [world.repository(f"code/project{number}") for number in range(1, banks)] or [world.repo]
    count = turns // _TURNS_PER_CONVERSATION
    for number in range(count):
        folder = chance.choice(others) if number % 2 else world.repo
        conversation = world.conversation(cwd=folder, days_ago=365 * (1 - number / count))
        for step in range(0, _TURNS_PER_CONVERSATION, 2):
            start = chance.randrange(len(source) - printed)
            conversation.says(f"In ticket{number}x{step}: {chance.choice(LINES)}")
            conversation.tool_output(source[start : start + printed])
            reply = f"About step{number}x{step}: {' '.join(chance.sample(LINES, 2))}"
            conversation.append(conversation.record("assistant", [{"type": "text", "text": reply}]))


def mix_vectors(world):
    vectors, noise = load_encoder(world.home.cache).embed(LINES), np.random.default_rng(0)
    starts = {line[:12]: index for index, line in enumerate(LINES)}
    with world.memory.database.writing() as connection:
        for row, text in connection.execute(select(FactRow.row, FactRow.text)).all():
            held = [starts[part] for at in range(len(text)) if (part := text[at : at + 12]) in starts]
            vector = vectors[held or [row % len(LINES)]].mean(axis=0) + noise.normal(0, 0.01, vectors.shape[1])
            code = np.rint(vector * 127 / np.abs(vector).max()).astype(np.int8).tobytes()
            connection.execute(insert(VectorRow), {"fact_row": row, "model": DEFAULT_MODEL, "data": b"\1" + code})


def build(world, turns, banks, megabytes):
    write_transcripts(world, turns, banks, megabytes)
    started = time.perf_counter()
    bank_ids = world.memory.follow_all()
    world.memory.retain_new(bank_ids)
    print(f"scan and retain, without the model: {time.perf_counter() - started:.0f} s", flush=True)
    mix_vectors(world)
    started = time.perf_counter()
    for bank_id in bank_ids:
        world.memory.service.settle(bank_id)
    print(f"build the indexes: {time.perf_counter() - started:.0f} s", flush=True)
