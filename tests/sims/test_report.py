import base64
import io
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import pytest
import yaml
from markdown_it import MarkdownIt
from PIL import Image

import sims
from rcgdm.errors import InputError
from rcgdm.files import allow_moving
from sims.cli import main
from sims.report import mathematics, publish
from sims.report.exports import latex_text, markdown_text
from sims.studies import summary
from sims.studies.records import load_verdicts, run_of

HOSTILE = r'../<script>alert(1)</script>"$\oops{$ 50% a_b *c* | &amp; [d](e) `f` _g_'
# The shift grows exactly as a².
CLAIM = {"statement": "It grows.", "metric": "shift", "variable": "a", "exponent": 2, "mark": "derived"}
STUDY = {"title": "Shift", "settings": {"seeds": 4}, "sweep": {"a": {"start": 64, "stop": 2048}}}
STUDIES = {
    "own": {
        "claims": [
            {"claim": 2, "caveat": "Mind the gap."},
            {"claim": 3, "exponent": 1, "finding": "It is a square."},
            {"claim": 3, "where": {"a": [64, 128]}, "case": "two sizes"},
            dict.fromkeys(["claim", "statement", "case", "caveat"], HOSTILE),
        ],
        "controls": ["broken"],
        "meets": ["a flat support"],
        "strains": ["bounded targets"],
    },
    "broken": {"claims": [{"claim": 2, "exponent": 0}], "control": True, "title": "Flat on purpose"},
}


