"""One name for each method, where a table spells it in several ways."""

import re
import unicodedata

import pandas as pd

from sims.tables.codes import codes, combined
from sims.tables.layout import Series

MARKUP = re.compile(r"\x1b\[[\d;]*m|</?\w+>|&nbsp;|\*\*")  # a terminal's colours, HTML and Markdown's bold


def mended(whole: Series, columns: list[str], notes: list[str]) -> pd.DataFrame:
    """The rows, with each slip such as RIDGE replaced by the commoner spelling.

    Two spellings that each have the same runs are two things, as Co and CO are.
    """
    table, replicate = whole.rows, whole.layout.replicate
    run = combined(whole.points(), codes(table[replicate])) if replicate else whole.points()
    for name, column in table[columns].select_dtypes(exclude=["number", "bool"]).items():
        spellings, usual = column.value_counts().index, dict[str, str]()
        for spelling in spellings if 2 * len(spellings) <= len(column) else ():
            if (common := usual.setdefault(folded(spelling), spelling)) != spelling:
                own, others = set(run[column == spelling]), set(run[column == common])
                if len(own & others) <= (0 if replicate else (len(others) - 1) // 2):
                    table = table.replace({name: {spelling: common}})
                    notes.append(f"In column {name!r}, {spelling!r} is taken for {common!r}.")
    return table


def folded(spelling: str) -> str:
    plain = MARKUP.sub("", unicodedata.normalize("NFKC", spelling))
    return " ".join(plain.casefold().split()).rstrip(".")
