"""Options that several commands share."""

import argparse
import os
import sys
from typing import Any

from rcgdm.errors import InputError

SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
ROW_LISTS = ("--by", "--where", "--ignore")


def add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sheet", metavar="NAME", help="the sheet to read, if a workbook has several")
    parser.add_argument(
        "--encoding", metavar="NAME", help="that of a text file, such as cp1250 (default: detected)"
    )


def attach_values(argv: list[str], options: list[str]) -> list[str]:
    """Join `--exponent -1/2` into one word, as argparse would take the value for an option."""
    words: list[str] = []
    for word in argv:
        if words and words[-1] in options and word.startswith("-") and not word.startswith("--"):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def add_row_options(parser: argparse.ArgumentParser) -> None:
    """The options that say which rows of a table make a curve."""
    add = parser.add_argument
    add("--by", metavar="COL", help="one curve for each value; other settings are found unasked", **SEVERAL)
    add("--where", metavar="COL=VALUE", help="keep only these rows; also != < <= > >=", **SEVERAL)
    add("--ignore", metavar="COL", help="never split the rows by this column", **SEVERAL)
    add("--replicate", metavar="COL", help="names the replicates (default: replicate, seed or the like)")
    add("--std", metavar="COL", help="if y is a mean: the standard deviation of its runs (default: by name)")
    add("--count", metavar="N", help="if y is a mean: the number of its runs, or a column of them")
    add_table_options(parser)


def add_label_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--title", metavar="TEXT", help="a title above the figure")
    add("--label", dest="labels", metavar="NAME=TEXT", help="show a column or a value so", **SEVERAL)
    add("--xlabel", metavar="TEXT", help="replaces the name of x; mathematics goes between dollar signs")


def parse_labels(words: list[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise InputError(f"--label takes NAME=TEXT, not {word!r}.")
        if labels.setdefault(name, text) != text:
            raise InputError(f"--label gives {name} two names: keep one.")
    return labels


def note_replaced(overrides: list[str]) -> None:
    """As in Hydra, the last override of a key wins, so that a script can add its own. We say when it does."""
    latest: dict[str, str] = {}
    for override in (word for word in overrides if "=" in word):
        key = override.partition("=")[0].lstrip("+")
        if latest.setdefault(key, override) != override:
            print(f"note: {override} replaces {latest[key]}.", file=sys.stderr)
            latest[key] = override


def one_value_each(argv: list[str], options: list[str]) -> list[str]:
    """Write `--exponent -1/2 1` as `--exponent=-1/2 --exponent=1`. A table may still follow the values."""
    words: list[str] = []
    option, table_is_later = None, bool(argv) and argv[0].startswith("--")
    for word in argv:
        if word.startswith("--") or word == "-h":
            option = word if word in [*options, *ROW_LISTS] else None
            words.append(word)
        elif option and words[-1] == option:
            words[-1] = f"{option}={word}"
        elif option and not (table_is_later and os.path.exists(word)):
            words.append(f"{option}={word}")
        else:
            words.append(word)
    return words
