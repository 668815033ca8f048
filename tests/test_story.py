"""A curator's whole job, on a real review."""

import json
from dataclasses import replace

from benchmarks import datasets
from pubmed_triage.core.articles import Article
from tests.assistant import ids
from tests.shared_data import needs_shared_data

# About 6,000 tokens.
REPLY_BUDGET = 24_000


@needs_shared_data
def test_from_the_first_search_to_next_month(chat, services, saved, tmp_path):
    def call(tool, **arguments):
        reply = chat(tool, **arguments)
        assert len(json.dumps(reply, ensure_ascii=False, separators=(",", ":"))) < REPLY_BUDGET, tool
        return reply

    data = datasets.load("cohen_NSAIDS")
    relevant = {article.id for article, label in zip(data.articles, data.labels, strict=True) if label}
    services.articles.clear()
    services.publish(*data.articles)
    call("set_project", project="NSAIDs", criteria="Randomised trials of NSAIDs in osteoarthritis", reasons=["other"])
    hits = call("search_pubmed", query="arthritis", preview=True)["hits"]
    assert call("search_pubmed", query="arthritis")["new"] == hits
    imported = call("import_file", path=str(saved("colleague.txt", "\n".join(services.articles))))
    assert (imported["added"], imported["duplicates"]) == (393 - hits, hits)

    offered = []
    while not (stopping := call("check_stopping"))["stop"]:
        batch = ids(call("next_batch")["articles"])
        assert batch and not set(batch) & set(offered)
        if len(offered) == 0:
            call("add_label", pmids=batch, label="irrelevant", decided_by="assistant")
            call("add_label", pmids=batch, label="relevant")
            call("undo_label")
        chat.decide(batch, relevant)
        offered += batch
    found = relevant.intersection(offered)
    assert len(found) >= 0.95 * len(relevant) and stopping["unread"] == 393 - len(offered) > 50

    for tool in ("fetch_article", "score_pmids", "section_abstract"):
        assert call(tool, pmids=offered)["total"] == len(offered)
    assert call("retrain")["metrics"]["auc"] > 0.85
    assert call("find_articles", doubtful=True)["articles"]
    flow = call("project_status")["prisma"]
    assert (flow["found"], flow["duplicates"], flow["screened"], flow["included"]) == (
        393 + hits,
        hits,
        len(offered),
        len(found),
    )
    assert call("export_articles", path=str(tmp_path / "included.ris"), label="relevant")["written"] == len(found)

    retracted = services.articles[min(found)]
    services.publish(
        Article("1", "1", title="Arthritis again", abstract=retracted.abstract), replace(retracted, retracted=True)
    )
    news = call("search_pubmed", new_only=True)
    assert (ids(news["articles"]), ids(news["retracted"])) == (["1"], [retracted.id])
    assert ids(call("next_batch")["articles"])[0] == "1"
