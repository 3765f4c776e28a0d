"""Copies what is worth keeping of a `verify` folder: the compressed rows, the verdicts and the report.

Usage: python scripts/archive.py outputs/full results
"""

import sys
from pathlib import Path

from rcgdm.files import write_ours
from sims.sweeps.store import Store

source, target = map(Path, sys.argv[1:])
Store(source).archive(target)
for name in ("verdicts.json", "verdicts.md", "report.html"):
    write_ours(target / name, (source / name).read_bytes())
