"""Columns that keep the books: counters, places on a plate, dates, notes and derived numbers."""

import re

import numpy as np
import pandas as pd
import scipy.stats

from rcgdm.arrays import Array
from rcgdm.errors import InputError

SUFFIX = r"[ _.-]?(id|no\.?|nr\.?|num|number|index|#)?"
COUNTER = re.compile(
    r"id|index|idx|no\.?|nr\.?|#|column 1|unnamed: 0|(run|std|standard)[ _.-]?order|"
    rf"(entry|run|sample|trial|specimen|experiment|exp){SUFFIX}",
    re.IGNORECASE,
)
PLACE = re.compile(rf"(plate|row|col|column|well){SUFFIX}", re.IGNORECASE)
GROUP = re.compile(rf"(batch|blocks?|round|rep|repeat|replicate|vial|seed){SUFFIX}", re.IGNORECASE)
POINT_TYPE = re.compile(r"PtType|CenterPt")  # software for designed experiments marks centre points so
NOTES = re.compile(
    r"(note|comment|remark)s?|status|operator|technician|analyst|(.*[ _])?date|time[ _]?stamp", re.IGNORECASE
)
SPREAD = re.compile(r"(.*[ _.(-])?(sd|std|stdev|std[ _.]?dev|sem|stderr)\)?", re.IGNORECASE)
CODE = re.compile(r"(?i:(.*[ _.-])?(id|code|sku|cas|lot|no\.?|nr\.?|#))|.*[a-z](I[Dd]|Code|No)")
DATE = r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T]\d\d?:.*)?"
NUMBERS_THE_ROWS = "it numbers the rows"


def ambiguous(name: object, reason: str, role: str) -> InputError:
    return InputError(
        f"Column {name!r} {reason}. If you do not choose it, ignore it (--ignore {name}). "
        f"If you do, give it a role (--role {name}={role})."
    )


