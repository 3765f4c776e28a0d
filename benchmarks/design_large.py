"""Time and peak memory of the command on a large table: python benchmarks/design_large.py FOLDER

Writes a table of a million rows of 64 numbers there (about 480 MB), unless it is there already.
"""

import argparse
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

COLUMNS = [f"x{k}" for k in range(64)]


def truth(x: np.ndarray) -> np.ndarray:
    u = x @ np.random.default_rng(0).normal(size=(64, 3)) / 8
    return np.sin(u[:, 0]) + u[:, 1] * np.tanh(u[:, 2]) - u[:, 1] ** 2 / 4


def write(path: Path, rows: int) -> None:
    rng = np.random.default_rng(1)
    with path.open("w") as file:
        print(*COLUMNS, "y", sep=",", file=file)
        for start in range(0, rows, 10_000):
            x = rng.standard_normal((min(10_000, rows - start), 64))
            np.savetxt(file, np.column_stack([x, truth(x) + 0.1 * rng.standard_normal(len(x))]), "%.4f", ",")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    table, out = arguments.folder / f"large-{arguments.rows}.csv", arguments.folder / "large-designs.csv"
    if not table.exists():
        write(table, arguments.rows)
    command = [sys.executable, "-m", "sims", "design", table, "--reward", "y", "--out", out, "-n", "128"]
    subprocess.run(command, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)  # Linux counts memory in KiB
    print(f"{usage.ru_utime + usage.ru_stime:.0f} CPU s, peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB")
    print(f"median true reward {np.median(truth(pd.read_csv(out)[COLUMNS].to_numpy())):.2f}")
