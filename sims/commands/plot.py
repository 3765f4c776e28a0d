"""`rcgdm plot`: draw any table, such as the rows of a sweep."""

import argparse
from pathlib import Path

from rcgdm.errors import InputError
from sims.cli import Parser
from sims.commands.options import SEVERAL, add_label_options, add_row_options, one_value_each, parse_labels

EXAMPLES = """examples:
  rcgdm plot outputs --x n2 --y e1 subopt --by d --out sweep.pdf
  rcgdm plot errors.csv --x n --y error --panel dataset --label 'knn=$k$-NN' --size 7 2.5 --out errors.png"""


def main(argv: list[str]) -> int:
    options = vars(
        _parser().parse_args(one_value_each(argv, ["--x", "--y", "--panel", "--label", "--slope"]))
    )
    if {"--overlay", "--no-overlay"} <= set(argv):
        raise InputError("Give --overlay or --no-overlay, and not both.")
    options["labels"] = parse_labels(options["labels"])

    from sims.api.plot import plot

    plot(**options)
    print(f"wrote {options['out']}")
    return 0


def _parser() -> Parser:
    description = "Draw the means of y against x with their 95% intervals, with a curve for each setting."
    parser = Parser(prog="rcgdm plot", description=description, epilog=EXAMPLES)
    add, scales = parser.add_argument, ["linear", "log", "symlog"]
    add("table", type=Path, metavar="TABLE", help="a table such as a CSV file, or a folder of results")
    add("--x", required=True, metavar="COL", help="a column of numbers or of names, or a formula")
    add("--y", required=True, action="append", metavar="COL", help="one or more columns or formulas")
    add("--out", required=True, type=Path, metavar="FILE", help="a .pdf, .png or .svg file")
    add("--panel", metavar="COL", help="one panel for each value", **SEVERAL)
    add("--overlay", action=argparse.BooleanOptionalAction, help="draw several metrics on the same axes")
    add_row_options(parser)
    add("--slope", metavar="P", help="draw a reference slope, such as -1/2, on log axes", **SEVERAL)
    add_label_options(parser)
    add("--ylabel", metavar="TEXT", help="one for all metrics, or one for each", **SEVERAL)
    add("--legend", choices=["below", "right", "inside", "none"], default="below", help="where it goes")
    add("--size", nargs=2, type=float, metavar=("WIDTH", "HEIGHT"), help="of the figure, in inches")
    add("--xscale", choices=scales, help="default: as the data suggest")
    add("--yscale", choices=scales, help="default: as the data suggest")
    return parser
