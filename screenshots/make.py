"""Draws every screenshot from the demo: python screenshots/make.py [FOLDER]

Needs the fonts DejaVu Sans Mono and Noto Sans CJK JP.
"""

import asyncio
import sys
from html import escape
from pathlib import Path

import resvg_py
from rich.cells import cell_len

from engine.home import Home
from hindsight_tui.app import HindsightApp
from hindsight_tui.demo.project import demo_memory

WIDE, SMALL = (150, 31), (80, 24)
SHOTS = {
    "facts": (WIDE, "textual-dark", ["j"]),
    "facts-80x24": (SMALL, "textual-light", []),
    "recall": (WIDE, "textual-dark", ["2", *"what runs our background jobs these days?", "enter"]),
    "leaks": (WIDE, "textual-dark", ["3"]),
    "purge": (SMALL, "textual-dark", ["3", "x"]),
    "defense": (WIDE, "textual-dark", ["4"]),
    "graph": (WIDE, "textual-dark", ["5"]),
    "activity": (WIDE, "textual-dark", ["6", "p", "G"]),
    "reflect": (WIDE, "textual-dark", ["7", *"why this job queue?", "enter"]),
}
_CELL_WIDTH, _CELL_HEIGHT, _FONT_SIZE = 9.6, 19, 16


def as_png(app: HindsightApp) -> bytes:
    """Places each character on its own cell: in Textual's SVG export, Japanese text shifts the columns after it."""
    backs, glyphs = [], []
    for row, strip in enumerate(app.screen._compositor.render_strips()):
        column = 0
        for text, style, _ in strip:
            ink, paper = (
                colour.get_truecolor().hex if colour else "#888888" for colour in (style.color, style.bgcolor)
            )
            ink, paper = (paper, ink) if style.reverse else (ink, paper)
            box = f'x="{column * _CELL_WIDTH}" y="{row * _CELL_HEIGHT}" height="{_CELL_HEIGHT}"'
            backs.append(f'<rect {box} width="{cell_len(text) * _CELL_WIDTH}" fill="{paper}"/>')
            look = f'fill="{ink}" font-weight="{700 if style.bold else 400}" opacity="{0.65 if style.dim else 1}"'
            for character in text:
                if not character.isspace():
                    font = "Noto Sans CJK JP" if cell_len(character) == 2 else "DejaVu Sans Mono"
                    place = f'x="{column * _CELL_WIDTH}" y="{row * _CELL_HEIGHT + 15}" font-family="{font}"'
                    glyphs.append(f"<text {place} {look}>{escape(character)}</text>")
                column += cell_len(character)
    size = f'width="{int(app.size.width * _CELL_WIDTH)}" height="{app.size.height * _CELL_HEIGHT}"'
    body = f'<g shape-rendering="crispEdges">{"".join(backs)}</g>{"".join(glyphs)}'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-size="{_FONT_SIZE}">{body}</svg>'
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


async def draw(path: Path, size: tuple[int, int], theme: str, keys: list[str]) -> None:
    with demo_memory(Home.from_environment().cache) as (memory, bank):
        app = HindsightApp(memory, bank)
        async with app.run_test(size=size) as pilot:
            app.theme = theme
            await pilot.pause(1.5)
            for key in [*keys, None]:
                await pilot.pause(0.1)
                while app.workers:
                    await pilot.pause(0.1)
                await (pilot.press(key) if key else pilot.pause(1))
            path.write_bytes(as_png(app))


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for name, shot in SHOTS.items():
        asyncio.run(draw(folder / f"{name}.png", *shot))
