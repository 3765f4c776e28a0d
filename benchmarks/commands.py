"""Times the commands as a user runs them, start-up included, with their peak memory. Takes two minutes."""

import os
import shlex
import subprocess
import sys
import tempfile
import time

SUBSPACE = "run score=subspace seeds=1"
HOLDER = "run world=holder score=oracle seeds=1"
COMMANDS = [
    "--help",
    "run",
    "run seeds=20000",
    "run seeds=20000 n1=1e15 n2=1e15",
    "run seeds=2000",
    "run seeds=2000 D=640",
    "run -m n2=256,1024,4096,16384,65536 d=2,4,8,16",
    "verify linear",
    SUBSPACE,
    f"{SUBSPACE} n1=655360",
    f"{SUBSPACE} n2=81920",
    f"{SUBSPACE} D=640",
    HOLDER,
    f"{HOLDER} n2=81920",
    f"{HOLDER} D=160",
    "run labels=preference",
    "run labels=preference n2=81920",
]


def measure(line):
    start, command = time.perf_counter(), [sys.executable, "-m", "sims", *shlex.split(line)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"`rcgdm {line}` failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def show(label, line):
    seconds, megabytes = measure(line)
    print(f"| {label} | {seconds:.2f} s | {megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    print("| Command | Time | Peak memory |\n| --- | --- | --- |")
    for line in COMMANDS:
        with tempfile.TemporaryDirectory() as folder:
            show(f"`rcgdm {line}`", line if line == "--help" else f"{line} out={folder}")
            if line.startswith("verify"):
                show("the same, again", f"{line} out={folder}")
                rates = f"rates {folder}/runs.csv --x n2 --y e1 --where studies=labels:quick"
                show("`rcgdm rates` on its rows", rates)
    with tempfile.TemporaryDirectory() as folder:
        show("`rcgdm figures results`", f"figures results --out {folder}")