def is_whole(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf" and bool(np.all(cells.dropna().to_numpy(dtype=float) % 1 == 0))


def is_enumeration(cells: pd.Series) -> bool:
    """Whether the cells are most of 1, 2, …, k, or of 0, 1, …, k."""
    return is_whole(cells) and 0 <= cells.min() <= 2 and cells.nunique() >= 0.6 * cells.max()


def by_name(cells: pd.Series) -> str | None:
    """Why the column is no input, if its name and its cells agree on that."""
    name, filled = str(cells.name).strip(), cells.dropna()
    if _are_dates(cells):
        return "dates"
    if (NOTES.fullmatch(name) and cells.dtype.kind not in "iuf") or POINT_TYPE.fullmatch(name):
        return "notes"
    if SPREAD.fullmatch(name) and cells.dtype.kind == "f" and filled.nunique() > len(filled) / 2:
        return "the spread of a measurement"
    if COUNTER.fullmatch(name) and (is_whole(cells) or filled.nunique() > len(filled) / 2):
        return NUMBERS_THE_ROWS if is_whole(cells) or cells.dtype.kind != "f" else None
    if CODE.fullmatch(name) and is_whole(cells) and filled.is_unique:
        return NUMBERS_THE_ROWS
    place = PLACE.fullmatch(name) and (is_whole(cells) or _are_tags(name, filled))
    group = GROUP.fullmatch(name) and (is_enumeration(cells) or _are_tags(name, filled))
    return "it says where or when a row was run" if place or group else None


def counters(table: pd.DataFrame, names: list, rewards: pd.Series | None) -> list:
    """Those of the named columns of numbers that count the rows or the time, whatever they are called.

    A setting can look like a counter, if the table is sorted by it or if it never repeats. Then it does no
    harm to drop one that the reward does not follow, and of any other the user has to decide.
    """
    found, possible = [], []
    varied = [name for name in table if table[name].nunique() > len(table) / 2]
    for name in names:
        values = table[name].dropna().to_numpy(dtype=float)
        if len(values) < 8:
            continue
        steps, distinct, span = np.diff(values), len(np.unique(values)), np.ptp(values) + 1
        whole, alone = is_whole(table[name]), varied == [name]
        # A counter may start again in a later round, but the inner loop of a grid does so all the time.
        restarted = np.mean(steps == 1) >= 0.9 and distinct > len(values) / 2
        in_order = np.all(steps > 0) or np.all(steps < 0) or restarted
        # A sample of the numbers from 0 or 1 up has its least within a few gaps of the start.
        from_the_start = 0 <= values.min() <= 1 + 5 * span / len(values)
        # Independent draws from so few numbers would have given a repeat.
        crowded = len(values) ** 2 / (2 * span) > 5
        regular = np.ptp(np.abs(steps)) == 0 and abs(steps[0]) > 1  # 0, 5, 10, … is a scan
        # A notebook's page or a time stamp rises too, as does a setting by which the table is sorted.
        like_a_clock = np.all(steps >= 0) and distinct > max(12, len(values) / 4) and (whole or alone)
        if whole and in_order and from_the_start and not regular and (alone or np.median(np.abs(steps)) <= 2):
            found.append(name)
        elif whole and (in_order or (distinct == len(values) and (crowded or (alone and from_the_start)))):
            possible.append(name)
        elif like_a_clock and rewards is not None and not _follows(rewards, table[name]):
            found.append(name)
    if len(possible) > 1:  # as in a Latin hypercube, where no setting repeats
        return found
    for name in possible:
        if rewards is None or _follows(rewards, table[name]):
            raise ambiguous(name, "never repeats, so it may number the rows", "integer")
    return found + possible


def refuse_derived(table: pd.DataFrame) -> None:
    """Stops at a number that is computed from others by a curve, such as a ratio or a logarithm.

    Designs would give it a value of its own. Linear equations, and numbers with few levels, they do keep.
    """
    table = table.loc[:, table.nunique() > 2]
    if not 2 <= table.shape[1] <= len(table) / 4 or len(table) < 16:
        return

    def dependent(columns: pd.DataFrame, within: float) -> list:
        """The columns of a linear combination that is constant to within this share of their spread."""
        if columns.shape[1] < 2:
            return []
        variances, axes = np.linalg.eigh(np.corrcoef(columns.to_numpy().T))
        return list(columns.columns[np.abs(axes[:, 0]) > 0.05]) if variances[0] < within**2 else []

    ranks = table.loc[:, table.nunique() > len(table) / 3].rank()
    for names in (dependent(ranks, 0.02), dependent(np.log(table.loc[:, table.min() > 0]), 0.01)):
        some_vary = len(names) > 2 or (names and table[names[-1]].nunique() > len(table) / 3)
        if some_vary and not dependent(table[names], 0.02):
            reason = f"follows from {', '.join(map(repr, names[:-1]))} in every row"
            raise ambiguous(names[-1], reason, "number")


def is_linear_in(cells: Array, others: Array) -> bool:
    """Whether the cells are a linear function of the other columns, up to rounding, in every row."""
    others = np.column_stack([others, np.ones(len(others))])
    weights, _, rank, _ = np.linalg.lstsq(others, cells)
    return bool(2 * rank <= len(cells) and np.abs(cells - others @ weights).max() < 0.15 * np.std(cells))


def describes_sequences(cells: pd.Series, sequences: pd.Series) -> bool:
    """Whether a number follows from the letters, as a GC content, a mass or a count of mutations does."""
    letters = pd.DataFrame(map(list, sequences.astype(str))).fillna("")
    counts = [(letters == letter).sum(axis=1) for letter in np.unique(letters)]
    mutations = (letters != letters.mode().iloc[0]).sum(axis=1)
    return is_linear_in(cells.fillna(0).to_numpy(dtype=float), np.column_stack([*counts, mutations]))


def _follows(rewards: pd.Series, cells: pd.Series) -> bool:
    """Whether the rewards differ between the quarters of the column, by a lenient test."""
    known = rewards.notna() & cells.notna()
    if known.sum() < 8 or rewards[known].nunique() == 1:
        return False
    quarters = np.array_split(rewards[known].to_numpy()[np.argsort(cells[known].to_numpy())], 4)
    return bool(scipy.stats.kruskal(*quarters).pvalue < 0.1)


def _are_tags(name: str, cells: pd.Series) -> bool:
    """Such as B, H12 or plate-3. A chromatography column may be C18, and is a choice."""
    if name.lower().startswith("col"):
        return False
    return all(re.fullmatch(r"[A-Z]|[A-Za-z]+[ _-]?\d+", str(cell)) for cell in cells.unique())


def _are_dates(cells: pd.Series) -> bool:
    if cells.dtype.kind not in "OM":
        return False
    return all(re.fullmatch(DATE, str(cell)) for cell in cells.dropna().unique())
