"""`rcgdm run`: a Hydra application, whose whole grid is checked before its first job starts."""

import argparse
import re
import sys
import textwrap
from importlib.metadata import version

from rcgdm.errors import InputError
from rcgdm.files import refuse_foreign
from sims.api import overview
from sims.api.run import carry_out, planned
from sims.cli import Parser
from sims.commands.options import note_replaced
from sims.schema import PARTS
from sims.sweeps.compose import OUR_CONFIGS, composer, user_paths
from sims.sweeps.logs import shown_logs
from sims.sweeps.overrides import key_of
from sims.sweeps.sweep import Sweep

INFO = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
DESCRIPTION = """\
Measure the method at settings of your choice, and store a row for each replicate. Stored rows are reused.

examples:
  rcgdm run n2=1024 a=2
  rcgdm run -m n2=256,1024,4096 coverage=1,0.1 seeds=16 out=outputs/labels
  rcgdm run -m n1=1e3,1e4,1e5 "+derive.t0='0.02*n1^(-1/3)'" "measures=[kl]"
  rcgdm run -m score=subspace score.width=32,64 hydra/launcher=joblib"""


def main(argv: list[str]) -> int:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    if args.version:
        print(f"rcgdm {version('rcgdm')}, with Hydra {version('hydra-core')}")
        return 0
    if args.config_path:
        raise InputError("Put your own configs in a folder, and pass it with --config-dir.")
    if args.help or args.hydra_help or args.cfg or args.info:
        _show(parser, args)
        return 0
    if args.resolve or args.package:
        raise InputError("--resolve and --package go with --cfg.")

    note_replaced([word for word in args.overrides if "={" not in word])  # mappings merge
    with shown_logs():
        sweeps = planned(args.overrides, {}, args.config_dir, args.config_name, args.multirun)
        typed = [key_of(word) for word in args.overrides]
        pictured = [sweep for sweep in sweeps if len(sweep.settings) > 1 or args.multirun]
        axes = {sweep: overview.swept(sweep.rows(), typed) for sweep in pictured}
        refuse_foreign(sweep.store.folder / overview.PICTURE for sweep in pictured if axes[sweep])
        carry_out(sweeps)
    failed = [_report(sweep, axes.get(sweep, [])) for sweep in sweeps]
    return int(any(failed))


def _report(sweep: Sweep, axes: list[str]) -> bool:
    rows, picture = sweep.rows(), sweep.store.folder / overview.PICTURE
    print("Means over the replicates, ± their standard errors:")
    print(overview.means(rows).to_string(index=False, float_format="{:.6g}".format, max_rows=60))
    for note in overview.notes(rows):
        print(note)
    print(
        f"{len(rows)} rows, {len(rows) - sweep.computed} of them reused, in {sweep.store.table}", flush=True
    )
    failed = sweep.report()
    if axes and (rows["status"] == "ok").any():
        try:
            overview.draw(rows, axes, picture)
            print(f"The sweep is drawn in {picture}. `rcgdm plot {sweep.store.folder}` draws other views.")
        except InputError as error:
            print(f"rcgdm: the sweep was not drawn: {error}", file=sys.stderr)
    return failed


def _parser() -> Parser:
    parser = Parser(prog="rcgdm run", description=DESCRIPTION, add_help=False)
    add = parser.add_argument
    add(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="a setting, a choice, or an option as in score.width=64",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--multirun", "-m", action="store_true", help="sweep the grid of all lists of values")
    mode.add_argument("--run", "-r", action="store_true", help=argparse.SUPPRESS)  # the default
    add("--config-dir", "-cd", metavar="DIR", help="a folder of your own configs and modules")
    add(
        "--config-name", "-cn", metavar="NAME", default="config", help="a main config of yours in that folder"
    )
    add("--config-path", "-cp", help=argparse.SUPPRESS)
    add("--cfg", "-c", choices=["job", "hydra", "all"], help="show the config, with each choice's options")
    add("--resolve", action="store_true", help="with --cfg: fill in the interpolations")
    add("--package", "-p", metavar="KEY", help="with --cfg: show only this part")
    add(
        "--info",
        "-i",
        nargs="?",
        const="all",
        choices=INFO,
        metavar="TOPIC",
        help="show how Hydra composes it",
    )
    add("--hydra-help", action="store_true", help="show Hydra's own groups, such as the launchers")
    add("--version", action="store_true", help="show the versions of rcgdm and Hydra")
    add("--help", "-h", action="store_true", help="show this help")
    return parser


def _show(parser: Parser, args: argparse.Namespace) -> None:
    with composer(user_paths(args.config_dir), args.config_name) as compose:
        groups = (
            ["labels", *PARTS, "measure", "experiment"]
            if args.help
            else ["hydra/launcher", "hydra/job_logging"]
        )
        if args.help or args.hydra_help:
            print(
                parser.format_help()
                + (f"\nsettings, with their defaults:\n{_settings()}\n" if args.help else "")
            )
            print("groups, with their choices:")
            for group in filter(compose.options, groups):
                label = {"measure": "measures", "experiment": "+experiment"}.get(group, group)
                line = f"{label}: {', '.join(compose.options(group))}"
                print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    "))
            return
        overrides = compose.for_hydra({}, args.overrides)
        overrides += [
            "+" + word for word in compose.parse(args.overrides)[0].values() if word.startswith("+derive.")
        ]
        if args.cfg:
            compose.app.show_cfg(args.config_name, overrides, args.cfg, args.package, args.resolve)
        else:
            compose.app.show_info(args.info, args.config_name, overrides)


def _settings() -> str:
    """The comment beside each setting in the main config says what it means."""
    lines = re.findall(
        r"^(\w+): (.+?) # (.+)$", (OUR_CONFIGS / "config.yaml").read_text("utf-8"), re.MULTILINE
    )
    return "\n".join(f"  {f'{name}={default}':<18}{meaning}" for name, default, meaning in lines)
