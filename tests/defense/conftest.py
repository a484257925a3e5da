import pytest

from engine.defense.desk import Defense


@pytest.fixture
def defense(world):
    return Defense(world.memory.database, world.bank.id, world.memory.service)
