"""The plots show the right numbers and leave users' text alone."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure

from infometer.api.distribution import Distribution
from infometer.errors import InputError
from infometer.render.information_plots import plot_information_and_correlation

BROKEN_MATH = r"$\nope_{$"
XOR = Distribution({(a, b, a ^ b): 1 for a in (0, 1) for b in (0, 1)}, names=["a", "b", BROKEN_MATH])


def drawn_texts(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [text.get_text() for text in figure.axes[0].texts]


def test_diagram_of_xor_has_a_negative_centre():
    figure = XOR.plot()
    texts = drawn_texts(figure)
    assert [texts.count(amount) for amount in ("0.000", "1.000", "−1.000")] == [3, 3, 1]
    assert f"{BROKEN_MATH}\nH = 1.000" in texts
    assert figure.axes[0].get_title() == "Joint entropy 2.000 bits"


def test_diagram_of_two_on_the_users_axes():
    figure = Figure()
    assert XOR.plot(given=BROKEN_MATH, base=None, ax=figure.add_subplot()) is figure
    assert drawn_texts(figure).count("0.693") == 1


def test_chain_rule():
    figure = XOR.plot(target=BROKEN_MATH)
    assert drawn_texts(figure) == ["0.000", "+1.000 = 1.000"]
    assert [bar.get_width() for bar in figure.axes[0].containers[-1]] == pytest.approx([0, 1])


def test_information_beside_correlation():
    figure = plot_information_and_correlation([BROKEN_MATH, "b"], [0.5, np.inf], [-0.25, np.nan])
    assert drawn_texts(figure) == ["0.500", "∞", "r = −0.250", "r = undefined"]
    assert [bar.get_width() for bar in figure.axes[0].containers[1]] == [0.25, 0]


def test_bad_input():
    with pytest.raises(InputError, match="two or three"):
        XOR.plot(["a"])
    with pytest.raises(InputError, match="one number for each"):
        plot_information_and_correlation(["a", "b"], [1], [0, 0])
