"""Drop-in parts for scikit-learn."""

from infometer.sklearn.kmeans import BregmanKMeans
from infometer.sklearn.mixture import BregmanMixture
from infometer.sklearn.mutual_info import mutual_info_classif, mutual_info_regression
from infometer.sklearn.neighbors import BregmanNeighbors
from infometer.sklearn.selector import InformationSelector

__all__ = [
    "BregmanKMeans",
    "BregmanMixture",
    "BregmanNeighbors",
    "InformationSelector",
    "mutual_info_classif",
    "mutual_info_regression",
]
