"""Drop-in parts for scikit-learn."""

from infometer.sklearn.mutual_info import mutual_info_classif, mutual_info_regression

__all__ = ["mutual_info_classif", "mutual_info_regression"]