class Page(HTMLParser):
    """A page's tags, and its words."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(html)
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words += data.split()

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    lab = tmp_path_factory.mktemp("lab")
    (lab / "study").mkdir()
    for name, study in STUDIES.items():
        claims = [CLAIM | claim for claim in study["claims"]]
        (lab / f"study/{name}.yaml").write_text(yaml.dump(STUDY | study | {"claims": claims}))
    assert main(["verify", "own", "--config-dir", str(lab), f"out={lab / 'out'}"]) == 0
    return lab / "out"


@pytest.fixture
def folder(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "out"))


def test_the_report_opens_with_the_theorems_and_tells_all_about_a_claim(original):
    html = (original / "report.html").read_text()
    theorems, table = (Page(found).text for found in re.findall("<table.*?</table>", html, re.S)[:2])
    assert re.search(
        r"Shown: claim 2 for a = 64 to 2048 .* declared finding: claim 3 .* 2 ✓ 3 ✗ .*$",
        theorems,
    )
    assert "<details open>" in html
    assert "2 It grows. shift vs a 2.000 2.000 (closed form) tight derived" in table
    assert (
        table.index("Tests") < table.index("2 It grows") < table.index("Untested") < table.index("3 It grows")
    )
    second, third = (re.search(f'<section id="claim_0{k}".*?</section>', html, re.S)[0] for k in (2, 3))
    assert "<img" in second
    for words in ("derived", "Mind the gap.", "a flat support", "bounded targets", "Flat on purpose"):
        assert words in Page(second).text
    assert load_verdicts(original)[0]["command"] in Page(second).text
    assert "Flat on purpose" not in third and "no control of its own" in third
    assert "the distribution shift" in third and "<math" in third
    assert "It is a square." in third and "add 3 more" in third
    assert "not this rate on this range" in Page(html).text


def test_the_report_needs_no_other_file_and_its_links_land(original):
    page = Page((original / "report.html").read_text())
    images = [base64.b64decode(src.removeprefix("data:image/png;base64,")) for src in page.values("src")]
    assert sorted(images) == sorted(path.read_bytes() for path in (original / "plots").glob("*.png"))
    assert len(images) == 5  # three claims, the controls, and how to read a verdict
    assert all(Image.open(io.BytesIO(png)).width > 400 and len(png) < 50_000 for png in images)
    assert {link.removeprefix("#") for link in page.values("href")} <= set(page.values("id"))


def test_users_text_stays_text(original):
    page = Page((original / "report.html").read_text())
    assert "script" not in {tag for tag, _ in page.tags} and HOSTILE in page.text
    table = Page(MarkdownIt().enable("table").render((original / "verdicts.md").read_text()))
    assert not {tag for tag, _ in table.tags} & {"script", "em", "a", "code"}
    assert f"{HOSTILE} shift vs a ({HOSTILE}) 2.000 2.000 (closed form) tight derived {HOSTILE}" in table.text
    assert "<script" not in mathematics.prose(HOSTILE) + mathematics.formula(HOSTILE)
    assert markdown_text("off_support") == "off_support"
    assert latex_text(r"5% of \x_1 ≤ α²") == r"5\% of \textbackslash{}x\_1 $\le$ $\alpha$$^2$"
    rows = [row for row in (original / "verdicts.tex").read_text().splitlines() if "shift vs a" in row]
    assert len(rows) == 5 and all(len(re.findall(r"(?<!\\)&", row)) == 5 for row in rows)


def test_every_claim_has_a_file_name_of_its_own():
    names = ["1", "01", "d", "D", "a b", "a_b", "../a", "é", "", "x" * 300, "x" * 301]
    stems = {summary.stem(name) for name in names}
    assert len(stems) == len(names) and all(re.fullmatch(r"[a-z0-9_-]{1,60}", stem) for stem in stems)


def test_only_what_changed_is_redrawn(folder, monkeypatch):
    drawn, verdicts = [], load_verdicts(folder)

    def draw(name, records, stamp):
        drawn.append(name)
        return stamp.encode()

    def redrawn(verdicts):
        drawn.clear()
        publish.publish(folder, verdicts, replacing=list(map(run_of, verdicts)))
        return drawn

    monkeypatch.setattr(publish, "_draw", draw)
    report = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    assert redrawn(verdicts) == [] and (folder / "report.html").read_bytes() == report
    verdicts[0]["slope"] = 1.5
    assert redrawn(verdicts) == ["claim_02"]
    (folder / "plots/claim_02.png").unlink()
    os.truncate(folder / "plots/controls.png", 0)
    assert redrawn(verdicts) == ["claim_02", "controls"]
    monkeypatch.setattr(publish, "_drawing_code", lambda: b"edited")
    assert len(redrawn(verdicts)) == 5


def test_without_verdicts_the_report_says_so_and_only_our_plots_go(folder):
    (folder / "plots/mine.png").write_bytes(b"mine")
    publish.publish(folder, [], replacing=list(map(run_of, load_verdicts(folder))))
    assert "no verdicts yet" in (folder / "report.html").read_text()
    assert [path.name for path in (folder / "plots").glob("*.png")] == ["mine.png"]


@pytest.mark.parametrize(
    "name",
    [
        "report.html",
        "verdicts.json",
        "verdicts.md",
        "verdicts.tex",
        "plots/claim_03.png",
        "plots",
        "studies/shift_target.json",
    ],
)
def test_a_users_own_file_is_refused_before_any_work(shell, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("My notes, from `rcgdm plot runs.csv` and `rcgdm figures`.")
    before = shell.files()
    assert name in shell("verify shift_target out=out", status=2).stderr
    assert shell.files() == before


def test_a_file_of_ours_that_was_edited_is_kept(folder):
    verdicts, table = load_verdicts(folder), (folder / "verdicts.tex").read_text()
    (folder / "verdicts.tex").write_text(table.replace("shift", "Shift"))
    with pytest.raises(InputError, match="has changed since"):
        publish.publish(folder, verdicts[:1], replacing=[run_of(verdicts[0])])
    (folder / "verdicts.tex").write_text(table)
    publish.refuse_overwriting(folder, [], replacing=[])


def test_python_leaves_matplotlib_as_it_was(shell):
    with matplotlib.rc_context({"font.size": 31, "axes.grid": False}):
        before = matplotlib.rcParams.copy()
        sims.verify("support_time", out="out")
        assert matplotlib.rcParams.copy() == before
    assert Path("out/plots/claim_06.png").exists()


def test_the_first_releases_verdicts_open_and_are_drawn(tmp_path):
    shutil.copy(Path(__file__).with_name("verdicts_format_1.json"), tmp_path / "verdicts.json")
    stored = {v["study"]: v for v in json.loads((tmp_path / "verdicts.json").read_bytes())}
    opened = {v["study"]: v for v in load_verdicts(tmp_path)}
    assert all(opened[study].items() >= verdict.items() for study, verdict in stored.items())
    assert {study: (v["pack"], v["kind"], v["overrides"]) for study, v in opened.items()} == {
        "holder_features": ("rcgdm", "untested", ["d=1", "alpha=2", "n2=64,128,256,512,1024"]),
        "control_width": ("rcgdm", "test", []),
        "mine": ("user", "untested", []),
    }
    allow_moving(tmp_path / "verdicts.json")  # as a sweep does in an older store
    publish.publish(tmp_path, [], replacing=[])
    assert "with d=1" in (tmp_path / "report.html").read_text()
    assert load_verdicts(tmp_path) == list(opened.values())


@pytest.mark.parametrize(
    ("formula", "typeset"),
    [
        ("n^(-2/(3*(d+6)))", "n−2/(3·(d+6))"),
        ("a - (b - c)", "a−(b−c)"),
        ("(a + b) * -c", "(a+b)·(−c)"),
        ("abs(subopt - e0)", "|subopt−e0|"),
        ("max(alpha, 1)", "max(α,1)"),
        ("`my error`", "`my error`"),
    ],
)
def test_a_typeset_formula_keeps_the_brackets_that_matter(formula, typeset):
    assert re.sub("<[^>]*>", "", mathematics.formula(formula)) == typeset


@pytest.mark.parametrize("content", ["[{", "7", '{"a": 1}', '[{"claim": 1}]'])
def test_damaged_verdicts_count_as_none(tmp_path, content):
    (tmp_path / "verdicts.json").write_text(content)
    assert load_verdicts(tmp_path) == []


def test_two_runs_into_one_folder_share_the_report(shell):
    for process in [shell.start(f"verify {claim} seeds=4 out=out") for claim in ("shift_target", "labels")]:
        shell.finish(process)
    assert {"claim_01", "claim_03", "controls"} <= set(Page(Path("out/report.html").read_text()).values("id"))


PROBE = """<iframe src="report.html" width="%d" onload="
const page = this.contentDocument, root = page.documentElement;
document.body.textContent = JSON.stringify({
    images: [...page.images].map(image => image.naturalWidth > 0),
    overflow: root.scrollWidth - root.clientWidth,
    verdicts: [...page.querySelectorAll('#verdicts .verdict')].map(cell => cell.innerText),
})"></iframe>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize("width", [400, 1280])
def test_the_report_alone_renders_in_chromium(original, tmp_path, width):
    shutil.copy(original / "report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE % width)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'user'}", tmp_path / "probe.html"]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    assert json.loads(Page(dom).text) == {
        "images": [True] * 5,
        "overflow": 0,
        "verdicts": ["tight", "violated", "inconclusive", "tight", "violated"],
    }
