"""Reading a table as people save it. docs/tables.md lists what is accepted."""

import codecs
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import chardet
import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from rcgdm.errors import InputError
from rcgdm.names import find_column, matching_columns

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS += [f"cp{page}" for page in (*range(1250, 1258), 932, 936, 949)]  # those that Windows saves in
OPENING = re.compile(r"(?:(?:#(?![,;\t|])|//|```|~~~).*\n|[ \t]*\n)*")  # comments, but no column named #
REMARK = re.compile(r"(?m)\n(?:#(?:[ #].*)?|[`~]{3}.*|[-|:+ ]*(?:--|:-)[-|:+ ]*)$")  # comment, fence or rule
JSON = re.compile(r'\s*+(.*\n){0,20}?[\[\s]*+\{\s*"(?!"|.*\}[\t;|])')  # after any prose, but not in a cell
DECODER, BRACE = json.JSONDecoder(parse_int=str, parse_float=str), re.compile("[{}]")
UNCOMPUTED = re.compile(rb"(</(\w+:)?f>|<(\w+:)?f [^>]*/>)(?!\s*<(\w+:)?v>[^<])")  # in a sheet's XML
DELIMITERS, SPACES = [",", ";", "\t", "|"], r"\s+"
HEAD = 200  # the delimiter and the header are found in so many lines
MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL"}  # only among numbers
NUMBER = {  # under each decimal mark, with or without separators between thousands
    mark: re.compile(
        rf"(?ai)[+\u2212-]?(((\d+|[1-9]\d{{0,2}}([{group} '’\xa0\u202f]\d{{3}})+)"
        rf"([{mark}]\d*)?|[{mark}]\d+)(e[+\u2212-]?\d{{1,3}})?|inf|infinity)"
    )
    for mark, group in (".,", ",.")
}


class Format(NamedTuple):
    """How a text file was written, so that another can be written in the same way."""

    encoding: str
    guessed: bool
    delimiter: str = ","
    decimal: str = "."

    def note(self, path: str | Path) -> str | None:
        guess = f"{path} was read as {self.encoding}, which is a guess. If it is wrong, use --encoding."
        return guess if self.guessed else None


def read_table(
    path: str | Path,
    sheet: str | None = None,
    encoding: str | None = None,
    *,
    versions_as_text: bool = False,
    most_columns: float = np.inf,
) -> pd.DataFrame:
    """Columns of numbers as numbers, and the rest as text. Empty cells are NaN. The index holds the lines.

    `attrs["format"]` is a text file's `Format`, or else None. `versions_as_text` keeps 1.1 apart from 1.10.
    A table of more than `most_columns` is refused before its cells are converted, which is slow.
    """
    path, form = Path(path), None
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a table." if path.is_dir() else f"{path} does not exist.")
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            cells, mark = _read_workbook(path, sheet, most_columns)
        elif sheet is None:
            cells, mark, form = _read_text(path, encoding, most_columns)
        else:
            raise InputError("only a workbook has sheets: leave out --sheet.")
        cells = _tidied(cells)
        mark = mark or _usual_mark(cells)
        table = cells.apply(_typed, args=(mark, versions_as_text))
        _refuse_totals(table)
    except (OSError, EOFError, zlib.error, RecursionError, CalamineError, pd.errors.ParserError) as error:
        raise InputError(f"{path} cannot be read as a table ({str(error).strip()}).") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    table.attrs["format"] = form and form._replace(decimal=mark or ".")
    return table


def numbers(table: pd.DataFrame, name: str) -> np.ndarray:
    """A column as floats, with NaN where it is empty. Text that is no number is refused, with its line."""
    column = table[find_column(table, name)]
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    column = _trimmed(column)
    filled = column[~column.isin(MISSING)].drop_duplicates()
    faults = min((filled[~filled.str.fullmatch(form)] for form in NUMBER.values()), key=len)
    if len(faults):
        raise InputError(
            f"Column {column.name!r} must hold numbers, but {place(faults, 0)} has {faults.iloc[0]!r}."
        )
    return _converted(column, _usual_mark(filled.to_frame())).to_numpy(dtype=float)


def place(rows: pd.DataFrame | pd.Series, position: Any) -> str:
    return f"{'line' if rows.index.name == 'line' else 'row'} {rows.index[position]}"


