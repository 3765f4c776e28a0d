import csv
import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart

from rcgdm.errors import InputError
from sims.tables import find_column, numbers, read_table

HEADER = ["n", "T (°C)", "region", "code"]
ROWS = [[1024, 0.5, "NA", "007"], [2048, None, "Gögé", "12"], [16, -1234.25, "EU, west", "3"]]
CLEAN = 'n,T (°C),region,code\n1024,0.5,NA,007\n2048,,Gögé,12\n16,-1234.25,"EU, west",3\n'
GERMAN = "n;T (°C);region;code\n1.024;0,5;NA;007\n2.048;n/a;Gögé;12\n16;-1.234,25;EU, west;3\n"
RECORDS = "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def assert_is_the_sample(table):
    assert list(table) == HEADER
    assert table.astype(object).where(table.notna(), None).to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN,
        GERMAN.replace(";", "\t"),
        "sep=;\n" + GERMAN,
        "Trial 7\nDate,2024-01-01\n\n" + CLEAN,
        "Trial 7;;;\n;;;\n" + GERMAN + ";;;\n\n",
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        '# lr=0.1, batch=32, epochs=10, note="a\n' + CLEAN + "# done, at, last, and, well\n",
        "#a,b,c,d\n" * 300 + CLEAN,
        "# " + CLEAN,
        "Trial 7\n\n# " + CLEAN,
        CLEAN.replace("T (°C)", '"T\n(°C)"'),
        CLEAN.replace("\n2048", ",,,\n2048"),
        'n "T (°C)" region code\n 1024  0.5 NA 007\n 2048   NA Gögé 12\n16\t-1234.25 "EU, west" 3\n',
        RECORDS,
        json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
        f"```jsonl\n{RECORDS}\n```\n",
        f'Here are the "results":\n\n~~~json\n{RECORDS}\n~~~\n\nThat is all.\n',
        "[INFO] started\n" + RECORDS.replace("\n", "\n[INFO] saved\n"),
        json.dumps(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True)), indent=1),
        pd.DataFrame(ROWS, columns=HEADER).to_json(),
        f"// exported today\n{RECORDS},\n\n",
        f"```csv\n{CLEAN}```",
        "| n | T (°C) | region | code |\n|--:|---|:-:|---|\n| 1024 | 0.5 | NA | 007 |\n"
        "| 2048 | | Gögé | 12 |\n| 16 | -1234.25 | EU, west | 3 |\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n16", "\nn,T (°C),region,code\n16"),
        CLEAN.replace("1024", '"1,024"').replace("region,", " region , "),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
    ],
)
def test_tables_as_people_save_them(read, content):
    assert_is_the_sample(read(content))


def test_gzip_and_xlsx(read, tmp_path):
    assert_is_the_sample(read(gzip.compress(CLEAN.encode()), "table.csv.gz"))
    book = openpyxl.Workbook()
    for row in (["A title"], [], HEADER, *ROWS):
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    assert_is_the_sample(table)
    assert table.index.tolist() == [4, 5, 6]
    book.copy_worksheet(book.active)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="--sheet: the sheets are Sheet, Sheet Copy"):
        read_table(tmp_path / "book.xlsx")


@pytest.mark.parametrize("word", ["Teë Gögé-Neçvüvü", "α", "Łódź", "宫隔扩搬", "ÅÄÖ"])
def test_utf8_is_not_taken_for_another_encoding(read, word):
    assert set(read("name,y\n" + f"{word},0.5\n" * 40)["name"]) == {word}


def test_repeated_names_are_numbered(read):
    table = read("y,y,y.1,y\n1,2,3,4\ny,y,y.1,y\n")
    assert table.to_dict("list") == {"y": [1], "y.2": [2], "y.1": [3], "y.3": [4]}


@pytest.mark.parametrize(("row", "expected"), [([1.024, 2], [1.024, 2]), (["1.024", "0,5"], [1024, 0.5])])
def test_the_decimal_mark_in_a_workbook(tmp_path, row, expected):
    pd.DataFrame([row], columns=["a", "b"]).to_excel(tmp_path / "t.xlsx", index=False)
    assert read_table(tmp_path / "t.xlsx").iloc[0].tolist() == expected


