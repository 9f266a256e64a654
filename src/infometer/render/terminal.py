"""A view as text for a terminal."""

import io
import shutil

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from infometer.render.fitting import folded, shortened
from infometer.render.view import Bar, View, printable

_WIDEST_BAR, _NARROWEST_BAR, _NARROWEST_TEXT = 24, 8, 12
_EIGHTHS = " ▏▎▍▌▋▊▉"


def _bar(bar: Bar, width: int, plain: bool) -> Text:
    full, part = divmod(round(max(bar.length, 0) * width * 8), 8)
    drawn = "#" * (full + (part > 3)) if plain else ("█" * full + _EIGHTHS[part]).rstrip()
    whisker = ("." if plain else "·") * (round(bar.reach * width) - len(drawn))
    return Text.assemble((drawn, "cyan"), (whisker.ljust(width - len(drawn)), "dim"))


def _fitted(text: str, width: int, right: bool) -> Text:
    text = shortened(text, width)
    padding = " " * (width - cell_len(text))
    return Text(padding + text if right else text + padding)


def show(view: View, console: Console) -> None:
    rows = [row for section in view.sections for row in section.rows]
    columns = list(zip(view.header, *rows, strict=True))
    bars = [at for at, cells in enumerate(columns) if isinstance(cells[-1], Bar)]
    widths = [
        _WIDEST_BAR if at in bars else max(cell_len(printable(cell)) for cell in cells)
        for at, cells in enumerate(columns)
    ]
    texts = [at for at in range(len(widths)) if at not in bars and at not in view.numeric]
    for candidates, least in ((bars, _NARROWEST_BAR), (texts, _NARROWEST_TEXT)):
        while candidates and (excess := sum(widths) + 2 * len(widths) - console.width) > 0:
            widest = max(candidates, key=widths.__getitem__)
            if widths[widest] <= least:
                break
            widths[widest] -= 1 + min(excess, widths[widest] - least) // 8

    hidden = bars if sum(widths) + 2 * len(widths) > console.width else []

    def line(cells: list, style: str) -> Text:
        parts = [
            _bar(cell, width, console.options.ascii_only)
            if isinstance(cell, Bar)
            else _fitted(cell, width, at in view.numeric)
            for at, (cell, width) in enumerate(zip(cells, widths, strict=True))
            if at not in hidden
        ]
        joined = Text("  ", style=style).join([Text(), *parts])
        joined.rstrip()
        return joined

    def row_lines(cells: list, style: str) -> list[Text]:
        """Words that end a row say what was found, so they run on below and are not cut."""
        if len(cells) - 1 not in texts:
            return [line(cells, style)]
        first, *rest = folded(cells[-1], max(widths[-1], 1))
        return [line([*cells[:-1], first], style), *(line([*[""] * (len(cells) - 1), more], style) for more in rest)]

    lines = [Text(printable(text), "" if at else "bold") for at, text in enumerate(view.heading)]
    if rows:
        lines += [Text(), line(view.header, "dim")]
    for section in view.sections:
        if section.title:
            lines.append(Text(printable(section.title), "bold"))
        lines += [each for row in section.rows for each in row_lines(row, "dim" if section.faint else "")]
    lines += [Text(), *(Text(printable(text)) for text in view.footer)]
    console.print(Text("\n").join(lines), soft_wrap=True)


def as_text(view: View, notes: list[str]) -> str:
    text = io.StringIO()
    width = max(shutil.get_terminal_size((100, 24)).columns, 80)
    show(view, Console(file=text, width=width, color_system=None, force_jupyter=False))
    return "\n".join([text.getvalue().rstrip(), *(f"Note: {printable(note)}" for note in notes)])
