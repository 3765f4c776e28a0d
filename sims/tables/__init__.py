"""From a file to curves: `read_table` reads it, and `infer` makes every guess about its layout."""

from rcgdm.names import find_column, matching_columns
from sims.tables.read import Format, numbers, read_table

__all__ = ["Format", "find_column", "matching_columns", "numbers", "read_table"]
