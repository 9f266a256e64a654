"""`Distribution` against the dit package on a small table. Needs `pip install dit`."""

import timeit

import numpy as np

from infometer.api.distribution import Distribution

NAMES = ["X", "Y", "Z"]


def microseconds(call):
    """The time of one call, from the best of five batches."""
    call()
    calls = max(1, int(0.02 / timeit.timeit(call, number=1)))
    return min(timeit.repeat(call, number=calls, repeat=5)) / calls * 1e6


def run():
    import dit
    from dit import multivariate, other, shannon

    table = np.random.default_rng(0).dirichlet(np.ones(24)).reshape(2, 3, 4)
    ours, theirs = Distribution(table, NAMES), dit.Distribution.from_ndarray(table)
    tasks = {
        "construction": (lambda: Distribution(table, NAMES), lambda: dit.Distribution.from_ndarray(table)),
        "joint entropy": (lambda: ours.entropy(base=2), lambda: shannon.entropy(theirs)),
        "Rényi entropy": (
            lambda: ours.renyi_entropy(order=2, base=2),
            lambda: other.renyi_entropy(theirs, 2),
        ),
        "conditional entropy": (
            lambda: ours.entropy("X", given="Y", base=2),
            lambda: shannon.conditional_entropy(theirs, [0], [1]),
        ),
        "mutual information": (
            lambda: ours.mutual_information("X", "Y", base=2),
            lambda: shannon.mutual_information(theirs, [0], [1]),
        ),
        "conditional MI": (
            lambda: ours.mutual_information("X", "Y", given="Z", base=2),
            lambda: multivariate.coinformation(theirs, [[0], [1]], [2]),
        ),
        "total correlation": (
            lambda: ours.total_correlation(base=2),
            lambda: multivariate.total_correlation(theirs),
        ),
        "interaction information": (
            lambda: ours.interaction_information(base=2),
            lambda: multivariate.interaction_information(theirs),
        ),
        "construction and MI": (
            lambda: Distribution(table, NAMES).mutual_information("X", "Y", base=2),
            lambda: shannon.mutual_information(dit.Distribution.from_ndarray(table), [0], [1]),
        ),
    }
    print(f"{'2 x 3 x 4 table':<26}{'ours, µs':>10}{'dit, µs':>10}{'ratio':>8}")
    for task, (our_call, their_call) in tasks.items():
        if isinstance(our_call(), float):
            np.testing.assert_allclose(our_call(), their_call(), rtol=1e-6, err_msg=task)
        our_time, their_time = microseconds(our_call), microseconds(their_call)
        print(f"{task:<26}{our_time:>10.1f}{their_time:>10.1f}{their_time / our_time:>7.1f}x")


if __name__ == "__main__":
    run()
