"""`rcgdm rates`: fit and judge convergence rates in any table."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

from sims.cli import Parser
from sims.commands.options import add_label_options, add_row_options, one_value_each, parse_labels

Record = dict[str, Any]

EXAMPLES = """examples:
  rcgdm rates errors.csv --x n --y error --exponent -1/2         is the error O(n^-1/2)?
  rcgdm rates steps.csv --x dt --y error --exponent 2 --limit 0  is the method of second order?
  rcgdm rates outputs --x n2 --x d --y e1                        fit e1 = C n2^a d^b to a sweep
  rcgdm rates losses.csv --x N --x D --y loss --floor            fit loss = c + A N^a + B D^b
  rcgdm rates outputs --y e1 --bound 'sqrt(shift*d/n2)'          does this whole bound hold?"""


def main(argv: list[str]) -> int:
    repeatable = ["--x", "--y", "--exponent", "--limit", "--log-power", "--label"]
    options = vars(_parser().parse_args(one_value_each(argv, repeatable)))
    as_json, options["labels"] = options.pop("json"), parse_labels(options["labels"])

    from sims.api.rates import as_records, rates

    records = as_records(rates(**options))
    print(json.dumps(records, indent=2, allow_nan=False) if as_json else _report(records))
    return 0


def _parser() -> Parser:
    description = "Measure how y changes with x, and judge whether it grows no faster than x^P."
    parser = Parser(prog="rcgdm rates", description=description, epilog=EXAMPLES)
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="a table such as a CSV file, or a folder of results")
    for option, metavar, meaning in (
        ("--x", "COL", "the size: a column, or a formula such as 1/t0; several give a joint fit"),
        ("--y", "COL", "the error: a column, or a formula such as abs(bias); each gets its own verdicts"),
        ("--exponent", "P", "the predicted slope, one for each --x: a number, or a formula in the columns"),
        (
            "--limit",
            "0|inf",
            "which way x goes; an error that rises with x needs it for any verdict but tight",
        ),
        ("--log-power", "K", "divide y by log(x)^K first"),
    ):
        add(option, action="append", required=option == "--y", metavar=metavar, help=meaning)
    add("--bound", metavar="FORMULA", help="judge whether y over this formula stays bounded")
    add("--floor", action="store_true", help="fit a constant too, for an error that levels off")
    add("--rounding", metavar="LEVEL", help="values of y up to this are rounding error")
    add("--baseline", metavar="COL=VALUE", help="compare the other curves with this one")
    add_row_options(parser)
    add("--plot", type=Path, metavar="FILE", help="draw the curves to a .pdf, .png or .svg file")
    add_label_options(parser)
    add("--ylabel", metavar="TEXT", help="replaces the name of y")
    add("--json", action="store_true", help="print a list of records")
    return parser


def _report(records: list[Record]) -> str:
    """A paragraph for each record, and one after the records of each joint fit or bound."""
    paragraphs = []
    for record, following in zip(records, [*records[1:], {}], strict=True):
        paragraphs.append(_describe(record))
        if any(record.get(key) != following.get(key) for key in ("metric", "group", "joint")):
            if record.get("ratio") is not None:
                paragraphs.append(_describe_constant(record))
            elif record.get("joint"):
                paragraphs.append(_describe_law(record))
    return "\n\n".join(paragraphs)


def _describe_law(record: Record) -> str:
    joint = record["joint"]
    exponents = {name: exponent for name, exponent in joint["exponents"].items() if exponent}
    powers = [
        f"{name if name.isidentifier() else f'({name})'}^{p['value']:z.3f}" for name, p in exponents.items()
    ]
    lines = [f"exponent of {name}: {_interval(p['value'], p, 'z.3f')}" for name, p in exponents.items()]
    if constant := joint["constant"]:
        lines.insert(0, f"C: {_interval(constant['value'], constant, '.4g')}")
    title = (
        f"{record['metric']} ≈ {' · '.join(['C', *powers])}" if constant else f"{record['metric']}, jointly"
    )
    return _paragraph(title, record, [*lines, joint["statement"]])


def _describe_constant(record: Record) -> str:
    where = ", ".join(f"{name}={value:g}" for name, value in record["ratio_at"].items())
    line = f"The largest mean of {record['metric']} over the bound is {record['ratio']:.4g}, at {where}."
    return _paragraph(f"the constant of {record['bound']}", record, [line])


def _paragraph(title: str, record: Record, lines: list[str]) -> str:
    group = ", ".join(f"{key}={value}" for key, value in record["group"].items() if value is not None)
    group = group or ", ".join(f"no {key}" for key in record["group"])
    wrapped = [
        textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="  ") for line in lines if line
    ]
    return "\n".join(map(_harmless, [f"{title} ({group})" if group else title, *wrapped]))


def _harmless(text: str) -> str:
    """A table's text may hold a terminal's control codes, which are shown and not obeyed."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda code: repr(code[0])[1:-1], text)


def _describe(record: Record) -> str:
    figures = [
        f"{record[key]} {key.removesuffix('s') if record[key] == 1 else key}"
        for key in ("sizes", "replicates")
    ]
    if record["predicted"] is not None:
        figures.insert(0, f"predicted {record['predicted']:z.3f}")
    if record["slope"] is not None:
        half = "lower" if record["fit"]["x"][0] == record["points"]["x"][0] else "top"
        window = f" over the {half} half" if record["fit"]["window"] == "half" else ""
        figures.insert(0, f"slope {_interval(record['slope'], record, 'z.3f')}{window}")
    lines = [f"{record['verdict'] or 'measured'}: {', '.join(figures)}", record["reason"], record["caveat"]]
    if floor := record.get("floor"):
        lines.insert(1, f"floor: {_interval(floor['value'], floor, '.5g')}")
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
    metric = f"{record['metric']} over its bound" if "bound" in record else record["metric"]
    return _paragraph(f"{metric} against {record['variable']}", record, lines)


def _interval(value: float, ends: Record, form: str) -> str:
    if ends["low"] is None or ends["high"] is None:
        return f"{value:{form}}"
    return f"{value:{form}} [{ends['low']:{form}}, {ends['high']:{form}}]"
