"""What to do with a column in which only some cells are numbers or dates."""

import polars as pl

from infometer.sources.files.options import option
from infometer.sources.files.wording import counted, listed

_FEW_WORDS = 10
_FEW_LEVELS = 25
_SMALL_SHARE = 0.05


def accept_strays(text: pl.Series, values: pl.Series, kind: str, notes: list[str]) -> bool:
    """Whether to take `values`, which are null where `text` did not parse. Says what was decided."""
    parsed, stray_count = values.count(), text.count() - values.count()
    if not parsed or not stray_count:
        return bool(parsed)
    strays = text.filter(values.is_null()).drop_nulls().alias("cell").value_counts()
    words = strays.sort("count", "cell", descending=[True, False])["cell"].to_list()
    levels = values.drop_nulls().n_unique()
    share = stray_count / text.count()
    # Such as 0, 1, 2, "3+", or chromosomes 1 to 22, X and Y: the words are levels like the rest.
    is_category = levels <= _FEW_LEVELS and parsed >= 4 * levels and stray_count > 2 and share > 0.01
    enough_levels = 3 * len(words) if share <= 0.5 else _FEW_LEVELS + 1
    is_mostly_values = share <= _SMALL_SHARE or (len(words) <= _FEW_WORDS and levels >= enough_levels)
    if is_mostly_values and not is_category:
        notes.append(
            f"Column {text.name!r} is read as {kind}, with {counted(stray_count, 'other cell')} taken as "
            f"missing: {listed(words)}. To read it as categories, give {option('categorical')}."
        )
        return True
    if share <= 0.5 or levels > _FEW_LEVELS:
        notes.append(
            f"Column {text.name!r} mixes {kind} with text ({listed(words)}) and is read as categories. "
            f"If that text means missing, give {option('na_values')}."
        )
    return False
