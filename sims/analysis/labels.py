"""One name for each method, where a table spells it in several ways."""

import re
import unicodedata

import numpy as np
import pandas as pd

MARKUP = re.compile(r"\x1b\[[\d;]*m|</?\w+>|&nbsp;|\*\*")  # a terminal's colours, HTML and Markdown's bold


def slips(column: pd.Series, run: np.ndarray, has_replicates: bool) -> dict[str, str]:
    """Each spelling that is a slip for a commoner one, such as RIDGE for ridge, with that one.

    `run` codes each row's size, and its replicate if there are any. Two spellings that each have the same
    runs are two things, as Co and CO are.
    """
    usual: dict[str, str] = {}
    found = {}
    for spelling in column.value_counts().index:
        if (common := usual.setdefault(_folded(spelling), spelling)) != spelling:
            own, others = set(run[column == spelling]), set(run[column == common])
            if len(own & others) <= (0 if has_replicates else (len(others) - 1) // 2):
                found[spelling] = common
    return found


def _folded(spelling: str) -> str:
    plain = MARKUP.sub("", unicodedata.normalize("NFKC", spelling))
    return " ".join(plain.casefold().split()).rstrip(".")
