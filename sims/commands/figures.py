"""`rcgdm figures`: draw every figure that a folder of results allows."""

import shlex
from pathlib import Path

from sims.cli import Parser

EXAMPLE = """\
example:
  rcgdm verify all out=mine
  rcgdm figures mine --out my_figures

Files in --out that rcgdm did not write are never replaced.
"""


def main(argv: list[str]) -> int:
    description = "Draw the figures from stored results, as PDF and PNG."
    parser = Parser(prog="rcgdm figures", description=description, epilog=EXAMPLE)
    parser.add_argument("results", metavar="RESULTS_DIR", type=Path, help="a folder that `verify` wrote")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where the figures go")
    args = parser.parse_args(argv)

    from sims.api.figures import draw_figures

    outcome = draw_figures(args.results, args.out)
    profiles = " and ".join(outcome.profiles)
    print(f"Figures drawn from {args.results} (profile {profiles}) into {args.out}: {len(outcome.drawn)}.")
    if outcome.changed:
        print(outcome.changed)
    if outcome.missing:
        # An archived table cannot be added to, so everything is run again beside it.
        words = [*outcome.needed, f"out={args.results}"] if (args.results / "jobs").is_dir() else ["all"]
        profile = "full" if "full" in outcome.profiles else "quick"
        print(f"Missing, in whole or in part: {', '.join(outcome.missing)}. This computes what they need:")
        print("  " + shlex.join(["rcgdm", "verify", *words, f"profile={profile}"]))
    return 0
