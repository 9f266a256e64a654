"""Tail probabilities, compiled so that a ranking need not load SciPy."""

import math

from infometer.compiled import inner


@inner
def log_gamma_tail(shape: float, point: float) -> float:
    """ln P(G > point) for a gamma variable G of this shape and scale 1."""
    if point <= 0.0:
        return 0.0
    if shape > 1e4:  # The cube root is normal (Wilson and Hilferty), and the sums below are long.
        score = (math.pow(point / shape, 1 / 3) - 1 + 1 / (9 * shape)) * math.sqrt(9 * shape)
        if score < 30.0:
            return math.log(0.5 * math.erfc(score / math.sqrt(2.0)))
    front = shape * math.log(point) - point - math.lgamma(shape)
    if point < shape + 1.0:
        term = total = 1.0 / shape
        while term > total * 1e-13:
            shape += 1.0
            term *= point / shape
            total += term
        return math.log1p(-total * math.exp(front))
    # Legendre's continued fraction, from the top down.
    denominator = point + 1.0 - shape
    lower, upper = 1.0 / denominator, math.inf
    fraction = lower
    for depth in range(1, 1000):
        numerator = depth * (shape - depth)
        denominator += 2.0
        lower = 1.0 / (denominator + numerator * lower)
        upper = denominator + numerator / upper
        fraction *= lower * upper
        if abs(lower * upper - 1.0) < 1e-13:
            break
    return front + math.log(fraction)
