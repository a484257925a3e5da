"""The rows of the Defense view, each with its explanation."""

from dataclasses import dataclass

from textual.content import Content

from engine.defense.values import GroupSetting, HarmlessValue, RuleSetting
from hindsight_tui.display import counted, one_line
from hindsight_tui.widgets.detail_pane import muted, section

_STATES = {
    "redact": ("●", "$text-success", "A match is replaced by [REDACTED:rule] before the text is stored."),
    "block": ("■", "$text-error", "A message with a match is not stored. The rest of its conversation is."),
    "off": ("○", "$foreground-muted", "Matches are stored as they are. Leaks still reports them."),
    "mixed": ("◐", "$text-warning", "These rules are set in different ways."),
    "on": ("●", "$text-success", ""),
    "allowed": (
        "✓",
        "$foreground-muted",
        "This value is neither redacted nor reported, in any bank. Press d to undo that.",
    ),
}
_GUARD = (
    "The hook sees a prompt before the model's provider does. When one holds a certain secret, such as a vendor's "
    "key, it warns you. With this on it stops the prompt too, and says how to send it anyway. It holds for every bank."
)


@dataclass(frozen=True, repr=False)
class Row:
    kind: str  # all, group, rule, pattern, harmless or guard
    name: str
    title: str
    state: str
    sections: tuple[Content, ...]
    group: str | None = None  # it is shown while this group is open
    pattern: str = ""

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"

    def line(self, opened: bool) -> Content:
        glyph, style, _ = _STATES[self.state]
        lead = ("▾ " if opened else "▸ ") if self.kind == "group" else "    " if self.group else ""
        title = one_line(self.title), "bold" if self.kind == "all" else ""
        return Content.assemble((f"{glyph} {self.state:<8}", style), lead, title)


def rule_rows(groups: list[GroupSetting], harmless: list[HarmlessValue], guard: bool) -> list[Row]:
    actions = {group.action for group in groups if group.rules}
    overall = (actions.pop() if len(actions) == 1 else None) or "mixed"
    rows = [Row("all", "all", "Memory Defense", overall, (_meaning(overall), Content("This row sets every rule.")))]
    for group in groups:
        state, titles = group.action or "mixed", ", ".join(rule.title for rule in group.rules)
        listed = section(counted(len(group.rules), "rule"), titles or "Press n to add a pattern.")
        rows.append(Row("group", group.name, group.title, state, (_meaning(state), listed)))
        rows += [_rule_row(rule, group.name) for rule in group.rules]
    rows.append(Row("guard", "", "Stop a prompt that holds a secret", "on" if guard else "off", (Content(_GUARD),)))
    for value in harmless:
        rows.append(Row("harmless", value.id, f"{value.preview} ({value.rule})", "allowed", (_meaning("allowed"),)))
    return rows


def _rule_row(rule: RuleSetting, group: str) -> Row:
    sections = (
        _meaning(rule.action),
        section("Pattern", rule.pattern or ""),
        section("Finds", "\n".join(rule.examples)),
        muted(one_line(f"rule {rule.name}")),
    )
    return Row(
        "pattern" if rule.pattern else "rule", rule.name, rule.title, rule.action, sections, group, rule.pattern or ""
    )


def _meaning(state: str) -> Content:
    return Content(_STATES[state][2])
