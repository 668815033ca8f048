import csv
import json

import openpyxl
import pytest

from pubmed_triage.core.articles import Article
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, ids

TITLE = "A sufficiently long and distinctive invented title"


def test_pubmed_fills_what_rows_lack_and_its_text_is_never_overwritten(chat, services, saved):
    services.publish(Article("5", "5", "10.1000/five", "Five", abstract="From PubMed"), Article("6", "6", title="Six"))
    rows = f"{RELEVANT[0]},,Wrong title,,1\n,10.1000/FIVE,,,0\n6,,,From the file,\n,,{TITLE},Local,0\n77,,,,1\n"
    path = saved("a.csv", "pmid,doi,title,abstract,label\n" + rows + f"{RELEVANT[0]},,,,1\n")
    reply = chat("import_file", path=str(path))
    assert [reply[key] for key in ("records", "added", "duplicates", "skipped_total", "labelled")] == [6, 4, 1, 1, 3]
    assert reply["skipped"] == [{"place": "line 6", "reason": "PMID 77 is not in PubMed, and the row has no title."}]
    first, five, six = chat("fetch_article", pmids=[RELEVANT[0], 5, 6])["articles"]
    assert (first["title"], five["abstract"], six["abstract"]) == (
        PAPERS[RELEVANT[0]].title,
        "From PubMed",
        "From the file",
    )
    status, again = chat("project_status"), chat("import_file", path=str(path))
    assert (again["added"], again["labelled"], again["conflicts"]) == (0, 0, [])
    assert chat("project_status")["prisma"] == status["prisma"]


@pytest.mark.parametrize(
    ("rows", "distinct"),
    [
        (f",,{TITLE},2020\n,,{TITLE.upper()}.,2020", 1),
        (f",,{TITLE},2020\n,,{TITLE},2021", 2),
        (f"1,,{TITLE},2020\n2,,{TITLE},2020", 2),
        (f"1,,{TITLE},2020\n2,,{TITLE},2020\n,,{TITLE},2020\n,,{TITLE},2020", 3),
        ("1,10.1000/a,One,2020\n2,10.1000/a,Two,2020", 2),
        (f",10.1000/a,{TITLE},2020\n,10.1000/b,{TITLE},2020", 2),
        (f",10.1000/a,Other,\n1,,{TITLE},2020\n1,https://doi.org/10.1000/A,,", 1),
    ],
)
def test_duplicates_merge_but_never_across_two_pmids(chat, saved, rows, distinct):
    reply = chat("import_file", path=str(saved("a.csv", f"pmid,doi,title,year\n{rows}")))
    assert reply["added"] == reply["counts"]["unlabelled"] == distinct
    assert chat("project_status")["prisma"]["duplicates"] == reply["duplicates"] == rows.count("\n") + 1 - distinct


def test_a_label_follows_a_record_that_turns_out_to_be_in_pubmed(chat, services, saved):
    chat("import_file", path=str(saved("a.csv", f"title,year,label\n{TITLE},2020,1")))
    (local,) = chat.labels()
    services.publish(Article("5", "5", title=TITLE, year=2020))
    assert chat("search_pubmed", query="distinctive")["new"] == 0
    assert chat.labels() == {"5": "relevant"}
    assert ids(chat("fetch_article", pmids=local)["articles"]) == ["5"]


def test_an_import_reports_conflicts_and_overwrites_no_decision(chat, saved):
    first, second = RELEVANT[:2]
    chat("add_label", pmids=first, label="relevant")
    reply = chat("import_file", path=str(saved("a.csv", f"pmid,label\n{first},0\n{second},1\n{second},0")))
    assert reply["conflicts"] == [
        {"id": first, "in_file": ["irrelevant"], "label": "relevant"},
        {"id": second, "in_file": ["irrelevant", "relevant"], "label": "conflict"},
    ]
    chat("add_label", pmids=second, label="irrelevant")
    assert chat.labels() == {first: "relevant", second: "irrelevant"}


def test_a_doubtful_column_holds_back_the_labels_only(chat, saved):
    path = str(saved("a.csv", f"PMID,Rejection?\n{RELEVANT[0]},1\n{IRRELEVANT[0]},0"))
    reply = chat("import_file", path=path)
    assert (reply["added"], reply["labelled"], reply["doubtful_columns"]) == (2, 0, {"Rejection?": {"1": 1, "0": 1}})
    assert chat("import_file", path=path, label_column="rejection?", relevant_values=1)["labelled"] == 2
    assert chat.labels() == {RELEVANT[0]: "relevant", IRRELEVANT[0]: "irrelevant"}


HOSTILE = '=HYPERLINK("x") β, "quoted" title that is long enough'


@pytest.fixture
def decided(chat, saved):
    chat("import_file", path=str(saved("in.jsonl", json.dumps({"title": HOSTILE, "abstract": "-1 rose", "label": 1}))))
    chat(
        "add_label",
        pmids=IRRELEVANT[:2],
        label="irrelevant",
        reason="+no antibody",
        note="@see\nER  - p. 2",
        reviewer="B",
    )
    chat("add_label", pmids=RELEVANT[0], label="maybe")
    chat("add_label", pmids=RELEVANT[1], label="relevant", decided_by="assistant")
    chat("score_pmids", pmids=RELEVANT[2], add_to_pool=True)


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "ris", "jsonl"])
def test_every_export_makes_the_round_trip(chat, decided, tmp_path, ending):
    path = str(tmp_path / f"out.{ending}")
    before = chat("find_articles")["articles"]
    assert chat("export_articles", path=path) == {"written": 6, "path": path}
    chat("set_project", project="copy")
    assert chat("import_file", path=path, project="copy")["skipped"] == []
    assert chat("find_articles", project="copy")["articles"] == before


def test_titles_stay_text_in_a_spreadsheet(chat, decided, tmp_path):
    for name in ("out.csv", "out.xlsx"):
        chat("export_articles", path=str(tmp_path / name), label="relevant")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        (row,) = csv.DictReader(stream)
    assert (row["title"], row["abstract"], row["asreview_label"]) == (f"'{HOSTILE}", "'-1 rose", "1")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["D2"]
    assert (cell.value, cell.data_type) == (HOSTILE, "s")


def test_an_export_replaces_no_file_unless_told_to(chat, decided, saved):
    path = saved("list.txt", "precious")
    assert "overwrite=true" in chat.error("export_articles", path=str(path))
    assert ".ris" in chat.error("export_articles", path=str(path.with_suffix(".doc")))
    assert path.read_text() == "precious"
    reply = chat("export_articles", path=str(path), overwrite=True)
    assert sorted(path.read_text().split()) == sorted(RELEVANT[:3] + IRRELEVANT[:2])
    assert "1 articles have no PMID" in reply["notes"][0]
