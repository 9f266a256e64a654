"""Entropy and mutual information from the distances between nearest neighbours."""

from infometer.estimators.knn.settings import KNN

__all__ = ["KNN"]
