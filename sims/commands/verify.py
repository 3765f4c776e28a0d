"""`rcgdm verify`: check claims by experiment, and print a verdict for each."""

import argparse

from sims.cli import Parser
from sims.commands.options import note_replaced

EXAMPLES = """\
examples:
  rcgdm verify                              this paper's claims, and your own studies
  rcgdm verify labels 9                     one study, and every study of claim 9
  rcgdm verify labels d=4 D=8               a study with overrides, kept apart from the paper's verdict
  rcgdm verify labels reward=ridge,mine --config-dir lab
                                            two methods, compared on the same replicates

words:
  STUDY                 a study, a pack, a tag or a claim, as --list shows them; PACK/NAME; or all
  profile=quick|full    full has more replicates and wider ranges (default: quick)
  out=DIR               where rows, verdicts and report.html go (default: outputs/PROFILE)
  KEY=VALUE             a setting, as in `rcgdm run --help`, in place of the study's own
  KEY=V1,V2             new values for an axis of the study, or methods to compare
"""


def main(argv: list[str]) -> int:
    args = _parser().parse_intermixed_args(argv)

    from sims.api.verify import is_override, run_studies
    from sims.report.terminal import print_studies, print_verdicts
    from sims.studies.packs import all_studies, select
    from sims.studies.wording import is_alarm
    from sims.sweeps.compose import user_paths
    from sims.sweeps.logs import shown_logs

    if args.list:
        names = [word for word in args.words if not is_override(word)]
        print_studies(select(names or ["all"], all_studies(user_paths(args.config_dir))))
        return 0
    note_replaced([word for word in args.words if "={" not in word])  # mappings merge
    with shown_logs():
        outcome = run_studies(args.words, args.config_dir, {})
    print_verdicts(outcome.verdicts, args.verbose)
    folder = outcome.sweep.store.folder
    print(f"Rows, verdicts, plots and report.html are in {folder} (profile {outcome.profile}).")
    failed = outcome.report()
    return int(failed or any(map(is_alarm, outcome.verdicts)))


def _parser() -> Parser:
    parser = Parser(prog="rcgdm verify", description="Run studies, and judge their claims.", epilog=EXAMPLES)
    parser.add_argument("words", nargs="*", metavar="STUDY|KEY=VALUE", help="see below")
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder of your own configs and modules")
    parser.add_argument("--list", action="store_true", help="name the studies, and run nothing")
    parser.add_argument("--verbose", "-v", action="store_true", help="print every verdict, however many")
    parser.add_argument("--multirun", "-m", action="store_true", help=argparse.SUPPRESS)  # always so
    return parser
