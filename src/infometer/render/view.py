"""A result as people read it, apart from where it is shown."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Bar:
    """A bar's length and the far end of its interval, as shares of the full width."""

    length: float
    reach: float


@dataclass(frozen=True)
class Section:
    title: str
    rows: list[list[str | Bar]]
    faint: bool = False


@dataclass(frozen=True)
class View:
    """Plain text throughout: whatever shows it must keep it text."""

    heading: list[str]
    header: list[str]
    numeric: set[int]
    """The positions in `header` of the columns that are aligned right."""
    sections: list[Section]
    footer: list[str] = field(default_factory=list)


def bits(amount: float) -> str:
    if math.isinf(amount):
        return "∞"
    return f"{amount:.4f}" if 0.00005 <= amount < 0.00995 else f"{amount:.3f}"


def probability(chance: float) -> str:
    return "<0.001" if chance < 0.001 else f"{chance:.3f}" if chance < 0.1 else f"{chance:.2f}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0.0005 <= share < 0.0995 or 0.99 < share < 0.9995 else f"{share:.0%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{('es' if noun.endswith('s') else 's') * (number != 1)}"


def listed(names: list[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def printable(text: str) -> str:
    """Users' text with line breaks and control codes spelled out, so that they cannot act."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
