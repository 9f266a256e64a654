"""Measure information in data: which columns matter, how tables differ, what groups rows form.

Names load on first use, so importing this package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from infometer.errors import InputError as InputError

if TYPE_CHECKING:
    from infometer.api import gaussian as gaussian
    from infometer.api.distribution import Distribution as Distribution
    from infometer.api.samples import data_processing as data_processing
    from infometer.api.samples import entropy as entropy
    from infometer.api.samples import estimate_mutual_information as estimate_mutual_information
    from infometer.api.samples import mutual_information as mutual_information
    from infometer.api.samples import plot_dependence as plot_dependence
    from infometer.estimators.binned import Binned as Binned
    from infometer.estimators.gaussian import Gaussian as Gaussian
    from infometer.estimators.knn import KNN as KNN
    from infometer.jobs.rank import rank as rank

__version__ = "0.1.0"

_HOMES = {
    "gaussian": "api.gaussian",
    "Distribution": "api.distribution",
    "data_processing": "api.samples",
    "entropy": "api.samples",
    "estimate_mutual_information": "api.samples",
    "mutual_information": "api.samples",
    "plot_dependence": "api.samples",
    "Binned": "estimators.binned",
    "Gaussian": "estimators.gaussian",
    "KNN": "estimators.knn",
    "rank": "jobs.rank",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'infometer' has no attribute {name!r}")
    home = import_module(f"infometer.{_HOMES[name]}")
    found = globals()[name] = getattr(home, name, home)
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
