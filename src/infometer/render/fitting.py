"""Users' text cut to a width in cells. The end is kept, as that is where long names tend to differ."""

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from infometer.render.view import printable


def _ending(text: str, width: int) -> str:
    return "…" + set_cell_size(text[::-1], width - 1)[::-1].strip()


def shortened(text: str, width: int) -> str:
    """One line, without its middle if it is too long."""
    if cell_len(text := printable(text)) <= width:
        return text
    return set_cell_size(text, width // 2).rstrip() + _ending(text, width - width // 2)


def folded(text: str, width: int) -> list[str]:
    """All of the text, on as many lines as it takes."""
    return [line.plain.rstrip() for line in Text(printable(text)).wrap(Console(), width)]


def wrapped(text: str, width: int = 26, most: int = 2) -> str:
    """A label of at most `most` lines."""
    text = printable(" ".join(str(text).split()))
    if most == 1:
        return shortened(text, width)
    lines = folded(text, width)
    return "\n".join(lines if len(lines) <= most else [*lines[: most - 1], _ending(text, width)])
