"""A query laid out as named steps, to be read from top to bottom."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from infometer.sources.statements.spelling import Spelling

_WIDTH = 100
_QUOTED_NAME = re.compile(r'["`\[]')
_CASE_WORDS = re.compile(r"\b(CASE|WHEN|ELSE|END)\b")


def _laid_out(expression: str) -> str:
    """A long CASE gets a line for each branch. Anything that holds quoted text stays as it is."""
    if len(expression) <= _WIDTH or not expression.startswith("CASE") or "'" in expression or "\n" in expression:
        return expression
    depth = 0

    def placed(found: re.Match[str]) -> str:
        nonlocal depth
        depth += {"CASE": 1, "END": -1}.get(found[0], 0)
        return f"\n  {found[0]}" if depth == 1 and found[0] in ("WHEN", "ELSE") else found[0]

    return _CASE_WORDS.sub(placed, expression).replace(" \n", "\n")


def choice(branches: Sequence[tuple[str, str]], subject: str = "") -> str:
    """A CASE with a line for each branch."""
    return "\n".join([f"CASE {subject}".strip(), *(f"  WHEN {test} THEN {value}" for test, value in branches), "END"])


def _select(columns: Mapping[str, str], clauses: Sequence[str], margin: str) -> str:
    lines = []
    for name, expression in columns.items():
        # A line break inside a quoted name is part of that name.
        shown = expression if _QUOTED_NAME.search(expression) else _laid_out(expression).replace("\n", f"\n{margin}  ")
        lines.append(f"{margin}  {shown}" + (f" AS {name}" if expression != name else ""))
    return "\n".join([f"{margin}SELECT", ",\n".join(lines), *(margin + clause for clause in clauses)])


@dataclass
class Steps:
    spelling: Spelling
    relation: str
    """The user's table or query, under the alias `t`."""
    remarks: list[str] = field(default_factory=list)
    _written: list[str] = field(default_factory=list)

    def add(self, name: str, columns: Mapping[str, str], *clauses: str, why: str = "") -> str:
        """Returns the name that the step got, which does not hide a table of the user's."""
        while name in self.relation.lower():
            name += "_"
        comment = f"  -- {why}\n" if why else ""
        self._written.append(f"{name} AS (\n{comment}{_select(columns, clauses, '  ')}\n)")
        return name

    def finish(self, columns: Mapping[str, str], *clauses: str) -> str:
        heading = [f"-- {line}" for remark in self.remarks for line in textwrap.wrap(remark, _WIDTH)]
        return "\n".join([*heading, "WITH " + ",\n".join(self._written), _select(columns, clauses, "")])


def listing(rows: Sequence[Mapping[str, str]], alias: str) -> str:
    """A small table of constants, in the one form that every engine reads."""
    first = ", ".join(f"{value} AS {name}" for name, value in rows[0].items())
    selects = [f"SELECT {first}", *(f"SELECT {', '.join(row.values())}" for row in rows[1:])]
    return "(" + ("\n    UNION ALL " if len(rows) > 2 else " UNION ALL ").join(selects) + f") AS {alias}"
