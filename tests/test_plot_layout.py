"""Plots and terminal tables stay readable, however long the names."""

import sys

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from rich.cells import cell_len

import infometer as im
from infometer.render.fitting import wrapped

pytestmark = pytest.mark.filterwarnings("error:constrained_layout")

STEM = "a_name_that_goes_on_" * 8


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    state = random.integers(3, size=600)
    labels = np.array([f"{STEM}{at}" for at in range(3)])
    columns = {f"{STEM}{end}": random.normal(state == at, 0.5) for at, end in enumerate("xyz")}
    return columns | {"echo": labels[np.where(random.random(600) < 0.7, state, 0)], "state": labels[state]}


def drawn(figure):
    FigureCanvasAgg(figure).draw()
    return figure


@pytest.mark.parametrize("most", [1, 2, 3])
@pytest.mark.parametrize("stem", [STEM, "a few words " * 20, "長い名前" * 30])
def test_a_cut_name_fits_and_keeps_both_ends(stem, most):
    lines = wrapped(f"A{stem}Z", 20, most).splitlines()
    assert len(lines) <= most and max(map(cell_len, lines)) <= 20
    assert lines[0][0] == "A" and lines[-1][-1] == "Z"


@pytest.mark.parametrize(
    "job",
    [
        lambda table: im.rank(table, f"{STEM}x").plot(),
        lambda table: im.rank(table, "state", per_class=True).plot(),
        lambda table: im.select(table, f"{STEM}x").plot(),
        lambda table: im.associations(table).plot(),
        lambda table: im.compare(table, by="state").plot(),
        lambda table: im.cluster(table, 3, columns=[f"{STEM}x", f"{STEM}y"]).plot(),
        lambda table: im.Distribution.from_samples({name: table[name] > 0 for name in list(table)[:3]}).plot(
            [f"{STEM}x", f"{STEM}y"], target=f"{STEM}z"
        ),
    ],
)
def test_nothing_is_clipped_or_squeezed(table, job):
    figure = drawn(job(table))
    for ax in figure.axes:
        texts = [text for text in (ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts) if text.get_text()]
        for part in filter(None, [*texts, ax.get_legend()]):
            box = part.get_window_extent()
            assert figure.bbox.padded(1).contains(*box.min) and figure.bbox.padded(1).contains(*box.max), part
    assert figure.axes[0].bbox.width > 1.5 * figure.dpi


def test_no_bar_crosses_the_name_of_a_class(table):
    ax = drawn(im.rank(table, "state", per_class=True).plot()).axes[0]
    assert sorted(text.get_text()[-1] for text in ax.texts) == ["0", "1", "2"]
    assert not any(
        text.get_window_extent().overlaps(bar.get_window_extent()) for text in ax.texts for bar in ax.patches
    )


def test_a_legend_covers_neither_data_nor_words(table):
    for ax in drawn(im.compare(table, by="state").plot()).axes:
        legend = ax.get_legend().get_window_extent()
        assert ax.bbox.y1 - 1 <= legend.y0 and legend.y1 <= ax.texts[0].get_window_extent().y0 + 1


def test_a_narrow_terminal_loses_no_word_of_a_change(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    x = np.random.default_rng(0).normal(size=2000)
    result = im.compare({"price": x}, {"price": np.append(5 + 3 * x, [np.nan] * 500)})
    assert len(change := result.table["change"][0]) > 60
    assert change in " ".join(repr(result).split())


def test_to_pandas_says_what_to_install(monkeypatch, table):
    result = im.rank(table, "state")
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        result.to_pandas()
