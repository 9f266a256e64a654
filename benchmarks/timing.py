"""Time us and a peer in one run, and print the ratio."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from infometer.parallel import thread_count

CORES = thread_count(None)
ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"


def seconds(work, repeats=7, budget=4.0):
    """The best of several runs; a run that uses up the budget is the only one."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def warm_seconds(work, **settings):
    work()
    return seconds(work, **settings)


def report(task, ours, peer, theirs, target):
    if theirs is None:
        print(f"{task:<52} {ours * 1e3:10.4g} ms   {peer} is not installed", flush=True)
        return
    ratio = theirs / ours
    verdict = "" if ratio >= target else "  MISSED"
    print(
        f"{task:<52} {ours * 1e3:10.4g} ms   {peer:<14} {theirs * 1e3:10.5g} ms   "
        f"{ratio:7.3g}x (target {target:g}x){verdict}",
        flush=True,
    )


def praznik(codes, target, script):
    """Run R code on the factors `X` and `Y`, and return the lines that it prints; None without praznik.

    The code may call `best(expression)` for the shortest of three timings.
    """
    rscript = shutil.which("Rscript", path=ROOT / ".bench" / "r" / "bin") or shutil.which("Rscript")
    if not rscript:
        return None
    rows, columns = codes.shape
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([codes, target]).T.astype(np.int32).tofile(f"{folder}/table")
        prelude = f"""
            library(praznik)
            all <- matrix(readBin("{folder}/table", "integer", {rows * (columns + 1)}), {rows})
            X <- as.data.frame(lapply(1:{columns}, function(j) factor(all[, j])))
            names(X) <- paste0("x", 0:{columns - 1})
            Y <- factor(all[, {columns + 1}])
            best <- function(work) {{
                work <- substitute(work)
                min(replicate(3, {{ start <- Sys.time(); eval(work); as.numeric(Sys.time() - start, units = "secs") }}))
            }}
        """
        Path(folder, "run.R").write_text(prelude + script)
        done = subprocess.run([rscript, f"{folder}/run.R"], capture_output=True, text=True, check=False)
    return done.stdout.splitlines() if done.returncode == 0 else None


def praznik_seconds(codes, target, *calls):
    """Seconds for each call, on every core."""
    lines = praznik(codes, target, "".join(f'cat(best({call}), "\\n")\n' for call in calls))
    return [float(line) for line in lines] if lines else [None] * len(calls)


class Sweep:
    """Times on a tiny, a usual and a ten-times input, with their growth and their ratios to a peer's."""

    def __init__(self):
        self.ratios = []
        print(f"{'':<44}{'ms: tiny':>10}{'usual':>10}{'ten times':>10}{'growth':>8}   ratios to the peer")

    def add(self, task, ours, theirs):
        ratios = np.divide(theirs, ours) if theirs else []
        self.ratios += [ratios] if theirs else []
        times, beside = "".join(f"{each * 1e3:10.4g}" for each in ours), "".join(f"{each:8.3g}" for each in ratios)
        verdict = "  SLOWER" if min(ratios, default=1) < 1 else ""
        print(f"{task:<44}{times}{ours[2] / ours[1]:8.1f}{beside}{verdict}", flush=True)

    def summarise(self):
        for name, summary in (("Median", np.median), ("Least", np.min)) if self.ratios else ():
            print(f"{name:<82}" + "".join(f"{each:8.3g}" for each in summary(self.ratios, axis=0)))
