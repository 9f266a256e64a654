"""The SQL that profiles and counts. It is built as text, since a query has tens of thousands of branches."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from infometer.sources.databases.dialects import Dialect

_BRANCHES = 4
_PERIOD, _GOLDEN_STEP = 1 << 31, 1_327_217_885
PACKED_BITS = 5


def search(value: str, bounds: Sequence[str], outcomes: Sequence[object]) -> str:
    """The outcome after the last of the rising `bounds` that `value` reaches. 4,096 of them nest six deep."""
    if not bounds:
        return str(outcomes[0])
    parts = min(_BRANCHES, len(outcomes))
    cuts = [part * len(outcomes) // parts for part in range(parts + 1)]
    inner = [search(value, bounds[a : b - 1], outcomes[a:b]) for a, b in pairwise(cuts)]
    tests = " ".join(
        f"WHEN {value} < {bounds[cut - 1]} THEN {each}" for cut, each in zip(cuts[1:-1], inner, strict=False)
    )
    return f"CASE {tests} ELSE {inner[-1]} END"


def _listed(expressions: Sequence[str], prefix: str) -> list[str]:
    return [f"{each} AS {prefix}{at}" for at, each in enumerate(expressions)]


@dataclass(frozen=True)
class Queries:
    """Queries over the rows in use: those that meet `conditions`, each counted `weight` times."""

    dialect: Dialect
    relation: str
    conditions: tuple[str, ...] = ()
    weight: str | None = None

    @property
    def _where(self) -> str:
        return f" WHERE {' AND '.join(self.conditions)}" if self.conditions else ""

    @property
    def _weight_column(self) -> str:
        return f"{self.weight or 1} AS w"

    def select(self, expressions: Sequence[str]) -> str:
        return f"SELECT {', '.join(expressions)} FROM {self.relation}{self._where}"

    def _total(self, weight: str) -> str:
        return self.dialect.integer(f"SUM({weight})") if self.weight else self.dialect.count_rows

    def extremes(self, values: Sequence[str]) -> str:
        """For each of the numbers: the rows that have it, its lowest and its highest."""
        weight = self.weight or self.dialect.integer("1")
        parts = [
            (f"SUM(CASE WHEN {each} IS NULL THEN 0 ELSE {weight} END)", f"MIN({each})", f"MAX({each})")
            for each in values
        ]
        return self.select([each for part in parts for each in part])

    def sampled(self, values: Sequence[str], step: float) -> str:
        """One row in `step`, by its weight, as v0, v1, … and w. Golden-ratio steps match no period in the data."""
        order = "ORDER BY (SELECT 1)" if self.dialect.name == "tsql" else ""
        numbered = self.select([*_listed(values, "v"), self._weight_column, f"ROW_NUMBER() OVER ({order}) AS r"])
        kept = f"(s.r % {_PERIOD}) * {_GOLDEN_STEP} % {_PERIOD} < s.w * {self.dialect.number(_PERIOD / step)}"
        weight = f"CASE WHEN s.w > {round(step)} THEN s.w ELSE {round(step)} END" if self.weight else "1"
        names = ", ".join(f"s.v{at}" for at in range(len(values)))
        return f"SELECT {names}, {weight} AS w FROM ({numbered}) s WHERE {kept}"

    def _long(
        self, source: str, values: Sequence[str], kept: Sequence[str], where: str = "", numbered: bool = True
    ) -> str:
        """Each row of `source` once for each of `values`, as v and, if `numbered`, its number c, in one scan."""
        name, numbers = self.dialect.name, [str(at) for at in range(len(values))]
        if len(values) == 1:
            long, joined = ["0 AS c", f"{values[0]} AS v"], ""
        elif name in ("postgres", "duckdb"):
            lists = {"c": numbers, "v": values}
            long, joined = [f"UNNEST(ARRAY[{', '.join(each)}]) AS {key}" for key, each in lists.items()], ""
        elif name == "tsql":
            pairs = ", ".join(f"({at}, {each})" for at, each in enumerate(values))
            long, joined = ["k.c", "k.v"], f" CROSS APPLY (VALUES {pairs}) k (c, v)"
        else:  # These two joins keep the table in the outer loop.
            join = "STRAIGHT_JOIN" if name == "mysql" else "CROSS JOIN"
            long = ["k.c", f"{search('k.c', numbers[1:], values)} AS v"]
            joined = f" {join} ({' UNION ALL '.join(f'SELECT {each} AS c' for each in numbers)}) k"
        return f"SELECT {', '.join([*(long if numbered else long[1:]), *kept])} FROM {source}{joined}{where}"

    def _long_rows(self, values: Sequence[str], keys: Sequence[str], numbered: bool = True) -> str:
        return self._long(self.relation, values, [*_listed(keys, "j"), self._weight_column], self._where, numbered)

    def _tallies(self, values: Sequence[str], step: float) -> str:
        if step > 1:
            sample = f"({self.sampled(values, step)}) p"
            long = self._long(sample, [f"p.v{at}" for at in range(len(values))], ["p.w"])
        else:
            long = self._long_rows(values, [])
        return f"SELECT u.c, u.v, {self._total('u.w')} AS n FROM ({long}) u WHERE u.v IS NOT NULL GROUP BY u.c, u.v"

    def quantiles(self, values: Sequence[str], step: float, quantiles: int) -> str:
        """The values at which bins start, and the two lowest and highest, of each column.

        Gives the column, the value, its rows, the rows below it, whether it starts a bin and, with
        the highest, the number of distinct values.
        """
        rising, double = "OVER (PARTITION BY c ORDER BY v", self.dialect.double
        ranked = (
            f"SELECT c, v, n, {self.dialect.integer(f'SUM(n) {rising} ROWS UNBOUNDED PRECEDING)')} - n AS below, "
            f"LAG(n) {rising}) AS prior_n, ROW_NUMBER() {rising}) AS place, COUNT(*) OVER (PARTITION BY c) AS kinds, "
            f"{double('SUM(n) OVER (PARTITION BY c)')} AS total FROM ({self._tallies(values, step)}) g"
        )

        def quantile_after(rows: str) -> str:
            return self.dialect.floor(f"(({rows} + 1) * {quantiles} - 1) / total")

        starts = (
            f"place = 1 OR kinds <= {2 * quantiles} OR n * {quantiles} >= total OR prior_n * {quantiles} >= total "
            f"OR {quantile_after('below')} > {quantile_after('below - prior_n')}"
        )
        return (
            f"SELECT c, v, n, below, CASE WHEN {starts} THEN 1 ELSE 0 END, CASE WHEN place = kinds THEN kinds END "
            f"FROM ({ranked}) w WHERE place <= 2 OR place + 1 >= kinds OR {starts}"
        )

    def levels(self, values: Sequence[str], most: int, rare: int) -> str:
        """The column, a label, its rows, and the column's labels and rows. Of over `most`, only common ones."""
        ranked = (
            "SELECT c, v, n, ROW_NUMBER() OVER (PARTITION BY c ORDER BY n DESC, v) AS place, "
            f"{self.dialect.count_rows} OVER (PARTITION BY c) AS kinds, SUM(n) OVER (PARTITION BY c) AS total "
            f"FROM ({self._tallies(values, 1)}) g"
        )
        common = f"place = 1 OR kinds <= {most} OR (place <= {most} AND n > {rare})"
        return f"SELECT c, v, n, kinds, total FROM ({ranked}) w WHERE {common}"

    def joint(self, codes: Sequence[str]) -> str:
        """Each combination of `codes` that occurs, and its rows."""
        names = ", ".join(f"u.j{at}" for at in range(len(codes)))
        coded = self.select([*_listed(codes, "j"), self._weight_column])
        return f"SELECT {names}, {self._total('u.w')} FROM ({coded}) u GROUP BY {names}"

    def counts(self, codes: Sequence[str], keys: Sequence[str]) -> str:
        """The keys, then any one of `codes`, whose ranges do not overlap, and its rows."""
        names = ", ".join([*(f"u.j{at}" for at in range(len(keys))), "u.v"])
        long = self._long_rows(codes, keys, numbered=False)
        return f"SELECT {names}, {self._total('u.w')} AS n FROM ({long}) u GROUP BY {names}"

    def packed_counts(self, codes: Sequence[str], keys: Sequence[str]) -> str:
        """For PostgreSQL: the keys, a run of 32 codes, a bit for each that occurs, and their counts as text."""
        names = ", ".join([*(f"j{at}" for at in range(len(keys))), f"v >> {PACKED_BITS}"])
        return (
            f"SELECT {names}, BIT_OR(CAST(1 AS BIGINT) << (v & {(1 << PACKED_BITS) - 1})), "
            f"STRING_AGG(CAST(n AS TEXT), ' ' ORDER BY v) FROM ({self.counts(codes, keys)}) g GROUP BY {names}"
        )