def _read_workbook(path: Path, name: str | None, most_columns: float) -> tuple[pd.DataFrame, str]:
    with CalamineWorkbook.from_path(path) as book:
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = matching_columns(book.sheet_names, name) if name else visible
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        if not sheets or sum(min(sheet.height, sheet.width) > 1 for sheet in sheets) > 1:
            raise InputError(f"choose a sheet with --sheet: the sheets are {', '.join(visible)}.")
        sheet = max(sheets, key=lambda sheet: (min(sheet.height, sheet.width), sheet.height))
        _refuse_wide(sheet.width, most_columns)
        grid = pd.DataFrame(sheet.to_python(skip_empty_area=False, preserve_errors=True), dtype=object)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        _refuse_uncomputed(path, sheet.name)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # a label belongs to each of its rows
        grid.iloc[top : bottom + 1, left : left + 1] = grid.get(left, {}).get(top, "")
    mark = "." if any(isinstance(cell, float) and cell % 1 for cell in grid.to_numpy().flat) else ""
    grid = grid.map(lambda cell: str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell))
    grid = grid.apply(_trimmed).set_axis(grid.index + 1)
    line = _header_line(grid)
    return grid.iloc[line:].set_axis(grid.loc[line].tolist(), axis=1), mark


def _refuse_uncomputed(path: Path, sheet: str) -> None:
    """A program that writes a formula seldom stores its value, and the cell would be read as empty."""
    with zipfile.ZipFile(path) as book:
        if not any(UNCOMPUTED.search(book.read(name)) for name in book.namelist() if "sheets/" in name):
            return
    import openpyxl  # slow, so only a suspect workbook gets here

    books = (openpyxl.load_workbook(path, data_only=values) for values in (False, True))
    formulas, stored = (book[sheet] for book in books)
    for cell in (cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f"):
        if stored[cell.coordinate].value is None and stored[cell.coordinate].data_type == "n":
            raise InputError(
                f"cell {cell.coordinate} has a formula with no stored value: open the workbook in a "
                "spreadsheet program and save it, which computes the value."
            )


def _read_text(path: Path, encoding: str | None, most_columns: float) -> tuple[pd.DataFrame, str, Format]:
    data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    name = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    try:
        name = codecs.lookup(name or "utf-8").name
        text = io.TextIOWrapper(io.BytesIO(data), name).read().removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"this is not text as expected ({error}): name its --encoding.") from None
    if (nul := text.find("\0")) >= 0:
        raise InputError(f"line {len(text[: nul + 1].splitlines())} has a NUL character, which is not text.")
    opening = next(OPENING.finditer(text))[0]
    top = text.split("\n", opening.count("\n") + HEAD)[:-1]
    # Comments become blank lines. But if most rows start with a #, it is their label, as in `# 12`.
    text = "\n" * opening.count("\n") + text[len(opening) :]
    blanked, remarks = REMARK.subn("\n", text)
    text = blanked if 2 * remarks < text.count("\n") else text
    cells, mark, sep = (
        (_records(text), ".", ",") if JSON.match(text) else _delimited(text.encode(), top, most_columns)
    )
    return cells, mark, Format(name, not encoding and not name.startswith(("ascii", "utf")), sep)


def _records(text: str) -> pd.DataFrame:
    """JSON records, with brackets, prose or a log's messages between them. Numbers are typed later."""
    records, line, start, end = dict[int, dict](), 1, 0, 0
    try:
        while brace := BRACE.search(text, end):
            line, start = line + text.count("\n", start, brace.start()), brace.start()
            records[max(line, next(reversed(records), 0) + 1)], end = DECODER.raw_decode(text, start)
        if len(records) == 1 and all(isinstance(value, list | dict) for value in records[line].values()):
            records = dict(enumerate(pd.DataFrame(records[line]).to_dict("records"), 1))  # held by column
    except ValueError:
        raise InputError(f"line {line} is not a whole JSON record.") from None
    return pd.json_normalize(list(records.values())).set_axis(list(records)).astype("str").apply(_trimmed)


