"""One look for every figure: colour-blind safe, readable at column width, and the same bytes each time."""

import contextlib
import io
import itertools
import re
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from rcgdm.errors import InputError
from rcgdm.files import write_atomically

COLUMN, PAGE = 3.4, 7.0  # widths in inches
# Okabe and Ito's palette, with brown and grey for its yellow. Markers differ too, for print in grey.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">")
SMOOTHNESS = (*[None] * 4, 0.5, 1, 2, 1.5, 3)  # it leaves the first colours to d
FIXED_PLACES: dict[str, tuple[Any, ...]] = {
    "d": (1, 2, 3, 4, 8, 16, 32, 64, 6),
    "score": ("subspace", "gaussian", "kernel", "dense", "unet", "matched", "oracle", "frozen"),
    "reward": ("features", "deep", "ridge", "bradley_terry"),
    "sampler": ("euler", "exponential", "ddim", "heun", "dpmpp", "frozen_score", "exact"),
    **dict.fromkeys(("reward.smoothness", "alpha", "latent.smoothness"), SMOOTHNESS),
}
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
SOLVER_ERRORS = list(itertools.product(("kl", "tv"), ("steps", "start")))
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
    "tv": r"\mathrm{TV}",
    **{f"tv_{part}": rf"\mathrm{{TV}}^{{\mathrm{{{part}}}}}" for part in ("stop", "solver", "learn")},
    "kl": r"\mathrm{KL}",
    **{f"{name}_{part}": rf"\mathrm{{{name.upper()}}}^{{\mathrm{{{part}}}}}" for name, part in SOLVER_ERRORS},
    "score_risk": r"\mathrm{risk}",
    "sampler.steps": "N",
    "latent.smallest": r"\lambda_{\min}",
    "latent.smoothness": "s",
    "reward.smoothness": r"\alpha_{\mathrm{told}}",
    "score.size": r"\delta",
    "score.frequency": r"\omega",
    "w2": "W_2",
    "score_error": r"\varepsilon^2",
    **{f"e{k}": rf"\mathcal{{E}}_{k}" for k in range(4)},
    **{f"E{k}": f"E_{k}" for k in (1, 2)},
    **{f"e2_{part}": rf"\mathcal{{E}}_2^{{\mathrm{{{part}}}}}" for part in ("stop", "solver", "learn")},
}
FUNCTIONS = {"abs": "|%s|", "sqrt": r"\sqrt{%s}", "exp": "e^{%s}"}
TOKEN = r"(?:abs|sqrt|exp)\([^()]*\)|\^\([^()]*\)|\^-?[\w.]+|[A-Za-z_][\w.]*|\d+(?:\.\d+)?|\S"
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
    "tv": "total variation",
    "tv_stop": "stopping error",
    "tv_solver": "solver error",
    "tv_learn": "learning error",
    "kl": "divergence",
    "w2": "Wasserstein distance",
    "score_error": "score error",
    **{f"{name}_{part}": f"error of the {part}" for name, part in SOLVER_ERRORS},
    "score_risk": "score",
    "sampler.steps": "steps",
    "latent.smallest": "smallest variance",
    "latent.smoothness": "smoothness",
    "score.size": "size of the score's error",
    "score.frequency": "frequency of the score's error",
    "sigma": "label noise",
    "nu": "pseudo-label noise",
}


@contextlib.contextmanager
def context() -> Iterator[None]:
    """Draw in the style, whatever the user's matplotlibrc says, and give their settings back afterwards.

    Text and lines take their look when they are made, so all drawing belongs inside. It is a decorator too.
    """
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)
        yield


