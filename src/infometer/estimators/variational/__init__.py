"""Estimates from a model that is fitted on some rows and scored on others."""

from infometer.estimators.variational.settings import Variational

__all__ = ["Variational"]