def _delimited(data: bytes, top: list[str], most_columns: float) -> tuple[pd.DataFrame, str, str]:
    """The cells, their decimal mark and their delimiter. `top` is the first lines with their comments."""
    start = b"\n".join(data.split(b"\n", len(top) + 1)[: len(top) + 1]).decode()
    lines = re.sub(r'"[^"]*"', "quoted", start).split("\n")
    sep = _delimiter([line for line in lines if line.strip()])
    rows = [line.split(None if sep == SPACES else sep) for line in lines]
    _refuse_wide(max(len(row) - row.count("") for row in rows), most_columns)
    places = range(1 + max(map(len, rows)))
    head = _parse(data, sep, names=places, nrows=len(top) + 1, dtype=object).apply(_trimmed)
    line, header = _header(data, sep, head, top)
    # Measurements would be slow and large as text, so pandas converts them. Elsewhere the spelling matters.
    varied = head.iloc[line:].loc[:, head.nunique() > HEAD / 2]
    mark = _usual_mark(varied)
    gaps = {k: MISSING for k in varied if mark and _marks(varied[k]) == mark}
    types = {k: object for k in places if k not in gaps}
    cells = _parse(data, sep, names=places, skiprows=line, dtype=types, na_values=gaps, decimal=mark or ".")
    cells = cells.apply(_trimmed).set_axis(cells.index + line + 1)
    if (overlong := cells.iloc[:, len(header) :].ne("").any(axis=1)).any():
        raise InputError(f"line {overlong.idxmax()} has more cells than the header: quote any delimiter.")
    return cells.iloc[:, : len(header)].set_axis(header, axis=1), mark, sep if sep in DELIMITERS else ","


def _refuse_wide(columns: int, most: float) -> None:
    if columns > most:
        raise InputError(f"there are {columns:,} columns, and at most {most:,} can be read: delete some.")


def _parse(data: bytes, sep: str, **options: Any) -> pd.DataFrame:
    options |= {"skip_blank_lines": False, "skipinitialspace": True, "keep_default_na": False}
    return pd.read_csv(io.BytesIO(data), sep=sep, header=None, low_memory=False, **options)


