"""Files as people really save them."""

import gzip
import io
import re

import openpyxl
import pytest

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.marks import LabelChoice
from pubmed_triage.core.files.reading import read_file
from tests.shared_data import DATA, needs_shared_data

CLEAN = "pmid,title,label\n10000001,Café β study,1\n10000002,Second study,0\n"
EXPECTED = [("10000001", "Café β study", "relevant"), ("10000002", "Second study", "irrelevant")]


def summary(contents):
    return [
        (one.article.pmid, one.article.title, one.marks[0].label if one.marks else None) for one in contents.records
    ]


def workbook(*sheets):
    book, packed = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(packed)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n,,\r\n"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode()),
        "sep=;\nMy PMIDs\n\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("pmid,title,label", "PubMed ID,Article Title, Included "),
        CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",NO\n"),
        CLEAN.replace(",1\n", ",1.0\n").replace("10000001", "10000001.0").replace("10000002", '"10,000,002"'),
        workbook(
            [["Notes"]],
            [
                ["A title"],
                [],
                ["PMID", "Title", "Label"],
                [10000001, "Café β study", True],
                [10000002.0, "Second study", False],
            ],
        ),
        '{"pmid": 10000001, "title": "Café β study", "label": 1}\n'
        '{"pmid": "10000002", "title": "Second study", "label": 0}',
    ],
    ids=range(13),
)
def test_every_way_of_saving_a_table_gives_the_same_records(saved, content):
    contents = read_file(saved("file.dat", content))
    assert (summary(contents), contents.skipped) == (EXPECTED, [])


def test_the_windows_code_page_is_read(saved):
    assert summary(read_file(saved("a.csv", "title\nCafé – test\n".encode("cp1252")))) == [(None, "Café – test", None)]


@pytest.mark.parametrize("later", ["Third", '"Third"', 'Third 5"'])
def test_a_stray_quote_swallows_no_row(saved, later):
    contents = read_file(saved("a.csv", f'pmid;title;label\n11;"First;1\n12;Second;0\n13;{later};0\n'))
    assert [(pmid, label) for pmid, _, label in summary(contents)] == [
        ("11", "relevant"),
        ("12", "irrelevant"),
        ("13", "irrelevant"),
    ]


def test_a_cell_of_several_lines_stays_one_cell(saved):
    contents = read_file(saved("a.csv", 'title,abstract\nOne,"First line\nsecond, with a comma"\nTwo,Short\n'))
    assert [one.article.abstract for one in contents.records] == ["First line second, with a comma", "Short"]


def test_real_ids_are_read_and_the_rest_are_named(saved):
    cells = ["123.", "124.0", "10.1000/xyz", "978-3-16-148410-0", "1.23E+07", "0"]
    contents = read_file(saved("a.csv", "pmid,label\n" + "".join(f"{cell},1\n" for cell in cells) + "7,1,extra\n"))
    assert [one.article.pmid or one.article.doi for one in contents.records] == ["123", "124", "10.1000/xyz"]
    assert [one.place for one in contents.skipped] == ["line 8", "line 5", "line 6", "line 7"]
    assert "978-3-16-148410-0" in contents.skipped[1].reason


@pytest.mark.parametrize(
    "text",
    [
        "Search of 2024\n10000001\n\nPMID: 10000002\n",
        "10000001, 10000002",
        "PMID\n10000001\n10000002",
        "1,10000001\n2,10000002",
    ],
)
def test_a_plain_list_gives_its_ids_and_no_other_numbers(saved, text):
    assert [pmid for pmid, _, _ in summary(read_file(saved("a.txt", text)))] == ["10000001", "10000002"]


@pytest.mark.parametrize("header", ["pmid,Rejection?\n", "pmid,excluded\n", "pmid,round 2\n", ""])
def test_a_doubtful_column_is_asked_about(saved, header):
    path = saved("a.csv", f"{header}10000001,1\n10000002,0\n10000003,\n")
    contents = read_file(path)
    ((name, values),) = contents.doubtful_columns.items()
    assert values == {"1": 1, "0": 1} and not any(one.marks for one in contents.records)
    assert read_file(path, LabelChoice(name)).doubtful_columns
    assert [label for _, _, label in summary(read_file(path, LabelChoice(name, ["0"])))] == [
        "irrelevant",
        "relevant",
        None,
    ]


