"""Scores extraction on dialogues that the weights in use have not seen."""

from collections import Counter
from typing import Any

from engine.retain.extract import find_all, read_scenes
from engine.retain.extract.reader import Reader
from engine.retain.supersession import find_successors
from training.dialogues import Project
from training.judges import Bank, numbers

SHARES = {
    "facts found": ("found", "labelled"),
    "with doubtful notes": ("kept", "labelled"),
    "facts right": ("right", "made"),
    "with a reason": ("explained", "has reason"),
    "reason sentences right": ("reasons right", "reasons"),
    "changes linked": ("links right", "changes"),
    "links right": ("links right", "links"),
}


def count(project: Project, reader: Reader, bank: Bank, judges: Any) -> Counter[str]:
    counts: Counter[str] = Counter()
    found, doubted, explained = set(), set(), set()
    for turns, sentences in project.conversations:
        for finding in find_all(read_scenes(turns, sentences, reader)):
            if finding.kind == "note":
                doubted |= numbers(project, finding)
                continue
            own, (statement, reasons) = numbers(project, finding), finding.shown()
            found |= own
            explained |= {
                number for each in (*statement, *reasons) for number in own & project.facts(each.source, "wc")
            }
            counts.update({"made": 1, "right": bool(own), "reasons": len(reasons) if own else 0})
            counts["reasons right"] += sum(bool(own & project.facts(each.source, "wcdr")) for each in reasons)
    labelled, has_reason = ({n for each in project.tags for n in project.facts(each, tags)} for tags in ("drf", "wc"))
    counts.update({"found": len(found), "kept": len(found | doubted), "labelled": len(labelled)})
    counts.update({"explained": len(explained), "has reason": len(has_reason & found)})

    links = find_successors(bank.facts, bank.vectors, judges=judges)
    counts.update({"changes": len(project.replaces), "links": len(links)})
    counts["links right"] = sum(bank.is_change(int(older), int(newer)) for older, newer in links.items())
    return counts


def report(counts: Counter[str]) -> str:
    return "\n".join(
        f"{name} {counts[part]}/{counts[whole]} = {counts[part] / counts[whole]:.2f}"
        for name, (part, whole) in SHARES.items()
    )
