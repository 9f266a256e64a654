"""Measure information in data: which columns matter, how tables differ, what groups rows form.

Names load on first use, so importing this package costs next to nothing.
"""

from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING, Any

from infometer.errors import InputError as InputError

if TYPE_CHECKING:
    from infometer.api import gaussian as gaussian
    from infometer.api.bregman import bregman_information as bregman_information
    from infometer.api.bregman import centroid as centroid
    from infometer.api.bregman import project as project
    from infometer.api.catalogue import list_measures as list_measures
    from infometer.api.distribution import Distribution as Distribution
    from infometer.api.divergence import divergence as divergence
    from infometer.api.divergence import generalized_jensen_shannon as generalized_jensen_shannon
    from infometer.api.pairwise import pairwise as pairwise
    from infometer.api.sample_divergence import sample_divergence as sample_divergence
    from infometer.api.samples import data_processing as data_processing
    from infometer.api.samples import entropy as entropy
    from infometer.api.samples import estimate_mutual_information as estimate_mutual_information
    from infometer.api.samples import mutual_information as mutual_information
    from infometer.api.samples import plot_dependence as plot_dependence
    from infometer.api.sql import sql as sql
    from infometer.api.variational import Variational as Variational
    from infometer.api.variational import barber_agakov as barber_agakov
    from infometer.divergences.csiszar import FDivergence as FDivergence
    from infometer.divergences.generators import Bregman as Bregman
    from infometer.estimators.binned import Binned as Binned
    from infometer.estimators.gaussian import Gaussian as Gaussian
    from infometer.estimators.knn import KNN as KNN
    from infometer.jobs.associations import associations as associations
    from infometer.jobs.cluster import cluster as cluster
    from infometer.jobs.compare import compare as compare
    from infometer.jobs.rank import rank as rank
    from infometer.jobs.report import report as report
    from infometer.jobs.select import select as select
    from infometer.jobs.suggest import suggest_divergence as suggest_divergence
    from infometer.sources.databases.connection import database as database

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
    "sample_divergence": "api.sample_divergence",
    "compare": "jobs.compare",
    "list_measures": "api.catalogue",
    "divergence": "api.divergence",
    "generalized_jensen_shannon": "api.divergence",
    "pairwise": "api.pairwise",
    "FDivergence": "divergences.csiszar",
    "Bregman": "divergences.generators",
    "bregman_information": "api.bregman",
    "centroid": "api.bregman",
    "project": "api.bregman",
    "cluster": "jobs.cluster",
    "suggest_divergence": "jobs.suggest",
    "report": "jobs.report",
    "Variational": "api.variational",
    "barber_agakov": "api.variational",
    "sql": "api.sql",
    "database": "sources.databases.connection",
    "rank": "jobs.rank",
    "select": "jobs.select",
    "associations": "jobs.associations",
}
_BUILT_ON_POLARS = ("jobs.", "api.sample", "api.catalogue")
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'infometer' has no attribute {name!r}")
    home = import_module(f"infometer.{_HOMES[name]}")
    found = getattr(home, name, home)
    if isinstance(found, FunctionType):
        from infometer.forks import fork_safe

        found = fork_safe(found, always_uses_polars=_HOMES[name].startswith(_BUILT_ON_POLARS))
        found.__module__ = __name__
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