def test_values_that_could_go_either_way_are_never_guessed(saved):
    path = saved("a.csv", "pmid,consensus\n1,1\n2,0\n3,-1\n4,not seen\n")
    with pytest.raises(TriageError, match="irrelevant_values"):
        read_file(path, LabelChoice("consensus", ["1"]))
    with pytest.raises(TriageError, match="No row"):
        read_file(path, LabelChoice("consensus", ["yes"]))
    labels = [label for _, _, label in summary(read_file(path, LabelChoice("consensus", ["1"], ["-1"])))]
    assert labels == ["relevant", None, "irrelevant", None]


def test_asreviews_unseen_mark_is_no_label(saved):
    contents = read_file(saved("a.csv", "title,included\nA,1\nB,0\nC,-1\n"))
    assert [label for _, _, label in summary(contents)] == ["relevant", "irrelevant", None]


RIS = """Record #1 of 4
Provider: An invented vendor

TY  - JOUR
T1  - First title
N2  - First abstract,
continued.
AN  - rayyan-42924189
N1  - RAYYAN-INCLUSION: {"A"=>"Excluded", "B"=>"Included"} | RAYYAN-EXCLUSION-REASONS: wrong drug
ER  -

2.
TY  - JOUR
PY  - 2020
ER  -
Link to the record: https://example.org/
TY - JOUR
TI - Third title
AB\xa0– Third abstract
AN - 176404503
N1 - ASReview_relevant
TY  - JOUR
TI  - Fourth title
DB  - Embase
C5  - 10000004
"""


def test_ris_is_resolved_record_by_record(saved):
    contents = read_file(saved("export.txt", RIS))
    assert summary(contents) == [
        (None, "First title", "irrelevant"),
        (None, "Third title", "relevant"),
        ("10000004", "Fourth title", None),
    ]
    assert [one.article.abstract for one in contents.records] == ["First abstract, continued.", "Third abstract", ""]
    assert [(mark.reviewer, mark.reason) for mark in contents.records[0].marks] == [("A", "wrong drug"), ("B", "")]
    assert [one.place for one in contents.skipped] == ["line 13"]


def test_medline_text_is_known_by_its_content(saved):
    text = (
        "PMID- 5\nTI  - A long\n      title\nMH  - *Amyloid/chemistry\nAID - 10.1000/X [doi]\n\nPMID- 6\nTI  - Next\n"
    )
    first, second = (one.article for one in read_file(saved("export.ris", text)).records)
    assert (first.title, first.mesh, first.doi, second.pmid) == ("A long title", ("Amyloid",), "10.1000/x", "6")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"private words\nmore private\n" * 9,
        b"pmid,label\nprivate,1",
        b"private\0\1\2",
        b"<?xml version='1.0'?><private/>",
        b"PK\3\4private",
        gzip.compress(b"private" * 99)[:-9],
    ],
)
def test_an_unreadable_file_is_refused_without_echoing_it(saved, content):
    with pytest.raises(TriageError) as refusal:
        read_file(saved("a.csv", content))
    assert "private" not in str(refusal.value)


@needs_shared_data
def test_every_real_export_gives_its_true_count_with_titles():
    sources = (DATA / "samples" / "SOURCES.md").read_text(encoding="utf-8")
    counts = re.findall(r"^\| (exports/\S+) (?:\|[^|]*){3}\| (\d+)", sources, re.M)
    assert len(counts) == len(list((DATA / "samples" / "exports").iterdir()))
    for name, count in counts:
        contents = read_file(DATA / "samples" / name)
        assert (sum(bool(one.article.title) for one in contents.records), contents.skipped) == (int(count), []), name
