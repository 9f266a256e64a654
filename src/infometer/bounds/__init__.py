"""Variational bounds on mutual information, in nats, for NumPy, PyTorch and JAX arrays.

A score matrix `logu` has the shape (..., N, M): `logu[i, j]` is the critic's score for x_i with y_j, and
leading axes are batch axes. Each row has one jointly drawn pair, on the diagonal unless `joint_sample_mask`
marks another; the rest are negatives. Results keep the library, dtype and device of the input.

Shapes and masks are always checked. A compiled function cannot raise on values, so there a mask without
one pair in each row gives NaN. `validate_args=True` also looks for NaN scores. `name` has no effect.
"""

from infometer.bounds.embeddings import info_nce_from_embeddings
from infometer.bounds.lower import (
    lower_bound_barber_agakov,
    lower_bound_donsker_varadhan,
    lower_bound_info_nce,
    lower_bound_interpolated,
    lower_bound_jensen_shannon,
    lower_bound_mine,
    lower_bound_nguyen_wainwright_jordan,
    lower_bound_smile,
    lower_bound_tuba,
)
from infometer.bounds.upper import upper_bound_club, upper_bound_leave_one_out

__all__ = [
    "info_nce_from_embeddings",
    "lower_bound_barber_agakov",
    "lower_bound_donsker_varadhan",
    "lower_bound_info_nce",
    "lower_bound_interpolated",
    "lower_bound_jensen_shannon",
    "lower_bound_mine",
    "lower_bound_nguyen_wainwright_jordan",
    "lower_bound_smile",
    "lower_bound_tuba",
    "upper_bound_club",
    "upper_bound_leave_one_out",
]
