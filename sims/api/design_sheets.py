"""Writing designs so that a spreadsheet shows the user's text as text, and never runs it."""

import codecs
import csv
import io
from pathlib import Path

import pandas as pd

from rcgdm.design.columns import FORMULA_STARTS
from rcgdm.errors import InputError

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in (*DELIMITERS, ".xlsx"):
        raise InputError(f"The designs' file must end in .csv, .tsv, .txt or .xlsx, unlike {path}.")
    return suffix


def render(table: pd.DataFrame, path: Path, encoding: str | None = None) -> bytes:
    """A text file is UTF-8, unless the table that it will be appended to has a legacy `encoding`."""
    cells = table.astype(object).where(table.notna(), None)
    rows = [table.columns.tolist(), *cells.to_numpy().tolist()]
    if (suffix := format_of(path)) == ".xlsx":
        return _workbook(rows)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=DELIMITERS[suffix], quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([map(_defused, row) for row in rows])
    if encoding and not codecs.lookup(encoding).name.startswith(("utf", "ascii")):
        try:
            return text.getvalue().encode(encoding)
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise InputError(f"{letter!r} cannot be written in {encoding}: write an .xlsx file.") from None
    # Without a byte-order mark, Excel takes any other text for a legacy encoding.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def _defused(cell: object) -> object:
    """Quotes do not stop a spreadsheet from running a formula. An apostrophe does. A lone sign is safe."""
    return f"'{cell}" if isinstance(cell, str) and len(cell) > 1 and cell.startswith(FORMULA_STARTS) else cell


def _workbook(rows: list[list]) -> bytes:
    import openpyxl
    from openpyxl.utils.exceptions import IllegalCharacterError

    book, content = openpyxl.Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    try:
        for row in rows:
            sheet.append(row)
    except IllegalCharacterError:
        raise InputError("The table has a control character, which xlsx cannot hold: write a .csv.") from None
    for row in sheet.iter_rows():
        for cell in row:
            if isinstance(cell.value, str):
                cell.data_type, cell.quotePrefix = "s", True
    book.save(content)
    return content.getvalue()
