"""`rcgdm design`: propose better designs from a table of past ones."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from sims.cli import Parser
from sims.commands.options import SEVERAL, add_table_options, attach_values

if TYPE_CHECKING:
    from sims.api.design import Proposal

EXAMPLES = """examples:
  rcgdm design screen.csv --reward yield -n 12 --out next.csv
  rcgdm design screen.csv --reward yield --levels temp=40,60,80 --role impurity=outcome \\
      --require 'impurity <= 3' "solvent != 'DCM' or temp <= 40" --out next.csv"""


def parser() -> Parser:
    description = "Propose better designs from a table of past ones."
    parser = Parser(prog="rcgdm design", description=description, epilog=EXAMPLES)
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="CSV, TSV or a workbook, with one design a row")
    labels = parser.add_mutually_exclusive_group(required=True)
    labels.add_argument("--reward", metavar="COL", help="the measured outcome; empty for an unlabelled row")
    labels.add_argument("--preferences", type=Path, metavar="PAIRS", help="a table of `winner` and `loser`")
    add("--id", metavar="COL", help="the column of TABLE whose names PAIRS uses")
    add("--out", type=Path, required=True, metavar="FILE", help="the designs: .csv, .tsv, .txt or .xlsx")
    add("--minimize", action="store_true", help="a lower reward is better")
    add("--target", type=float, metavar="A", help="aim at this reward (default: the best within reach)")
    add("-n", type=int, default=16, help="how many designs (default: 16)")
    add("--seed", type=int, default=0, metavar="S", help="(default: 0)")
    add("--unlabeled", type=Path, metavar="TABLE", help="more designs, without rewards")
    add("--ignore", metavar="COL", help="columns that are no inputs, such as other outcomes", **SEVERAL)
    add("--fix", metavar="COL=VALUE", help="hold a column at one value; in a sequence, ? is free", **SEVERAL)
    add(
        "--bound", metavar="COL=LOW:HIGH", help="replace a column's range; either end may be empty", **SEVERAL
    )
    add(
        "--role",
        metavar="COL=ROLE",
        help="number, integer, category, sequence, or a second outcome",
        **SEVERAL,
    )
    add("--levels", metavar="COL=V1,V2", help="the only values that a column can be given", **SEVERAL)
    add("--require", metavar="FORMULA", help="conditions that designs meet, such as 'a+b<=30'", **SEVERAL)
    add("--choose-from", type=Path, metavar="TABLE", help="propose only designs that this table lists")
    add("--free", metavar="COL", help="do not hold columns to the levels and rules of the rows", **SEVERAL)
    add_table_options(parser)
    add("--candidates", type=int, metavar="K", help="draws to screen (default: 64 a design; N for none)")
    add("-d", type=int, help="the latent dimension (default: every direction in which designs vary)")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="for the networks (default: auto)")
    plots = parser.add_mutually_exclusive_group()
    plots.add_argument("--plot", type=Path, metavar="FILE", help="(default: beside --out, as NAME-trust.png)")
    plots.add_argument("--no-plot", action="store_true")
    return parser


def main(argv: list[str]) -> int:
    task = parser().parse_args(attach_values(argv, ["--target", "--require"]))
    if not task.no_plot and not task.plot:
        task.plot = task.out.parent / f"{task.out.stem}-trust.png"

    # The heavy imports wait, so that --help and a wrong option answer at once.
    from sims.api.design import design

    proposal = design(task)
    designs, best = proposal.designs, proposal.best_measured
    _print_columns(proposal)
    for note in proposal.notes:
        print(note)
    print(f"\n{proposal.held_out}\n")
    _print_trust(proposal)
    if task.plot:
        print(f"Plotted in {task.plot}.")
    low, high = designs["predicted_reward"].agg(["min", "max"])
    print(
        f"\nWrote {len(designs)} designs to {task.out}, predicted at {low:.4g} to {high:.4g}, "
        f"with an uncertainty of about {designs['uncertainty'].median():.3g}."
        + ("" if best is None else f" The best measured is {best:.4g}.")
    )
    for caution in proposal.cautions:
        print(f"Warning: {caution}")
    return 0


def _print_columns(proposal: Proposal) -> None:
    model, roles = proposal.model, proposal.roles
    width = min(max(map(len, roles)), 40)
    print("Columns", *(f"  {name:<{width}}  {role}" for name, role in roles.items()), sep="\n")
    print("You choose every input. Name any other outcome with --ignore or --role COL=outcome.")
    if any(role.startswith("ignored") and "as asked" not in role for role in roles.values()):
        print("If an ignored column is an input, give it a --role.")
    constraints = model.space_.constraints
    rules = [f"{rule.text}, as you require" for rule in constraints if rule.stated]
    rules += (found := [rule.text for rule in constraints if not rule.stated])
    shown = [rule for rule in rules if len(rule) < 300][:8]
    for rule in shown:
        print(f"Designs keep {rule}")
    if len(shown) < len(rules):
        print(f"Further rules that every row obeys, and designs keep: {len(rules) - len(shown)}")
    if found or any(", one of " in role and name not in (model.levels or {}) for name, role in roles.items()):
        print("To let a column leave the levels and rules that the rows show, name it after --free.")


def _print_trust(proposal: Proposal) -> None:
    model, trust = proposal.model, proposal.trust
    if trust is None:
        print("Every allowed design was ranked by the reward model, so the diffusion model was not needed.")
        return
    spacing = model.designer_.support.spacing
    print(f"Draws at each target, before screening (d = {model.d_}; the rows lie {spacing:.2g} apart)")
    marks = ["<- used" if used else "" for used in trust["target"] == proposal.target]
    print(trust.assign(**{"": marks}).to_string(index=False, float_format="{:.4g}".format))
