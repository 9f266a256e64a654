"""Upper bounds, in nats, from L[i, j] = ln q(x_i | y_j). They hold only if q is the true conditional."""

from infometer.bounds.arrays import Array, mean
from infometer.bounds.scores import Scores


def upper_bound_club(
    log_conditional: Array, joint_sample_mask: Array = None, validate_args: bool = False, name: str | None = None
) -> Array:
    """mean_pos L − mean_all L, after Cheng et al. (2020). It is loose, and needs a large batch."""
    scores = Scores(log_conditional, joint_sample_mask, validate_args, "log_conditional")
    return scores.result(mean(scores.positives() - scores.xp.mean(scores.values, axis=-1)))


def upper_bound_leave_one_out(
    log_conditional: Array, joint_sample_mask: Array = None, validate_args: bool = False, name: str | None = None
) -> Array:
    """mean_i (L[i, i] − ln mean_{j≠i} e^L[i, j]), after Poole et al. (2019)."""
    scores = Scores(log_conditional, joint_sample_mask, validate_args, "log_conditional")
    return scores.result(mean(scores.positives() - scores.row_log_means()))
