"""The CPU time of reading, judging and drawing small and large tables.

python benchmarks/tables.py
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import sims
from sims.tables import read_table


def timed(what: str, work: Callable[[], object]) -> None:
    start = sum(os.times()[:4])  # that of commands counts too
    work()
    print(f"{what}: {sum(os.times()[:4]) - start:.2f} s", flush=True)


def time_both_ways(runs: pd.DataFrame, what: str, folder: Path) -> None:
    """From Python on a data frame, and as a command, which also starts up and reads the file."""
    table, picture = folder / "runs.csv", folder / "plot.png"
    runs.to_csv(table, index=False)

    def command(name: str, *options: str | Path) -> None:
        words = [Path(sys.executable).with_name("rcgdm"), name, table, "--x", "n", "--y", "error", *options]
        subprocess.run(words, check=True, capture_output=True)

    timed(f"read {what}", lambda: read_table(table))
    timed(f"sims.rates, {what}", lambda: sims.rates(runs, "n", "error", -1 / 2))
    timed(f"rcgdm rates, {what}", lambda: command("rates", "--exponent=-1/2"))
    timed(f"sims.plot, {what}", lambda: sims.plot(runs, "n", "error", out=picture))
    timed(f"rcgdm plot, {what}", lambda: command("plot", "--out", picture))


def main() -> None:
    rng = np.random.default_rng(0)
    axes = {"method": list("abcd"), "n": 2 ** np.arange(5, 15), "d": 2 ** np.arange(5), "seed": range(5000)}
    runs = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    runs["error"] = runs.d / np.sqrt(runs.n) * rng.lognormal(0, 0.2, len(runs))
    with tempfile.TemporaryDirectory() as folder:
        small, wide = runs.query("d == 1 and seed < 5"), Path(folder, "wide.csv")
        sims.rates(small, "n", "error", plot=Path(folder, "plot.png"))  # so that no import is timed below
        time_both_ways(small, "200 runs in 4 curves", Path(folder))
        time_both_ways(runs, "a million runs in 20 curves", Path(folder))
        timed("fit a million runs jointly", lambda: sims.rates(runs, ["n", "d"], "error"))
        pd.DataFrame(rng.random((100_000, 64)).round(6)).add_prefix("c").to_csv(wide, index=False)
        timed("read 100,000 rows of 64 numbers", lambda: read_table(wide))


if __name__ == "__main__":
    main()
