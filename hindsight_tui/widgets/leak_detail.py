"""How one finding is shown, as a row and in full."""

from dataclasses import dataclass, field
from pathlib import Path

from rich.cells import set_cell_size
from textual.content import Content

from engine.defense.values import Finding, Place
from hindsight_tui.display import age, local_time, one_line, printable
from hindsight_tui.widgets.detail_pane import muted, section
from hindsight_tui.wording.leaks import finding_state

PLACES_SHOWN = 50
_PREVIEW_CELLS = 14


@dataclass(repr=False)
class Particulars:
    """What takes time to learn about a finding. Workers fill it in."""

    finding: Finding | None = None
    contexts: dict[Place, str] = field(default_factory=dict)
    exposure: str = "Searching…"
    value: str | None = None  # while it is revealed


def finding_row(finding: Finding, new: bool) -> Content:
    mark = ("●", "$text-error") if finding.certain else ("○", "$text-warning")
    return Content.assemble(
        *((("✓", "$text-success") if finding.rotated_at else mark), " "),
        set_cell_size(one_line(finding.preview), _PREVIEW_CELLS),
        (f" {age(finding.last_seen):>3}  ", "dim"),
        ("new " * new, "bold"),
        one_line(finding.title),
        (f" ×{len(finding.places):,}", "dim"),
    )


def finding_sections(finding: Finding, particulars: Particulars, home: Path) -> list[Content]:
    seen = "Seen " + " to ".join(dict.fromkeys(map(local_time, (finding.first_seen, finding.last_seen))))
    places = [_place(place, finding.preview, particulars, home) for place in finding.places[:PLACES_SHOWN]]
    if more := finding.places[PLACES_SHOWN:]:
        places.append(Content(f'{len(more):,} more: "hindsight-tui scan --show {finding.id}"'))
    return [
        Content.assemble(
            (printable(particulars.value or finding.preview), "bold"),
            (f"  {', '.join(finding_state(finding))}\n{seen}", "$foreground-muted"),
        ),
        section("To revoke it", finding.revoke),
        section("Your repository", particulars.exposure.replace(f"{home}/", "~/")),
        section(f"Places · {len(finding.places):,}", Content("\n\n").join(places)),
        muted(one_line(f"id {finding.id} · rule {finding.rule}")),
    ]


def _place(place: Place, preview: str, particulars: Particulars, home: Path) -> Content:
    before, masked, after = one_line(particulars.contexts.get(place, "…")).partition(preview)
    shown = place.path.replace(f"{home}/", "~/", 1)
    return Content.assemble(
        (f"{place.kind[:1].upper()}{place.kind[1:]}, {local_time(place.at)}\n", "italic"),
        *(before, (masked, "bold $text-error"), after),
        (f"\n{one_line(shown)}", "$foreground-muted"),
    )
