"""The verdict table as Markdown and as LaTeX."""

import re
import unicodedata
from collections.abc import Sequence

from sims.analysis.verdict import Record
from sims.studies import outcome, summary, wording
from sims.studies.summary import HEADINGS, Line

MATHEMATICS = {
    **{"−": "-", "′": "'", "<": "<", ">": ">", "|": "|", "‖": r"\|", "²": "^2", "³": "^3"},
    **{"≤": r"\le", "≥": r"\ge", "≲": r"\lesssim", "≳": r"\gtrsim", "≪": r"\ll", "≫": r"\gg"},
    **{"≈": r"\approx", "≠": r"\ne", "∝": r"\propto", "∈": r"\in", "→": r"\to", "∞": r"\infty"},
    **{"√": r"\surd", "·": r"\cdot", "×": r"\times", "±": r"\pm", "⊥": r"\perp", "∥": r"\parallel"},
    **{"Γ": r"\Gamma", "Δ": r"\Delta", "Σ": r"\Sigma", "Ω": r"\Omega", "λ": r"\lambda"},
    **{letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"},
}
LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # or the \\ before them would take them as its options
    **{sign: f"${code}$" for sign, code in MATHEMATICS.items()},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    "\N{COMBINING CIRCUMFLEX ACCENT}": r"\textasciicircum{}",
}
LATEX_NEEDS = r"% Needs \usepackage{amssymb,array,booktabs,longtable} and \usepackage[T1]{fontenc}."
VIOLATED = f"Violated: {wording.VERDICTS['violated']}."


def exports(verdicts: Sequence[Record]) -> dict[str, str]:
    """Each file's content, by its name."""
    return {"verdicts.md": markdown(verdicts), "verdicts.tex": latex(verdicts)}


def markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis, and is easier to read as it is.
    return re.sub(r"[\\`*<>\[\]|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    return "".join(LATEX.get(sign, sign) for sign in " ".join(text.split()) if sign.isprintable())


def markdown_outcome(section: summary.Section) -> str:
    lines = [f"- **{markdown_text(k)}.** {markdown_text(line)}" for k, line in outcome.lines(section).items()]
    return "\n".join([*lines, "", outcome.controls(section)]).strip()


def markdown(verdicts: Sequence[Record]) -> str:
    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    text = []
    for section in summary.sections(verdicts):
        text += [f"## {markdown_text(section.title)}", "", markdown_outcome(section), ""]
        for name, parts in section.tables.items():
            text += [
                f"**{summary.TABLES[name]}**",
                "",
                row([*HEADINGS, "Caveat"]),
                "|---|---|--:|---|---|---|---|",
            ]
            text += [row([*line.cells, _note(line, part)]) for part in parts for line in part]
            text.append("")
        text += [markdown_text(section.key), ""]
    return "\n".join([*text, VIOLATED, ""])


def latex(verdicts: Sequence[Record]) -> str:
    def row(cells: Sequence[str]) -> str:
        return " & ".join(map(latex_text, cells)) + r" \\"

    def across(text: str, font: str) -> str:
        return rf" & \multicolumn{{5}}{{p{{0.85\linewidth}}@{{}}}}{{{font} {latex_text(text)}}} \\"

    def wrapped(share: float) -> str:
        return rf">{{\raggedright\arraybackslash}}p{{{share}\linewidth}}"

    text = [
        LATEX_NEEDS,
        r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{@{{}}{''.join(map(wrapped, (0.06, 0.28, 0.1, 0.24, 0.11, 0.12)))}@{{}}}}",
        r"\toprule",
        row(HEADINGS),
        r"\midrule\endhead",
    ]
    for section in summary.sections(verdicts):
        text.append(across(section.title, r"\bfseries") + "*")
        for name, parts in section.tables.items():
            text.append(across(summary.TABLES[name], r"\bfseries") + "*")
            for part in parts:
                for line in part:
                    note = _note(line, part)
                    text += [row(line.cells) + "*", across(note, r"\itshape")] if note else [row(line.cells)]
                text.append(r"\addlinespace[2pt]")
        text += [across(section.key, ""), r"\midrule"]
    return "\n".join([*text, across(VIOLATED, ""), r"\bottomrule", r"\end{longtable}", r"\endgroup", ""])


def _note(line: Line, part: Sequence[Line]) -> str:
    """The part's caveat goes with its last line."""
    caveat = line.first["caveat"] if line is part[-1] else ""
    return " ".join(filter(None, [line.remark, *line.details, caveat]))
