"""Writes engine/defense/detect/spelling.bin: how surprising each letter is after the two before it.

It learns from the words and identifiers in the running Python's standard library and installed packages.
Run it from the project's root.
"""

import math
import re
import sysconfig
from collections import Counter
from itertools import product
from pathlib import Path

from engine.defense.detect.spelling import CHUNK, STEPS_PER_BIT, SYMBOLS, TABLE, symbols

# Longer runs with no separator are mostly encoded data.
IDENTIFIER = re.compile(rb"(?<![\w+/\\])[A-Za-z_]{1,32}(?![\w+/])")
SMOOTHING = 12


def words() -> Counter[bytes]:
    """In how many files each word occurs."""
    found: Counter[bytes] = Counter()
    for folder in {sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")}:
        for path in Path(folder).rglob("*.py"):
            names = set(IDENTIFIER.findall(path.read_bytes()))
            found.update({chunk.lower() for name in names for chunk in CHUNK.findall(name)})
    return found


def main() -> None:
    counts: Counter[tuple[int, ...]] = Counter()
    totals: Counter[tuple[int, ...]] = Counter()
    for word, files in words().items():
        if files > 1:
            spelled = symbols(word)
            for end, order in product(range(3, len(spelled) + 1), (1, 2, 3)):
                weight = round(math.sqrt(files))  # rare words count too: most names are rare
                counts[tuple(spelled[end - order : end])] += weight
                totals[tuple(spelled[end - order : end - 1])] += weight

    def chance(run: tuple[int, ...]) -> float:
        shorter = chance(run[1:]) if run[1:] else 1 / SYMBOLS
        return (counts[run] + SMOOTHING * shorter) / (totals[run[:-1]] + SMOOTHING)

    runs = product(range(SYMBOLS), repeat=3)
    TABLE.write_bytes(bytes(round(-math.log2(chance(run)) * STEPS_PER_BIT) for run in runs))


if __name__ == "__main__":
    main()