class StyledFigure(Figure):
    """Keeps the style when its owner shows or saves it, which is when ticks are made and fonts embedded."""

    def draw(self, renderer: RendererBase) -> None:
        with mpl.rc_context(STYLE):
            super().draw(renderer)

    def savefig(self, *args: Any, **options: Any) -> None:
        with mpl.rc_context(STYLE):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows the figure through this, even if pyplot was never imported."""
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=150)
        return content.getvalue()


def figure(width: float = COLUMN, height: float = 2.6, laid_out: bool = True) -> Figure:
    """An empty figure, to be made and filled inside `context()`. It needs no display, and no closing."""
    return StyledFigure(figsize=(width, height), layout="constrained" if laid_out else None)


def color(column: str, value: Any) -> str:
    """The colour that a latent dimension or a method has in every figure."""
    return COLORS[place(column, value) % len(COLORS)]


def marker(column: str, value: Any) -> str:
    return MARKERS[place(column, value) % len(MARKERS)]


def place(column: str, value: Any) -> int:
    """A value's place in the palette. One that has no fixed place still gets the same one each time."""
    if value in FIXED_PLACES.get(column, ()):
        return FIXED_PLACES[column].index(value)
    return zlib.crc32(str(value).encode())


def literal(text: object) -> str:
    """Text that is drawn as written, and never parsed as mathematics."""
    return str(text).replace("$", r"\$")


def symbol(name: str) -> str:
    """One of our columns, or a formula in them, in the paper's symbols. Other text stays as written."""
    parts: list[str] = []
    for token in re.findall(TOKEN, name):
        if call := re.fullmatch(r"(abs|sqrt|exp|\^)\((.+)\)", token) or re.fullmatch(r"(\^)(.+)", token):
            inner = symbol(call[2])
            if not inner.startswith("$") or (call[1] == "^" and not parts):
                return literal(name)
            if call[1] == "^":
                parts[-1] = f"{{{parts[-1]}}}^{{{inner[1:-1]}}}"
            else:
                parts.append(FUNCTIONS[call[1]] % inner[1:-1])
        elif token == "*" and "**" not in name:
            parts.append(r"\,")
        elif token in SYMBOLS or re.fullmatch(r"[0-9.]+|[-+/()]", token):
            parts.append(SYMBOLS.get(token, token))
        else:
            return literal(name)
    return f"${' '.join(parts)}$" if parts else ""


def typeset(text: str) -> str:
    """A phrase, with n1^(−1/2) in it set with a subscript and a superscript."""
    lowered = re.sub(
        r"\b(n(?=[12])|t(?=0))(\d)\b", lambda found: found[1] + "₀₁₂"[int(found[2])], literal(text)
    )
    return re.sub(r"\^\(([\d/.−]+)\)", r"$^{\1}$", lowered)


def label(name: str) -> str:
    """An axis label: the symbol, after its meaning where it has a short one."""
    return f"{MEANINGS[name]} {symbol(name)}" if name in MEANINGS else symbol(name)


def number(value: float) -> str:
    """Three decimals, with a true minus sign."""
    return f"{value:z.3f}".replace("-", "−")


def power_of_ten(value: float, position: float = 0) -> str:
    """A tick of a logarithmic axis. It is plain text, which draws much faster than mathematics."""
    if value <= 0:
        return f"−{power_of_ten(-value)}" if value else "0"
    mantissa, _, exponent = f"{value:.3e}".partition("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return power if float(mantissa) == 1 else f"{float(mantissa):g}·{power}"


def missing_letters(figure: Figure) -> str:
    """Some of the letters in the figure's text that the font cannot draw."""
    known = get_font(findfont("DejaVu Sans")).get_charmap()
    letters = dict.fromkeys("".join(text.get_text() for text in figure.findobj(Text)))
    return "".join(letter for letter in letters if ord(letter) not in known and letter.isprintable())[:8]


def format_of(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in UNSTAMPED:
        raise InputError(f"A plot's name must end in .pdf, .png or .svg, unlike {path}.")
    return kind


def render(figure: Figure, kind: str, dpi: float | None = None) -> bytes:
    """The figure as the content of a pdf, png or svg file."""
    content = io.BytesIO()
    with context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a box in a user's label says as much
        if isinstance(engine := figure.get_layout_engine(), ConstrainedLayoutEngine):
            # Each layout pass moves the axes a little, so make one and keep it for every format.
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(content, format=kind, dpi=dpi, metadata=UNSTAMPED[kind])
    return content.getvalue()


def save(figure: Figure, path: str | Path) -> None:
    write_atomically(Path(path), render(figure, format_of(Path(path))))
