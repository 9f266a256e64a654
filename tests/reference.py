"""Cases from `reference_values.json`, and comparison within each case's own tolerance."""

import json
import math
from functools import cache
from pathlib import Path

import pytest


def _with_infinities(value):
    if isinstance(value, dict):
        return {key: _with_infinities(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_with_infinities(entry) for entry in value]
    return float(value) if value in ("inf", "-inf") else value


@cache
def _all_cases():
    text = Path(__file__).with_name("reference_values.json").read_text(encoding="utf-8")
    return _with_infinities(json.loads(text)["cases"])


def cases(*prefixes):
    """The cases whose id starts with one of the prefixes."""
    for prefix in prefixes:
        assert any(case["id"].startswith(prefix) for case in _all_cases()), f"no case starts with {prefix!r}"
    return [case for case in _all_cases() if case["id"].startswith(prefixes)]


def each_case(*prefixes):
    """Run a test once for each matching case, passed as `case`."""
    return pytest.mark.parametrize("case", cases(*prefixes), ids=lambda case: case["id"])


def check(case, got):
    """Assert that `got` is the case's expected value. A dict may hold more entries than are expected."""
    _compare(got, case["expected"], case["tolerance"], case["id"])


def _compare(got, expected, tolerance, where):
    if isinstance(expected, dict):
        for key, entry in expected.items():
            _compare(got[key], entry, tolerance, f"{where}.{key}")
    elif isinstance(expected, list):
        for position, pair in enumerate(zip(got, expected, strict=True)):
            _compare(*pair, tolerance, f"{where}[{position}]")
    elif math.isinf(expected):
        assert got == expected, f"{where}: got {got}, expected {expected}"
    else:
        margin = tolerance.get("atol", 0) + tolerance.get("rtol", 0) * abs(expected)
        low, high = expected - tolerance.get("below", margin), expected + tolerance.get("above", margin)
        assert low <= got <= high, f"{where}: got {got}, expected {expected} within {tolerance}"
