"""An event of the audit trail in words."""

from typing import TYPE_CHECKING

from hindsight_tui.display import agent_name, counted, one_line

if TYPE_CHECKING:
    from engine.inject.activity import Event

_LONGEST_QUOTE = 200


def summary(event: "Event") -> str:
    detail = event.detail
    quoted = f"“{one_line(event.said[:_LONGEST_QUOTE])}”" if event.said else ""
    match event.action:
        case "injected":
            parts = [counted(len(detail["facts"]), "fact"), quoted and f"for {quoted}"]
        case "recalled":
            parts = [counted(len(detail["facts"]), "fact"), "through the MCP tool"]
        case "silent" | "hook failed":
            parts = [quoted and f"{quoted}:", detail["why"]]
        case "warned" | "stopped":
            parts = ["a secret in a prompt:", ", ".join(detail["kinds"])]
        case "retained":
            parts = [counted(detail["turns"], "turn"), f"from {agent_name(detail['agent'])}"]
        case "skipped":
            parts = [counted(detail["lines"], "damaged or unknown line"), f"of conversation {event.subject[:8]}"]
        case "redacted" | "blocked" if detail.get("rules"):
            parts = [", ".join(detail["rules"]), quoted and f"in {quoted}"]
        case _:
            parts = [event.facts[0].text[:_LONGEST_QUOTE] if event.facts else quoted or particulars(event)]
    return one_line(" ".join(filter(None, parts)))


def particulars(event: "Event") -> str:
    plain = {name: value for name, value in event.detail.items() if value and isinstance(value, str | int | float)}
    named = [f"{name.replace('_', ' ')}: {'yes' if value is True else value}" for name, value in plain.items()]
    return ", ".join([*named, f"id: {event.subject[:12]}"] if event.subject else named)
