"""The variational estimator as users see it. PyTorch loads on first use."""

import math
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Real
from typing import Any

from infometer.errors import InputError, unknown_name
from infometer.estimators.samples import Estimate, Sample, common_length
from infometer.estimators.variational.results import VariationalFit
from infometer.measures.checks import check_whole_number

BOUNDS = ("info_nce", "nguyen_wainwright_jordan", "jensen_shannon", "donsker_varadhan", "mine", "smile")
_FEWEST_ROWS = 100


@dataclass(frozen=True)
class Variational:
    """A lower bound on mutual information from a trained critic, in nats.

    The critic trains on 60% of the rows and stops early on 10%. The estimate and its standard error come from
    the other 30%. With `given`, it is the difference of two bounds, which is no bound itself.

    Parameters
    ----------
    bound
        "info_nce", "nguyen_wainwright_jordan" (or "nwj"), "jensen_shannon", "donsker_varadhan", "mine" or "smile".
    critic
        A `torch.nn.Module` that maps N rows of x and M rows of y to an N × M matrix of scores, or a function
        that makes one from the numbers of columns of x and y. It is copied, and gets the numbers as they are,
        followed by a 0/1 column for each label. The default is two small networks on normal scores, which
        start from the canonical correlations.
    hidden
        The width of the built-in networks.
    batch_size
        Rows that are set against each other. By default 256 in training and up to 1,024 in evaluation.
    max_steps, patience
        Training ends after `max_steps`, or after `patience` checks, 25 steps apart, without a gain.
    device
        By default CUDA where there is one, and otherwise the CPU.
    progress
        Whether a long fit shows a bar on a terminal or in a notebook.
    """

    bound: str = "info_nce"
    critic: Any = None
    hidden: int = 64
    batch_size: int | None = None
    learning_rate: float = 0.004
    max_steps: int = 2000
    patience: int = 4
    device: Any = None
    progress: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.bound == "nwj":
            object.__setattr__(self, "bound", "nguyen_wainwright_jordan")
        if self.bound not in BOUNDS:
            raise unknown_name("bound", self.bound, BOUNDS)
        for name, least in (("hidden", 1), ("max_steps", 0), ("patience", 1), ("seed", 0)):
            check_whole_number(name, getattr(self, name), least)
        if self.batch_size is not None:
            check_whole_number("batch_size", self.batch_size, 2)
        if not isinstance(self.learning_rate, Real) or not 0 < self.learning_rate < math.inf:
            raise InputError(f"learning_rate must be a number above 0, not {self.learning_rate!r}.")
        if self.critic is not None and not callable(self.critic):
            raise InputError(f"critic must be a torch.nn.Module or a function that makes one, not {self.critic!r}.")
        if find_spec("torch") is None:
            raise InputError('The variational estimator needs PyTorch: pip install "infometer[torch]"')

    def entropy(self, x: Sample) -> float:
        raise InputError('The variational estimator measures mutual information only. For entropy use "auto".')

    def mutual_information(
        self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None
    ) -> float:
        """I(x; y | given)."""
        return self.estimate(x, y, given, threads).value

    def estimate(self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None) -> Estimate:
        """I(x; y | given) with a 95% interval for the bound, and a cautious p-value against independence."""
        return self.train(x, y, given, threads)

    def train(self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None) -> VariationalFit:
        """The estimate with its standard error, its critic and the course of training."""
        from infometer.estimators.variational.fitting import fit

        common_length(x, y, given, needed=_FEWEST_ROWS, method="The variational estimator")
        return fit(self, x, y, given, threads)
