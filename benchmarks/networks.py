"""Times the score networks beside plain PyTorch, start-up included. Takes about five minutes."""

import itertools
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from rcgdm.data import LinearReward, PseudoLabelled, Rows
from rcgdm.process import Process
from rcgdm.scores.subspace import SubspaceNetwork
from rcgdm.streams import Streams
from sims.sweeps.machine import cores, one_thread_each

HERE = Path(__file__).parent
REPLICATES, THREADS = 16, cores()
MODULE = """
_target_: rcgdm.scores.module.FromModule
network: {_target_: mynet.Net, _partial_: true}
predicts: noise
"""


def timed(*arguments):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def ours(score, D, d):
    """All that `rcgdm run` does: data, training, sampling, measures and storage."""
    with tempfile.TemporaryDirectory() as lab:
        Path(lab, "score").mkdir()
        Path(lab, "score", "mine.yaml").write_text(MODULE)
        Path(lab, "mynet.py").write_text((HERE / "baselines.py").read_text())
        settings = f"score={score} a=2 D={D} d={d} seeds={REPLICATES} device=cpu".split()
        seconds, _ = timed("-m", "sims", "run", *settings, f"out={lab}/out", "--config-dir", lab)
        return seconds, pd.read_csv(f"{lab}/out/runs.csv").reindex(columns=["angle", "e2"]).mean().to_dict()


def plain(name, D, d):
    seconds, output = timed(HERE / "baselines.py", name, *map(str, (REPLICATES, D, d)))
    return seconds, json.loads(output)


def compare(score, *baselines, D=64, d=16):
    fast, errors = ours(score, D, d)
    print(f"score={score}, D={D}: {fast:.1f} s, {errors}", flush=True)
    for name in baselines:
        slow, errors = plain(name, D, d)
        print(
            f"  plain, {name}: {slow:.1f} s, {errors}, which is {slow / fast:.1f} times as long", flush=True
        )


def gigaflops(work, flops):
    """With the work on every core at once."""
    with ThreadPoolExecutor(THREADS, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        start = time.perf_counter()
        list(pool.map(lambda _: work(), range(THREADS)))
    return THREADS * flops / (time.perf_counter() - start) / 1e9


def training_step(R, W, bfloat16, steps=400, D=64, d=16):
    """The training step's matrix arithmetic in a second, beside that of large float32 products."""
    streams = Streams(0, tuple(range(R)))
    data = PseudoLabelled(Rows(streams.normal("x", 8192, D)), LinearReward(np.eye(R, D)), 0.1, streams)
    learner, square = SubspaceNetwork(width=W, steps=steps, bfloat16=bfloat16), torch.randn(1024, 1024)
    # A layer takes three products, and the encoder two, as the data need no gradient.
    flops = R * steps * learner.batch * (6 * ((d + 5) * W + W * W + W * d) + 4 * D * d)
    with one_thread_each():
        learner.fit(data, d, Process(), streams)  # the first fit also loads libraries and draws the labels
        step = gigaflops(lambda: learner.fit(data, d, Process(), streams), flops)
        limit = gigaflops(lambda: [(square @ square)[0, 0].item() for _ in range(60)], 60 * 2 * 1024**3)
    print(f"Width {W}, {bfloat16=}: {step:.0f} GFLOP/s, or {step / limit:.0%} of {limit:.0f}", flush=True)


if __name__ == "__main__":
    for width, bfloat16 in itertools.product((64, 128, 256), (False, True)):
        training_step(4, width, bfloat16)
    compare("subspace", "usual", "our_sizes")
    compare("mine", "module", D=4, d=2)  # as in docs/extending.md
    compare("mine", "module")
