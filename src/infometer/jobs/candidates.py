"""The columns that a panel is chosen from, in memory or counted where they live."""

import math

import numpy as np

from infometer.estimators.panels.coded import RowCoded
from infometer.estimators.panels.labelled import Labelled, LabelledRows
from infometer.jobs.target import Target, prepare_target
from infometer.sources.coarse import Coarseness, coarse_table
from infometer.sources.counted import CountedCoded, LabelledCounts, counted_table
from infometer.sources.files.options import ReadOptions
from infometer.sources.rows import codes_of_rows
from infometer.sources.storage import PolarsStorage
from infometer.sources.table import Table

_MOST_CLASSES = 254


def _class_groups(target: Target) -> np.ndarray:
    """The class of each of the target's codes, and last that of missing, which no row has."""
    groups = int(np.clip(math.cbrt(target.source.rows / 8), 3, 12))
    coarseness = Coarseness(groups, _MOST_CLASSES if target.has_classes else 0, _MOST_CLASSES)
    sizes = np.bincount(target.joint.codes[0], target.joint.counts, target.axis["bins"][0] + 1).astype(np.int64)
    return coarseness.merged(target.column, sizes[np.newaxis], coarseness.exact_up_to)[0]


class Candidates:
    """The columns on coarse bins, with the target."""

    def __init__(self, target: Target, names: list[str], exact_up_to: int) -> None:
        self.target, self.names, self.exact_up_to = target, names, exact_up_to
        source, class_groups = target.source, _class_groups(target)
        rows, classes = source.rows, int(class_groups[-1])
        groups = int(np.clip(math.sqrt(rows / (10 * classes)), np.clip(rows // 50, 3, 7), 12))
        coarseness = Coarseness(groups, exact_up_to, max(32, rows // (5 * classes)))
        self.own_classes = target.has_classes and classes == len(target.joint.counts)
        self.labelled: Labelled
        if isinstance(source, Table):
            self.coarse = coarse_table(source, names, coarseness)
            assert isinstance(self.coarse.coded, RowCoded)
            outcome = codes_of_rows(target.joint, class_groups[target.joint.codes[0]], classes)
            self.labelled = LabelledRows(self.coarse.coded, outcome, classes)
        else:
            self.coarse = counted_table(source, names, coarseness, target.joint, class_groups)
            assert isinstance(self.coarse.coded, CountedCoded)
            self.labelled = LabelledCounts(self.coarse.coded, target.name, classes, self._fetch)

    def _fetch(self, rows: int) -> LabelledRows:
        """A sample of a table that is not in memory, on bins of its own."""
        target, frame = self.target, self.target.source.sample([*self.names, self.target.name], rows)
        described = [*self.coarse.described, target.column]
        labels = tuple(name for batch in described if batch.kind == "categorical" for name in batch.names)
        table = Table((PolarsStorage(frame),), ReadOptions(text_columns=labels), parse_text=False)
        self._fetched = Candidates(prepare_target(table, target.name), self.names, self.exact_up_to)
        assert isinstance(self._fetched.labelled, LabelledRows)
        return self._fetched.labelled

    def target_on(self, sample: LabelledRows) -> Target:
        """The target over just the rows of a sample that `labelled` gave."""
        source = self.target.source
        if not isinstance(source, Table):
            return self._fetched.target
        if sample.kept is None:
            return self.target
        return prepare_target(source.where(np.bincount(sample.kept, minlength=source.rows) > 0), self.target.name)
