"""Run every benchmark, or those named: `make bench ONLY="rank accuracy"`."""

import sys
from importlib import import_module

BENCHMARKS = (
    "rank",
    "accuracy",
    "honesty",
    "distribution",
    "knn",
    "beyond_normal",
    "calibration",
    "failures",
    "selection",
    "panels",
    "divergences",
    "compare",
    "clustering",
    "cluster_quality",
    "streaming",
    "databases",
    "bounds",
    "variational",
    "shapes",
    "functions",
)

for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== {name}", flush=True)
    import_module(f"benchmarks.{name}").run()