def _delimiter(lines: list[str]) -> str:
    common = [sign for sign in DELIMITERS if 2 * sum(sign in line for line in lines) >= len(lines)]
    if len(common) > 1:
        import clevercsv  # slow to import

        dialect = clevercsv.Detector().detect("\n".join(lines[:40]), delimiters=common)
        return dialect.delimiter if dialect and dialect.delimiter else common[0]
    # Spaces separate columns if they set numbers apart. A single column gets a delimiter that never occurs.
    first, middle = lines[0].split(), lines[len(lines) // 2].split()
    return common[0] if common else SPACES if first[1:] and middle[1:] and _has_number(middle) else "\x1f"


def _header_line(grid: pd.DataFrame) -> int:
    """The line of the first row that is as wide as the table. A title or a note above it is narrower."""
    filled = grid.to_numpy() != ""
    count, reach = filled.sum(axis=1), (filled * np.arange(grid.shape[1])).max(axis=1, initial=0)
    if not count.any():
        raise InputError("the file is empty.")
    usual_count, usual_reach = np.percentile([count[count > 0], reach[count > 0]], 50, axis=1, method="lower")
    return int(np.argmax((reach >= usual_reach) & (2 * count > usual_count))) + 1


def _header(data: bytes, sep: str, head: pd.DataFrame, top: list[str]) -> tuple[int, list[str]]:
    """The header's line and names. NumPy writes them in a comment, and R leaves out the first."""
    line = _header_line(head)
    header = _parse(data, sep, skiprows=line - 1, nrows=1, dtype=object).iloc[0].tolist()
    comments = [(k, text) for k, text in enumerate(top[:line], 1) if text.startswith("#") and "=" not in text]
    candidates = [(k, text.removeprefix("# ").split(sep if sep in text else None)) for k, text in comments]
    # Without R's quotes, a header that is one comma short may stand above decimal commas.
    if line > 1 and head.iloc[line - 2, 1] and (sep != "," or top[line - 2].startswith('"')):
        names = _parse(data, sep, skiprows=line - 2, nrows=1, dtype=object).iloc[0]
        candidates.append((line - 1, ["", *names]))
    fitting = [(k, names) for k, names in candidates if len(names) == len(header) and not _has_number(names)]
    if fitting and _has_number(header):
        return fitting[-1]
    # Among names, numbers are sizes, and so in order. Otherwise this is a row, under too short a header.
    above = [name for name in head.iloc[line - 2] if name] if line > 1 else []
    sizes = pd.to_numeric(pd.Series(header), errors="coerce").dropna()
    if len(above) > 1 and not (sizes.is_monotonic_increasing or sizes.is_monotonic_decreasing):
        raise InputError(
            f"line {line} has {len(header)} cells, but line {line - 1} names only {len(above)}: "
            "give every column a name."
        )
    return line, header


def _tidied(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells under distinct names, without blank rows, repeats of the header or unused columns."""
    header, blank = [name.strip() for name in cells], ["", np.nan]
    suspects = cells[cells.iloc[:, :1].isin([*blank, *header]).all(axis=1)]
    skipped = suspects.index[suspects.isin(blank).all(axis=1) | suspects.eq(header).all(axis=1)]
    if len(skipped) == len(cells):
        raise InputError("there are no rows under the header.")
    if _marks(name for name in header if name.strip("-–—")):
        raise InputError(f"line {cells.index[0] - 1} holds only numbers, where the columns' names should be.")
    names = [" ".join(name.split()) or f"column {k + 1}" for k, name in enumerate(header)]
    for k, name in enumerate(names):
        if name in names[:k]:  # a second y becomes y.1, as in pandas
            names[k] = next(new for j in range(1, len(names) + 1) if (new := f"{name}.{j}") not in names)
    is_used = [bool(name) or not cells.iloc[:, k].isin(blank).all() for k, name in enumerate(header)]
    return cells.set_axis(names, axis=1).loc[:, is_used].drop(skipped).rename_axis(index="line")


def _refuse_totals(table: pd.DataFrame) -> None:
    """A last row is one of totals if its label and its numbers say so. A method may be called `sum`."""
    label, values = str(table.iloc[-1, 0]), table.select_dtypes("number")
    is_summary = label.casefold().rstrip(":") in ("total", "totals", "grand total", "sum", "average", "mean")
    if is_summary and (table.iloc[:, 0] == label).sum() == 1:
        varied = values.loc[:, (values.iloc[:-1].nunique() > 1) & values.iloc[-1].notna()]
        agrees = np.isclose(varied.iloc[-1], [varied.iloc[:-1].sum(), varied.iloc[:-1].mean()], 0.005, 0)
        if 2 * agrees.any(axis=0).sum() > varied.shape[1]:
            raise InputError(f"line {table.index[-1]} ({label}) sums up the others: delete it.")


def _trimmed(column: pd.Series) -> pd.Series:
    if column.dtype == float:
        return column
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    spellings = [str(cell).strip().lstrip("\ufeff") for cell in distinct.astype(object).fillna("").tolist()]
    return pd.Series(np.array(spellings, dtype=object)[codes], column.index, object, column.name)


def _has_number(cells: Iterable[str]) -> bool:
    return any(_marks([cell.strip()]) for cell in cells)


def _marks(cells: Iterable[str]) -> str:
    """The decimal marks under which every cell is a number: both, one or none."""
    filled = set(cells) - MISSING
    return "".join(mark for mark, form in NUMBER.items() if filled and all(map(form.fullmatch, filled)))


def _usual_mark(cells: pd.DataFrame) -> str:
    """The decimal mark of the columns that leave no doubt, if they agree. 1,024 and 1.024 follow it."""
    marks = {_marks(column.unique()) for _, column in cells.items()} & set(NUMBER)
    return marks.pop() if len(marks) == 1 else ""


def _typed(column: pd.Series, mark: str, versions_as_text: bool) -> pd.Series:
    """Numbers, unless they are names: 007, a serial number that a float would round, or 3.10 beside 3.9."""
    if column.dtype == float:
        return column
    cells = set(column.unique()) - {""}
    marks = _marks(cells) if cells else "."
    is_version = versions_as_text and 2 * len(cells) <= len(column) and _are_versions(cells)
    rounded = (cell.isdecimal() and cell != f"{float(cell):.0f}" for cell in cells)
    if not marks or is_version or any(rounded) or re.search(r"(?m)^[+-]?0\d", "\n".join(cells)):
        return column.astype("str").where(column != "")
    return _converted(column, mark if len(marks) == 2 else marks)


def _are_versions(cells: set[str]) -> bool:
    minors = {cell.partition(".")[2] for cell in cells}
    is_dotted = all(re.fullmatch(r"\d+\.(0|[1-9]\d*)", cell) for cell in cells)
    return is_dotted and any(minor.endswith("0") and len(minor) > min(map(len, minors)) for minor in minors)


def _converted(column: pd.Series, mark: str) -> pd.Series:
    codes, spellings = pd.factorize(column.to_numpy())
    if not mark and (unclear := next((cell for cell in spellings if "," in cell), None)):
        where = f"{unclear!r} (column {column.name!r}, line {column.eq(unclear).idxmax()})"
        raise InputError(f"the comma in {where} could mark decimals or thousands: write it without one.")
    signs = str.maketrans({**dict.fromkeys(".,'’ \xa0\u202f"), mark or ".": ".", "\u2212": "-"})
    plain = ["nan" if cell in MISSING else cell.translate(signs) for cell in spellings]
    whole = all(len(cell) < 19 and cell.lstrip("+-").isdigit() for cell in plain)
    return pd.Series(np.array(plain, dtype=np.int64 if whole else float)[codes], column.index)
