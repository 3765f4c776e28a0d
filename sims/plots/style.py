"""One look for every figure: colour-blind safe, readable at column width, and the same bytes each time."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler

from rcgdm.errors import InputError
from rcgdm.files import write_atomically

COLUMN, PAGE = 3.4, 7.0  # widths in inches
# Okabe and Ito's palette. Markers differ too, for print in grey.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GUIDE = "#555555"  # predictions and reference lines
# What each format would otherwise stamp with the time or a version.
UNSTAMPED: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
}
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.labelsize": 8.5,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "figure.dpi": 200,
    "text.hinting": "none",  # or text has another width in each format, and the layout fits only one
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "rcgdm",  # SVG ids are random without it
}
SYMBOLS = {
    "n": "n",
    "n1": "n_1",
    "n2": "n_2",
    "d": "d",
    "D": "D",
    "a": "a",
    "t0": "t_0",
    "T": "T",
    "alpha": r"\alpha",
    "sigma": r"\sigma",
    "nu": r"\nu",
    "lam": r"\lambda",
    "coverage": r"\kappa",
    "penalty": "c",
    "chi2": r"\chi^2",
    "angle": r"\angle(V, A)",
    "off_support": r"\mathbb{E}\,\Vert x_\perp \Vert",
    "subopt": r"\mathrm{SubOpt}",
    "shift": r"\mathrm{shift}",
    **{f"e{k}": rf"\mathcal{{E}}_{k}" for k in range(4)},
    **{f"E{k}": f"E_{k}" for k in (1, 2)},
    **{f"e2_{part}": rf"\mathcal{{E}}_2^{{\mathrm{{{part}}}}}" for part in ("stop", "solver", "learn")},
}
MEANINGS = {
    "n1": "unlabelled points",
    "n2": "labels",
    "d": "latent dimension",
    "D": "ambient dimension",
    "a": "target",
    "t0": "stopping time",
    "alpha": "smoothness",
    "coverage": "coverage",
    "angle": "subspace angle",
    "off_support": "off-support distance",
    "e0": "selection bias",
    "e1": "reward error",
    "e2": "on-support error",
    "e3": "off-support error",
}


def use() -> None:
    """Switch matplotlib to the style, whatever the user's own matplotlibrc says."""
    mpl.rcdefaults()
    mpl.rcParams.update(STYLE)


def figure(width: float = COLUMN, height: float = 2.6, laid_out: bool = True) -> Figure:
    """An empty figure in the style. It needs no display, and no closing. Seaborn draws on its axes."""
    use()
    return Figure(figsize=(width, height), layout="constrained" if laid_out else None)


def literal(text: object) -> str:
    """Text that is drawn as written, and never parsed as mathematics."""
    return str(text).replace("$", r"\$")


def symbol(name: str) -> str:
    """One of our columns, or a formula in them, in the paper's symbols. Other text stays as written."""
    tokens = re.findall(r"(?:abs|sqrt)\([^()]*\)|[A-Za-z_]\w*|\d+(?:\.\d+)?|\S", name)
    parts = []
    for token in tokens:
        if call := re.fullmatch(r"(abs|sqrt)\((.*)\)", token):
            inner = symbol(call[2])
            if not inner.startswith("$"):
                return literal(name)
            parts.append(f"|{inner[1:-1]}|" if call[1] == "abs" else rf"\sqrt{{{inner[1:-1]}}}")
        elif token in SYMBOLS or re.fullmatch(r"[0-9.]+|[-+/()]", token):
            parts.append(SYMBOLS.get(token, token))
        else:
            return literal(name)
    return f"${' '.join(parts)}$" if parts else ""


def label(name: str) -> str:
    """An axis label: the symbol, after its meaning where it has a short one."""
    return f"{MEANINGS[name]} {symbol(name)}" if name in MEANINGS else symbol(name)


def power_of_ten(value: float, position: float = 0) -> str:
    """A tick of a logarithmic axis. It is plain text, which draws much faster than mathematics."""
    mantissa, _, exponent = f"{value:.3e}".partition("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return power if float(mantissa) == 1 else f"{float(mantissa):g}·{power}"


def format_of(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in UNSTAMPED:
        raise InputError(f"A plot's name must end in .pdf, .png or .svg, unlike {path}.")
    return kind


def render(figure: Figure, kind: str, dpi: float | None = None) -> bytes:
    """The figure as the content of a pdf, png or svg file."""
    content = io.BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a box in a user's label says as much
        if isinstance(engine := figure.get_layout_engine(), ConstrainedLayoutEngine):
            # Each layout pass moves the axes a little, so make one and keep it for every format.
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(content, format=kind, dpi=dpi, metadata=UNSTAMPED[kind])
    return content.getvalue()


def save(figure: Figure, path: str | Path) -> None:
    write_atomically(Path(path), render(figure, format_of(Path(path))))
