"""`rcgdm rates`: fit and judge convergence rates in any long-format table."""

import argparse
import json
import math
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rcgdm.errors import InputError
from rcgdm.files import would_overwrite
from sims.cli import Parser

if TYPE_CHECKING:
    from sims.analysis.verdict import Record

MAX_PLOTTED = 24


def main(argv: list[str]) -> int:
    options = vars(_parser().parse_args(attach_values(argv, ["--exponent", "--x", "--y", "--log-power"])))
    path, plot, as_json = options.pop("table"), options.pop("plot"), options.pop("json")
    if plot:
        _check_plot(plot, path)

    from sims.analysis.rates import Question, rates
    from sims.tables import read_table

    records, notes = rates(read_table(path), Question(**options))
    if plot:
        _plot(records, plot)
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    print(json.dumps(records, indent=2, allow_nan=False) if as_json else "\n\n".join(map(_describe, records)))
    return 0


def _parser() -> Parser:
    parser = Parser(prog="rcgdm rates", description="Judge whether y grows no faster than x^P.")
    add = parser.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("table", type=Path, metavar="TABLE", help="a CSV or xlsx file with one row for each run")
    add("--x", required=True, metavar="COL", help="the size: a column, or a formula such as 1/t0")
    add("--y", required=True, metavar="COL", help="the error: a column, or a formula such as abs(bias)")
    add("--exponent", metavar="P", help="the predicted slope: a number, or a formula in the columns")
    add("--replicate", metavar="COL", help="names the replicates (default: replicate, seed or the like)")
    add("--by", metavar="COL", help="fit one curve for each value", **several)
    add("--where", metavar="COL=VALUE", help="keep only these rows; also != < <= > >=", **several)
    add("--ignore", metavar="COL", help="never split the rows by this column", **several)
    add("--log-power", type=_finite, default=0.0, metavar="K", help="divide y by log(x)^K first")
    add("--rounding", type=_level, metavar="LEVEL", help="values of y up to this are rounding error")
    add("--baseline", metavar="COL=VALUE", help="compare the other curves with this one")
    add("--plot", type=Path, metavar="FILE", help="draw the curves to a .pdf, .png or .svg file")
    add("--json", action="store_true", help="print a list of records")
    return parser


def attach_values(argv: list[str], options: list[str]) -> list[str]:
    """Join `--exponent -1/2` into one word, as argparse would take the value for an option."""
    words: list[str] = []
    for word in argv:
        if words and words[-1] in options and not word.startswith("--"):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _finite(text: str) -> float:
    try:
        if abs(value := float(text)) <= 100:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between -100 and 100")


def _level(text: str) -> float:
    try:
        if 0 <= (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a finite number of at least 0")


def _check_plot(plot: Path, table: Path) -> None:
    from sims.plots import style

    if would_overwrite(plot, table):
        raise InputError(f"The plot would overwrite the table {table}: give it another name.")
    style.format_of(plot)
    if plot.is_dir() or any(parent.is_file() for parent in plot.parents):
        raise InputError(f"The plot cannot be written to {plot}, which is a folder or lies under a file.")


def _plot(records: list["Record"], path: Path) -> None:
    from sims.plots import rate, style

    if len(records) > MAX_PLOTTED:
        raise InputError(f"{len(records)} curves are too many for one plot: keep {MAX_PLOTTED} with --where.")
    style.save(rate.plot(records), path)


def _describe(record: "Record") -> str:
    group = ", ".join(f"{key}={value}" for key, value in record["group"].items() if value is not None)
    figures = [
        f"{record[key]} {key.removesuffix('s') if record[key] == 1 else key}"
        for key in ("sizes", "replicates")
    ]
    if record["predicted"] is not None:
        figures.insert(0, f"predicted {record['predicted']:z.3f}")
    if record["slope"] is not None:
        window = " over the top half" if record["fit"]["window"] == "half" else ""
        figures.insert(0, f"slope {_interval(record['slope'], record, 'z.3f')}{window}")
    lines = [f"{record['verdict'] or 'measured'}: {', '.join(figures)}", record["reason"], record["caveat"]]
    if versus := record.get("baseline"):
        lines.append(f"against the baseline: {versus['outcome']}. {versus['reason']}")
        for key, name, form in (
            ("ratio", "ratio over all sizes", ".3g"),
            ("ratio_at_largest", "ratio at the largest size", ".3g"),
            ("slope_difference", "difference of slopes", "+z.3f"),
        ):
            if versus[key]:
                lines.append(f"  {name}: {_interval(versus[key]['value'], versus[key], form)}")
        if versus["paired"] is False:
            lines.append("  The replicates could not be paired, so these intervals may be wider.")
    wrapped = [
        textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="  ") for line in lines if line
    ]
    title = f"{record['metric']} against {record['variable']}" + (f" ({group})" if group else "")
    return "\n".join([title, *wrapped])


def _interval(value: float, ends: "Record", form: str) -> str:
    if ends["low"] is None or ends["high"] is None:
        return f"{value:{form}}"
    return f"{value:{form}} [{ends['low']:{form}}, {ends['high']:{form}}]"
