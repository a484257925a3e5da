import json
import time
import uuid

import numpy as np
import pytest
from safetensors.numpy import save_file
from sqlalchemy import insert
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from engine.recall.encoder import load_encoder
from engine.recall.index import BankIndex
from engine.recall.vectors import embed_pending
from engine.retain.entities import find_entities
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.tables import BankRow, ConversationRow, TurnRow
from engine.values import Query
from tests.conftest import CACHE
from tests.world import DAY

BACKGROUND = (
    "The checkout page renders on the server.",
    "Thumbnails are resized to 320 pixels on upload.",
    "The nightly report is mailed to the finance team.",
    "Feature flags are read once at start-up.",
    "ログは30日で消える設定になっています。",
    "The staging cluster has two nodes.",
    "Search results are cached for a minute.",
    "管理画面のメニューは左側にあります。",
)


class Shelf:
    """A bank whose facts are written directly, so that these tests do not depend on extraction."""

    def __init__(self, home, encoder):
        self.database = Database(home)
        self.encoder = encoder
        self.folder = home.indexes(1)
        with self.database.writing() as connection:
            connection.execute(insert(BankRow), {"name": "shop"})
        self.index = BankIndex(self.database, 1, owner=True)

    def add(self, *texts, kind="note", days_ago=30, agent="claude-code", **fields):
        """One conversation, a turn to a fact. Returns the last fact's row."""
        with self.database.writing() as connection:
            changes = Changes(self.database, connection, 1)
            identity = {"bank_id": 1, "agent": agent, "session": uuid.uuid4().hex}
            conversation = connection.execute(insert(ConversationRow), identity).lastrowid
            for position, text in enumerate(texts):
                said_at, name = time.time() - days_ago * DAY + position, uuid.uuid4().hex
                turn = {"bank_id": 1, "conversation_id": conversation, "uuid": name, "digest": name, "role": "user"}
                turn |= {"position": position, "exchange": position, "via": "said", "said_at": said_at}
                turn_id = connection.execute(insert(TurnRow), turn | {"sentences": [], "paths": []}).lastrowid
                fact = {"id": name, "kind": kind, "text": text, "author": "user", "entities": find_entities(text)}
                row = changes.add_fact(turn_id=turn_id, said_at=said_at, **fact | fields)
        return row

    def change(self, row, **fields):
        with self.database.writing() as connection:
            Changes(self.database, connection, 1).update_fact(row, **fields)

    def erase(self, row):
        with self.database.writing() as connection:
            changes = Changes(self.database, connection, 1)
            changes.remove_facts([row])
            changes.words_erased()

    def catch_up(self):
        self.index.catch_up_keywords()
        embed_pending(self.database, 1, self.encoder)
        while self.index.catch_up_vectors(self.encoder.name):
            pass

    def reopen(self, owner=True):
        self.index.close()
        self.index = BankIndex(self.database, 1, owner)

    def hits(self, text, **options):
        return self.index.recall(Query(text, **options), self.encoder).hits

    def texts(self, text, **options):
        return [hit.fact.text for hit in self.hits(text, **options)]

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="session")
def encoder():
    return load_encoder(CACHE / "hindsight-tui")


@pytest.fixture
def empty_shelf(world, encoder):
    made = Shelf(world.home, encoder)
    yield made
    made.index.close()
    made.database.close()


@pytest.fixture
def shelf(empty_shelf):
    for text in BACKGROUND:
        empty_shelf.add(text)
    return empty_shelf


@pytest.fixture
def tiny_bert(tmp_path):
    folder, random, width = tmp_path / "tiny", np.random.default_rng(0), 16
    folder.mkdir()
    shapes = {f"embeddings.{name}_embeddings.weight": (128, width) for name in ("word", "position", "token_type")}
    layer = "encoder.layer.0"
    for name in ("attention.self.query", "attention.self.key", "attention.self.value", "intermediate.dense"):
        shapes |= {f"{layer}.{name}.weight": (width, width), f"{layer}.{name}.bias": (width,)}
    for name in (f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.dense.weight": (width, width), f"{name}.dense.bias": (width,)}
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.weight": (width,), f"{name}.LayerNorm.bias": (width,)}
    weights = {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 1, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(config | {"layer_norm_eps": 1e-12, "hidden_size": width}))
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "red": 3, "blue": 4}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