def test_text_that_looks_like_a_number_or_a_gap_stays_text(read):
    table = read("a,b,c,d\nNA,TRUE,12345678901234567890123,1_0\nNA,FALSE,1,2\n")
    assert table.to_numpy().tolist() == [
        ["NA", "TRUE", "12345678901234567890123", "1_0"],
        ["NA", "FALSE", "1", "2"],
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("n,y\n", "no rows"),
        ("1,0.5\n2,0.25\n", "line 1 holds only numbers"),
        ("n;y\n1;1,250\n2;2,500\n", "'1,250' .* line 2.* decimals or thousands"),
        ("n,y\n1,2\n2,3\n3,0,5\n4,5\n", "line 4 has more cells"),
        ("name,y\na,1\nb,2\nTotal,3\n", "line 4 .* sums up"),
        ("n,y\n1,0.2\n2,0.4\nMean,0.3\n", "line 4 .* sums up"),
        ("n,y\n1,0,5\n2,0,25\n", "line 2 .*"),
        ('{"n": 1}\n{"n": 2, "y\n', "line 2 is not a whole JSON"),
        ('Runs:\n```\n{"n": 1}\n2, "y": 3}\n```\n', "line 4 is not a whole JSON"),
        ("name,y\n" + "a,1\n" * 99 + "a\0b,1\n", "line 101 has a NUL"),
        ('n,y\n1,2\n2,"3\n4,5\n', "cannot be read"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_refusal_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("name", ["table.xlsx", "table.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(InputError, match=name):
        read(CLEAN, name)


def test_finding_columns_and_their_numbers(read):
    table = read("Title\n\nd,D,Mean Error,ab,AB\n1,2,0.5,007,1\n\n1,2,about 3,8,1\n")
    assert [find_column(table, name) for name in ("d", "D", " mean  error")] == ["d", "D", "Mean Error"]
    assert numbers(table, "ab").tolist() == [7, 8]
    for name, cause in (
        ("Ab", "exactly"),
        ("Mean Eror", "did you mean"),
        ("mean error", "line 6 has 'about 3'"),
    ):
        with pytest.raises(InputError, match=cause):
            numbers(table, name)


@pytest.mark.parametrize("seed", range(8))
def test_long_files_give_back_what_was_written(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    delimiter, mark = [(",", "."), (";", ","), ("\t", "."), (",", ",")][seed % 4]
    written = pd.DataFrame(
        {
            "real": np.where(
                rng.random(200) < 0.1, np.nan, rng.normal(size=200) * 10.0 ** rng.integers(-30, 15, 200)
            ),
            "whole": rng.integers(1, 10**15, 200),
            "word": rng.choice(["NA", "é", 'say "a;b,c"'], 200),
            # What makes these two text comes only after the part of the file that is inspected.
            "code": ["12"] * 199 + ["007"],
            "dirty": ["1"] * 199 + ["n.d."],
        }
    )
    quoting = csv.QUOTE_ALL if seed > 3 else csv.QUOTE_MINIMAL
    lines = written.to_csv(sep=delimiter, decimal=mark, index=False, quoting=quoting).splitlines()
    lines = [lines[0], *(line + delimiter * (seed == 2) for line in lines[1:])]
    lines.insert(150, lines[0] if seed == 5 else "")
    (tmp_path / "t.csv").write_text("\ufeffTitle\n\n" + "\n".join(lines), encoding="utf-8")
    short = read_table(tmp_path / "t.csv")
    monkeypatch.setattr("sims.tables.read.HEAD", 20)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), short, check_exact=True)
    pd.testing.assert_frame_equal(short.reset_index(drop=True), written, check_exact=True)
    assert short.index[-1] == len(lines) + 2


def test_the_end_of_a_long_file_counts(read):
    start = b"n,y\n" + b"1,0.5\n" * 50_000
    for last in (b"1,0,5\n", b"1,0,5,,,5\n"):
        with pytest.raises(InputError, match="line 50002"):
            read(start + last)
    assert {read(start + "é,1".encode(code)).n.iloc[-1] for code in ("utf-8", "cp1252")} == {"é"}


def test_points_in_a_long_german_table_separate_thousands(read):
    table = read("n;y\n" + "".join(f"{k // 1000}.{k % 1000:03};0,5\n" for k in range(1000, 3000)))
    assert table.n.tolist() == list(range(1000, 3000))


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_files_from_numpy_and_r(read, tmp_path, delimiter):
    values = np.array([[128, 0.25], [256, 1e-30], [512, 3]])
    np.savetxt(tmp_path / "t.dat", values, delimiter=delimiter, header="a long remark\nn error", footer="end")
    table = read_table(tmp_path / "t.dat")
    assert list(table) == ["n", "error"] and table.index[0] == 3 and (table == values).all(axis=None)
    table = read('"n" "error"\n"1" 128 0.25\n"2" 256 0.5\n'.replace(" ", delimiter))
    assert table[["n", "error"]].to_dict("list") == {"n": [128, 256], "error": [0.25, 0.5]}


def test_what_only_looks_like_a_comment_a_total_or_two_columns(read):
    assert read("id,y\n# 1,2\n# 2,3\n#3,4\n").id.tolist() == ["# 1", "# 2", "#3"]
    assert list(read("#,#samples,y\n1,2,3\n2,3,4\n")) == ["#", "#samples", "y"]
    assert read("pool,n,y\nmax,8,0.2\nmin,8,0.4\nsum,8,0.5\n").pool.tolist() == ["max", "min", "sum"]
    assert read("reagent\ncompound 1\ncompound 2\n").shape == (2, 1)
    assert list(read("yield (%)\n0.5\n0.25\n")) == ["yield (%)"]
    assert list(read('#\t"n, all"\t128\n1\tx\t3\n')) == ["#", "n, all", "128"]


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_json_in_a_cell_is_text(read, delimiter):
    cell = '"{""lr"": 1}"' if delimiter == "," else '{"lr": 1}'
    assert read(f"config{delimiter}y\n" + f"{cell}{delimiter}2\n" * 2).y.tolist() == [2, 2]


def test_cells_of_many_lines(read):
    table = read("n;note;y\n" + '1;"a\nb, c\n\nd";0,5\n' * 80)
    assert table.drop_duplicates().to_numpy().tolist() == [[1, "a\nb, c\n\nd", 0.5]] and len(table) == 80


def test_versions_stay_apart_on_request(read):
    content = "version,lr\n" + "1.1,0.10\n1.10,0.25\n" * 2
    assert read(content, versions_as_text=True).iloc[1].tolist() == ["1.10", 0.25]
    assert read(content).iloc[1].tolist() == [1.1, 0.25]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-8-sig", "utf-16"])
def test_text_is_written_back_as_it_came(read, encoding):
    content = "mąka;y\nżytni;0,5\n".encode(encoding)
    table = read(content)
    form = table.attrs["format"]
    assert (form.delimiter, form.decimal, form.guessed) == (";", ",", encoding == "cp1250")
    assert (
        table.to_csv(sep=";", decimal=",", index=False, lineterminator="\n").encode(form.encoding) == content
    )
    named = read(content, encoding=encoding)
    assert named["mąka"].tolist() == ["żytni"] and named.attrs["format"].note("t.csv") is None


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Lösungsmittel", "crème fraîche", "5 µg"]),
        ("cp1250", ["mąka żytnia", "olej łagodny", "węgiel"]),
        ("cp1251", ["этанол", "вода", "уксусная кислота"]),
        ("cp932", ["エタノール", "水酸化ナトリウム", "さくさん"]),
    ],
)
def test_a_code_page_is_guessed_and_named(read, encoding, words):
    table = read(("name,y\n" + "".join(f"{word},0.5\n" for word in words * 9)).encode(encoding))
    assert table.name.tolist() == words * 9
    assert f"read as {encoding}, which is a guess" in table.attrs["format"].note("t.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "no such thing"])
def test_a_wrong_encoding_is_refused(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(CLEAN.encode("cp1252"), encoding=encoding)


def test_sheets_error_cells_and_merged_labels(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for row in (["method", "y"], ["a", 1], [None, "#DIV/0!"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    lists = book.create_sheet("Lists")
    for row in (["k", "v"], [1, 2.5]):
        lists.append(row)
    lists.sheet_state = "hidden"
    book.active.merge_cells("D7:E9")  # beyond the last value
    book.create_sheet("Empty")
    book.create_chartsheet("Chart").add_chart(BarChart())
    book.save(path)
    assert read_table(path).method.tolist() == ["a", "a"]
    with pytest.raises(InputError, match="line 3 has '#DIV/0!'"):
        numbers(read_table(path), "y")
    assert read_table(path, sheet="lists").v.tolist() == [2.5]
    with pytest.raises(InputError, match="empty"):
        read_table(path, sheet="Empty")
    with pytest.raises(InputError, match="the sheets are Sheet"):
        read_table(path, sheet="runs")
