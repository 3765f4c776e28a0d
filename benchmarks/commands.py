"""Times each command, measure and Python call as a user runs it, start-up included. Takes five minutes.

Words on the command line keep only the rows that contain one of them.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time

SUBSPACE = "run score=subspace seeds=1"
HOLDER = "run world=holder score=oracle seeds=1"
KERNEL = "run world=holder latent=gaussian score=kernel n1=1e12"
SWEEP = "run -m n2=256,1024,4096,16384,65536 d=2,4,8,16"
COMMANDS = [
    "run",
    "run seeds=20000",
    "run seeds=20000 n1=1e15 n2=1e15",
    "run seeds=2000 D=640",
    "run seeds=200 measures=[tv,kl,w2,score_error]",
    "run seeds=200 D=640 measures=[tv,kl,w2,score_error]",
    "run sampler=heun sampler.steps=4000 measures=[solver]",
    "run sampler=euler guidance=8",
    SUBSPACE,
    f"{SUBSPACE} n1=655360",
    f"{SUBSPACE} D=640",
    f"{SUBSPACE} sampler=dpmpp d=2 D=8 n1=4096 measures=[tv,kl,w2,score_error]",
    HOLDER,
    f"{HOLDER} n2=81920",
    f"{HOLDER} n2=81920 reward=adaptive",
    f"{HOLDER} n2=81920 reward=deep",
    *(f"{KERNEL} d={d} seeds={seeds} measures=[tv]" for d in (1, 2) for seeds in (1, 33)),
    *(f"{KERNEL} d=2 seeds=1 measures=[{name}]" for name in ("kl", "w2", "score_error", "score_risk")),
    f"{KERNEL} d=3 seeds=1 t0=0.03 nu=1 measures=[tv,kl,w2,score_error]",
    "run support=sphere d=2 score=kernel a=0.5 seeds=1 measures=[tv]",
    "run labels=preference",
    "run labels=preference n2=81920",
]
# These run in turn in one folder, so that each finds the rows of those before it.
IN_TURN = [
    [
        f"{SWEEP} out=OUT",
        "rates OUT --x n2 --x d --y e1",
        "plot OUT --x n2 --y e1 --out OUT/e1.pdf",
        "sims.run(n2=[256, 1024, 4096], seeds=64, out='OUT/python')",
        "sims.rates('OUT', x='n2', y='e1', exponent=-0.5)",
        "sims.plot('OUT', x='n2', y='e1')",
    ],
    ["verify linear out=OUT", "verify linear out=OUT", "sims.verify('labels', out='OUT/python')"],
    ["--help"],
    ["figures results --out OUT"],
]


def show(line, folder):
    in_python, filled = line.startswith("sims."), line.replace("OUT", folder)
    arguments = ["-c", f"import sims; {filled}"] if in_python else ["-m", "sims", *shlex.split(filled)]
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds, name = (
        time.perf_counter() - start,
        line if in_python else f"rcgdm {line.removesuffix(' out=OUT')}",
    )
    figures = "failed | " if status else f"{seconds:.2f} s | {usage.ru_maxrss / 1024:.0f} MB"
    print(f"| `{name}` | {figures} |", flush=True)


if __name__ == "__main__":
    print("| Command | Time | Peak memory |\n|---|---|---|")
    for lines in [*([f"{line} out=OUT"] for line in COMMANDS), *IN_TURN]:
        if any(word in line for line in lines for word in sys.argv[1:] or [""]):
            with tempfile.TemporaryDirectory() as folder:
                for line in lines:
                    show(line, folder)
