"""The words of a user's figure: axis labels and the shortest names that tell its curves apart."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sims import schema
from sims.plots import style
from sims.tables.settings import METHOD_NAMES

NO_NAME = re.compile(r"[\d.+-]+|true|false|yes|no|on|off|none", re.IGNORECASE)  # these say nothing alone
UNBROKEN = r"\\\$|\$(?:\\\$|[^$])*\$| = |\S"  # a dollar sign, mathematics, an equals sign or a letter


@dataclass(frozen=True)
class Wording:
    """`symbols` says that the columns are the paper's, and `labels` renames columns and values."""

    symbols: bool = True
    labels: Mapping[str, str] = field(default_factory=dict)

    def axis(self, name: str) -> str:
        return self.labels.get(name) or (style.label(name) if self.symbols else style.literal(name))

    def column(self, name: str) -> str:
        return self.labels.get(name) or (style.symbol(name) if self.symbols else style.literal(name))

    def value(self, value: Any) -> str:
        if str(value) in self.labels:
            return self.labels[str(value)]
        if isinstance(value, bool) or not isinstance(value, int | float):
            return style.literal(value)
        if value and not 1e-3 <= abs(value) < 1e6 and float(f"{value:.2g}") == value:
            return style.power_of_ten(value)
        return (str(value) if isinstance(value, int) else f"{value:.4g}").replace("-", "−")

    def setting(self, column: str, value: Any, alone: bool = False) -> str:
        """As in d = 4. A method's name needs no column before it, if that is the only column shown."""
        if self.symbols and isinstance(value, str) and re.search(r"[*/^]", value):  # a schedule
            return f"{self.column(column)} = {style.symbol(value)}"
        is_name = isinstance(value, str) and not NO_NAME.fullmatch(value)
        if str(value) in self.labels or (alone and is_name and column != "source"):
            return self.value(value)
        return f"{self.column(column)} = {self.value(value)}"

    def settings(self, group: Mapping[str, Any], columns: Sequence[str]) -> str:
        parts = []
        for column in columns:
            if column not in group:
                parts.append(f"{self.column(column)} varies")
            elif group[column] is not None:
                parts.append(self.setting(column, group[column], alone=column == columns[0]))
        return ", ".join(parts) or ", ".join(f"no {self.column(column)}" for column in columns)


def is_method(column: str) -> bool:
    return column in schema.PARTS or bool(METHOD_NAMES.fullmatch(column))


def telling_columns(groups: Sequence[Mapping[str, Any]], first: Sequence[str] = ()) -> list[str]:
    """The columns that are needed to tell the groups apart. A method's own options then go unsaid."""
    chosen: list[str] = []
    values = {column: value for group in groups for column, value in group.items()}
    # Where a name and a number say the same, the name says it better.
    rest = sorted(values, key=lambda column: (not is_method(column), not isinstance(values[column], str)))
    for column in dict.fromkeys([*first, *rest]):
        if len(distinct_keys(groups, [*chosen, column])) > len(distinct_keys(groups, chosen)):
            chosen.append(column)
    return chosen


def key(group: Mapping[str, Any], columns: Sequence[str]) -> tuple[Any, ...]:
    return tuple(group.get(column, ...) for column in columns)


def distinct_keys(groups: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> list[tuple[Any, ...]]:
    """The values that the groups have in these columns, with numbers in order and names as they come."""
    keys = dict.fromkeys(key(group, columns) for group in groups)
    return sorted(
        keys, key=lambda values: [(0, v) if isinstance(v, int | float) else (1, str(v)) for v in values]
    )


def width(text: str) -> int:
    """About how many letters are drawn, once mathematics has become symbols."""
    return len(re.sub(r"\\[a-zA-Z]+|[${}_^]", "", text)) if "$" in text else len(text)


def wrap(text: str, letters: int) -> str:
    """Break lines between words, or within a word that is too long, but never within mathematics."""
    lines = []
    for paragraph in text.split("\n"):
        lines.append("")
        for word in re.findall(f"(?:{UNBROKEN})+", paragraph):
            if lines[-1] and width(f"{lines[-1]} {word}") <= letters:
                lines[-1] += " "
            elif lines[-1]:
                lines.append("")
            for piece in re.findall(UNBROKEN, word):
                if lines[-1] and width(lines[-1]) >= letters:
                    lines.append("")
                lines[-1] += piece
    return "\n".join(lines)
