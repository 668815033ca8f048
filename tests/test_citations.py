from dataclasses import replace
from datetime import timedelta

import networkx as nx
import pytest

from pubmed_triage.core.articles import Article
from pubmed_triage.core.citations import gathering
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, ids


def paper(pmid, *references, like=None):
    text = PAPERS[like] if like else Article("", title=f"Paper {pmid}")
    return replace(text, id=str(pmid), pmid=str(pmid), references=tuple(map(str, references)) or None)


def links(reply):
    return {row["id"]: row["links"] for row in reply["neighbors"]}


@pytest.fixture
def web(chat, services):
    """1 and 2 are relevant. Both cite 10, and 20 cites both. The rest are two steps away."""
    services.publish(paper(1, 10, 11), paper(2, 10), paper(10, 40), paper(11), paper(20, 1, 2, 30), paper(21, 1))
    services.publish(paper(30), paper(40), paper(50, 10), paper(60, 20))
    chat("add_label", pmids=[1, 2], label="relevant")


def test_directions_and_min_links(chat, web):
    assert links(chat("citation_neighbors", pmids=1, direction="references")) == {"10": 1, "11": 1}
    assert links(chat("citation_neighbors", direction="cited_by", min_links=1)) == {"20": 2, "21": 1}
    reply = chat("citation_neighbors")
    assert {row["id"]: row["why"] for row in reply["neighbors"]} == {
        "10": "cited by 2 relevant papers",
        "20": "cites 2 relevant papers",
    }
    assert reply["coverage"] == {"references": {"pubmed": 2, "unknown": 0}, "cited_by": {"icite": 2, "unknown": 0}}
    assert chat("project_status")["counts"]["unlabelled"] == 0


@pytest.mark.parametrize(
    ("route", "reached"), [("co_citation", {"30"}), ("shared_references", {"50"}), ("second_hop", {"40", "60"})]
)
def test_indirect_routes(chat, web, route, reached):
    assert links(chat("citation_neighbors", also=route)) == {"10": 2, "20": 2} | dict.fromkeys(reached, 0)


def test_neighbours_join_the_pool_as_found_by_citation(chat, web):
    assert chat("citation_neighbors", add_to_pool=True, limit=1)["new"] == 2
    assert all(row["in_pool"] for row in chat("citation_neighbors", add_to_pool=True)["neighbors"])
    assert chat("project_status")["prisma"]["found_by"] == {"conversation": 2, "citations": 2}


def test_openalex_fills_missing_references_in_pooled_cached_batches(chat, services):
    services.publish(paper(1), paper(2), paper(3), paper(4))
    services.openalex_references = {"1": [*IRRELEVANT[:150], None], "2": IRRELEVANT[:150], "3": [None, *IRRELEVANT[:9]]}
    reply = chat("citation_neighbors", pmids=[1, 2, 4], direction="references", min_links=2)
    assert reply["total"] == 150 and reply["coverage"]["references"] == {"openalex": 2, "unknown": 1}
    assert len(services.asked("works")) == 3
    three, four = chat("fetch_article", pmids=[3, 4], details=True)["articles"]
    assert (three["references"], four["references"]) == (IRRELEVANT[:9], None)
    assert len(services.asked("works")) == 4


def test_a_spent_budget_is_not_waited_for(chat, services):
    services.publish(paper(1))
    services.outages["works"] = "budget spent"
    assert "budget is spent" in chat("citation_neighbors", pmids=1)["notes"][0]
    assert len(services.asked("works")) == 1


def test_elink_stands_in_for_icite_and_citing_lists_age(chat, web, services, monkeypatch):
    services.outages["pubs"] = "down"
    assert chat("citation_neighbors", direction="cited_by")["coverage"]["cited_by"]["pubmed"] == 2
    services.publish(paper(22, 1, 2))
    assert links(chat("citation_neighbors", direction="cited_by")) == {"20": 2}
    monkeypatch.setattr(gathering, "CITING_LISTS_MAX_AGE", timedelta(0))
    assert links(chat("citation_neighbors", direction="cited_by")) == {"20": 2, "22": 2}


def test_a_paper_with_very_many_citers_is_capped(chat, web, services):
    services.extra_citers["1"] = list(range(1000, 101_000))
    reply = chat("citation_neighbors")
    assert "1 has 100,002" in reply["notes"][0] and "10" in links(reply)
    assert services.asked("works") == []


def test_a_methods_paper_cited_by_everyone_does_not_come_first(chat, services):
    methods, hidden = IRRELEVANT[-1], RELEVANT[-1]
    services.publish(*(paper(pmid, methods, *[hidden] * (at < 2), like=pmid) for at, pmid in enumerate(RELEVANT[:12])))
    chat.teach()
    reply = chat("citation_neighbors", direction="references")
    assert list(links(reply).items()) == [(hidden, 2), (methods, 12)]


def test_terms_are_suggested_for_papers_that_no_search_found(chat, services):
    services.publish(*(Article(pmid, pmid, title=f"Camelid intrabodies, part {pmid}") for pmid in "12"))
    chat("search_pubmed", query="invented")
    chat("add_label", pmids=[1, 2, RELEVANT[0]], label="relevant")
    reply = chat("citation_neighbors")
    assert (reply["missed_by_searches"], reply["suggested_terms"]) == (
        2,
        [{"term": '"camelid intrabodies"[tiab]', "catches": 2}],
    )


def test_the_graph_exports_as_graphml(chat, web, tmp_path):
    assert sorted(ids(chat("citation_neighbors")["neighbors"])) == ["10", "20"]
    chat("export_articles", path=str(tmp_path / "graph.graphml"))
    graph = nx.read_graphml(tmp_path / "graph.graphml")
    assert set(graph.edges) == {("1", "10"), ("2", "10"), ("20", "1"), ("20", "2")}
    assert (graph.nodes["1"]["label"], graph.nodes["20"]["relevant_cited"]) == ("relevant", 2)
