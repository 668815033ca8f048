import io
import re
from xml.etree import ElementTree

import pytest

from pubmed_triage.core.articles import Article
from pubmed_triage.core.files.unpacking import open_unpacked
from pubmed_triage.core.sources.pubmed_xml import BadXml, Deleted, read_pubmed_xml
from tests.shared_data import DATA, needs_shared_data

AWKWARD = b"""<PubmedArticleSet xmlns:mml="http://www.w3.org/1998/Math/MathML"><PubmedArticle><MedlineCitation>
<PMID>11</PMID><Article><Journal><JournalIssue><PubDate><MedlineDate>1998 Dec-1999 Jan</MedlineDate></PubDate>
</JournalIssue><Title>Invented Reports</Title></Journal><ArticleTitle>[Not Available].</ArticleTitle>
<VernacularTitle><i>E. coli</i> im Versuch</VernacularTitle><Abstract>
<AbstractText Label="WHY" NlmCategory="OBJECTIVE">We grew 10<sup>5</sup> cells in CO<sub>2</sub>.</AbstractText>
<AbstractText Label="SO">Area <mml:math>
  <mml:msup> <mml:mi>r</mml:mi> <mml:mn>2</mml:mn> </mml:msup> </mml:math> rose (P &lt; 0.05).</AbstractText>
</Abstract></Article><OtherAbstract><AbstractText>A lay summary.</AbstractText></OtherAbstract>
<CommentsCorrectionsList><CommentsCorrections RefType="RetractionIn"><PMID>99</PMID></CommentsCorrections>
</CommentsCorrectionsList></MedlineCitation><PubmedData><ReferenceList><ReferenceList><Reference><ArticleIdList>
<ArticleId IdType="doi">10.1000/other</ArticleId><ArticleId IdType="pubmed">7</ArticleId></ArticleIdList></Reference>
</ReferenceList></ReferenceList></PubmedData></PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>12</PMID><Book><BookTitle>An Invented Book</BookTitle>
<PubDate><Year>2001</Year></PubDate></Book></BookDocument></PubmedBookArticle>
<DeleteCitation><PMID>13</PMID></DeleteCitation></PubmedArticleSet>"""


def test_awkward_records_come_back_whole():
    article, book, deleted = read_pubmed_xml(io.BytesIO(AWKWARD))
    assert article == Article(
        "11",
        "11",
        title="E. coli im Versuch",
        journal="Invented Reports",
        year=1998,
        abstract="WHY: We grew 10^5 cells in CO2.\nSO: Area r^2 rose (P < 0.05).",
        headings={"WHY": "OBJECTIVE", "SO": ""},
        retracted=True,
        references=("7",),
    )
    assert (book.id, book.title, book.year, book.references) == ("12", "An Invented Book", 2001, None)
    assert deleted == Deleted("13")


@pytest.mark.parametrize("body", [b"", AWKWARD[:-30], b"<html></html>", b'{"error": "x"}'])
def test_anything_but_a_whole_set_is_an_error(body):
    with pytest.raises(BadXml):
        list(read_pubmed_xml(io.BytesIO(body)))


@needs_shared_data
def test_every_real_record_comes_back_whole_with_its_own_ids():
    def letters(text):
        return re.sub(r"[\s^/]", "", text)

    pmids = set()
    for path in (DATA / "samples" / "pubmed_xml").rglob("*.xml*"):
        with open_unpacked(path) as stream:
            body = stream.read()
        records = [
            one for one in ElementTree.fromstring(body).iter() if one.tag in ("PubmedArticle", "PubmedBookArticle")
        ]
        articles = [one for one in read_pubmed_xml(io.BytesIO(body)) if isinstance(one, Article)]
        for record, article in zip(records, articles, strict=True):
            assert article.pmid == record.findtext("*/PMID") and article.year
            assert article.title or not record.findtext("*/Article/ArticleTitle")
            if own_doi := record.findtext("PubmedData/ArticleIdList/ArticleId[@IdType='doi']", "").strip():
                assert article.doi == own_doi.lower() or not own_doi.startswith("10.")
            for part in record.findall("*/Article/Abstract/AbstractText") + record.findall("*/Abstract/AbstractText"):
                assert letters("".join(part.itertext())) in letters(article.abstract), article.pmid
            pmids.add(article.pmid)
    assert len(pmids) >= 2205
