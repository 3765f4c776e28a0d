"""How long a store of 100,000 rows takes to open, by the size of its jobs.

python benchmarks/store.py [ROWS_PER_JOB ...], each a divisor of 100,000 and at most 256
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sims.sweeps.compose import composer
from sims.sweeps.execute import execute
from sims.sweeps.plan import plan
from sims.sweeps.store import Store

ROWS = 100_000
HEADER = "| Rows a job | Job files | Open | Open with no index | Write `runs.csv` and the index |"


def fill(store: Store, rows_per_job: int) -> None:
    """Runs one real job, and stores copies of it, each as a setting of its own with fresh numbers."""
    with composer() as compose:
        execute(plan([compose.setting({"seeds": rows_per_job})], store), store)
    [path] = store.jobs.iterdir()
    job, generator = json.loads(path.read_bytes()), np.random.default_rng(0)
    measures = [name for name, values in job["rows"].items() if isinstance(values[0], float) and values[0]]
    for number in range(1, ROWS // rows_per_job):
        job["settings"]["seed"], job["record"]["setting"] = number, f"s{number:015x}"
        job["rows"] |= {name: generator.random(rows_per_job).tolist() for name in measures if name != "a"}
        (store.jobs / f"s{number:015x}-0.json").write_text(json.dumps(job, separators=(",", ":")))


def seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def main(sizes: list[int]) -> None:
    print(HEADER, "|---" * 5 + "|", sep="\n")
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            store = Store(Path(folder))
            fill(store, size)
            unindexed, publishing = seconds(store.read, 1), seconds(store.publish, 1)
            times = [seconds(store.read, 3), unindexed, publishing]
            assert len(store.read()) == ROWS
            print(
                f"| {size} | {ROWS // size:,} | " + " | ".join(f"{t:.2f} s" for t in times) + " |", flush=True
            )


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [250, 5, 1])
