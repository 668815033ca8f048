"""PubMed's XML, as efetch and NLM's baseline and update files write it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.identifiers import read_doi, read_pmid

_RETRACTED_PUBLICATION = "D016441"
_SETS = ("PubmedArticleSet", "PubmedBookArticleSet")
_CHUNK_BYTES = 2**16
# The longest real records, with thousands of authors, are a few megabytes.
_MAX_RECORD_BYTES = 24 * 2**20


class BadXml(TriageError):
    """The bytes are not a whole PubmedArticleSet."""


@dataclass(frozen=True)
class Deleted:
    pmid: str


def read_pubmed_xml(stream: IO[bytes]) -> Iterator[Article | Deleted]:
    """Yields records in file order, in constant memory."""
    for element in _records(stream):
        if element.tag == "PubmedArticle":
            yield _journal_article(element)
        elif element.tag == "PubmedBookArticle":
            yield _book_article(element)
        elif element.tag == "DeleteCitation":
            yield from (Deleted(_text(pmid)) for pmid in element.iterfind("PMID"))


def _records(stream: IO[bytes]) -> Iterator[Element]:
    # Only start events are asked for, and only the first is used: it gives the root, whose finished
    # children are then taken off chunk by chunk. Handling an event per element would double the time.
    parser: XMLPullParser[Element] = XMLPullParser(events=("start",))
    root: Element | None = None
    prolog, unfinished_bytes = b"", 0
    try:
        while chunk := stream.read(_CHUNK_BYTES):
            if root is None:
                prolog += chunk
                if b"<!ENTITY" in prolog.replace(b"\0", b""):
                    raise BadXml("The XML declares entities, which PubMed's XML never does.")
            parser.feed(chunk)
            events = list(parser.read_events())
            if root is None and events:
                root = _checked_root(events[0][-1])
            # An element costs far more memory than the few bytes that open it.
            unfinished_bytes += len(chunk) + 30 * len(events)
            if root is not None and root.tag in _SETS and len(root) > 1:
                yield from root[:-1]
                del root[:-1]
                unfinished_bytes = 0
            if unfinished_bytes > _MAX_RECORD_BYTES:
                raise BadXml("A record in the XML is too large to be one of PubMed's.")
        parser.close()
    except ParseError as error:
        raise BadXml(f"The XML is damaged or cut off at line {error.position[0]}.") from None
    if root is None:
        root = _checked_root(next(iter(parser.read_events()))[-1])
    yield from root if root.tag in _SETS else [root]


def _checked_root(root: object) -> Element:
    if not isinstance(root, Element) or root.tag not in (*_SETS, "PubmedArticle", "PubmedBookArticle"):
        raise BadXml("The XML is not PubMed's: its top element is not PubmedArticleSet.")
    return root


def _text(element: Element | None) -> str:
    if element is None:
        return ""
    return " ".join((_flatten(element) if len(element) else element.text or "").split())


def _flatten(element: Element) -> str:
    """Drops inline markup, but keeps an exponent readable: 10 to the 5th must not become 105."""
    tag = element.tag.rpartition("}")[2]
    if tag in ("msup", "mfrac") and len(element) == 2:
        return ("^" if tag == "msup" else "/").join(_flatten(child).strip() for child in element)
    if tag in ("annotation", "annotation-xml"):
        return ""
    pieces = [element.text or ""]
    for child in element:
        pieces += [_flatten(child), child.tail or ""]
    if "}" in element.tag:  # MathML is indented, and its white space means nothing.
        return "".join(piece.strip() for piece in pieces) or " " * (tag == "mspace")
    text = "".join(pieces)
    return f"^{text}" if tag == "sup" and re.match(r"[-+−–]?\w", text) else text


def _texts(parent: Element, path: str) -> tuple[str, ...]:
    return tuple(text for element in parent.iterfind(path) if (text := _text(element)))


def _abstract(abstract: Element | None) -> tuple[str, dict[str, str]]:
    lines, headings = [], {}
    for part in abstract.findall("AbstractText") if abstract is not None else ():
        text, heading = _text(part), " ".join(part.get("Label", "").split())
        if heading and heading.upper() != "UNLABELLED":
            category = part.get("NlmCategory", "")
            headings[heading] = "" if category == "UNASSIGNED" else category
            text = f"{heading}: {text}".strip()
        if text:
            lines.append(text)
    return "\n".join(lines), headings


def _year(date: Element | None) -> int | None:
    match = re.search(r"\d{4}", " ".join(date.itertext())) if date is not None else None
    return int(match[0]) if match else None


def _authors(parent: Element) -> tuple[str, ...]:
    names = []
    for author in parent.iterfind("AuthorList/Author"):
        if last := author.findtext("LastName"):
            first = author.findtext("ForeName") or author.findtext("Initials")
            names.append(f"{last}, {first}" if first else last)
        elif group := _text(author.find("CollectiveName")):
            names.append(group)
    return tuple(names)


def _references(parent: Element) -> tuple[str, ...] | None:
    pmids = [
        pmid
        for reference_list in parent.findall("ReferenceList")
        for identifier in reference_list.iter("ArticleId")
        if identifier.get("IdType", "pubmed") == "pubmed" and (pmid := read_pmid(identifier.text or ""))
    ]
    # A list without PMIDs says nothing about which PubMed articles are cited.
    return tuple(dict.fromkeys(pmids)) or None


def _doi(record: Element, *paths: str) -> str | None:
    return next((doi for path in paths if (doi := read_doi(record.findtext(path) or ""))), None)


def _child(parent: Element, tag: str) -> Element:
    child = parent.find(tag)
    return Element(tag) if child is None else child


def _journal_article(record: Element) -> Article:
    citation = _child(record, "MedlineCitation")
    article = _child(citation, "Article")
    title = _text(article.find("ArticleTitle"))
    if title.strip("[].").lower() in ("", "not available"):
        title = _text(article.find("VernacularTitle")) or title
    abstract, headings = _abstract(article.find("Abstract"))
    if not abstract:
        others = sorted(citation.findall("OtherAbstract"), key=lambda one: one.get("Language", "eng") != "eng")
        abstract, headings = _abstract(others[0] if others else None)
    types = article.findall("PublicationTypeList/PublicationType")
    corrections = citation.iterfind("CommentsCorrectionsList/CommentsCorrections")
    languages = _texts(article, "Language")
    pmid = _text(citation.find("PMID"))
    return Article(
        id=pmid,
        pmid=pmid or None,
        doi=_doi(
            record,
            "PubmedData/ArticleIdList/ArticleId[@IdType='doi']",
            "MedlineCitation/Article/ELocationID[@EIdType='doi']",
        ),
        title=title,
        journal=_text(article.find("Journal/Title")),
        year=_year(article.find("Journal/JournalIssue/PubDate")),
        abstract=abstract,
        headings=headings,
        authors=_authors(article),
        mesh=_texts(citation, "MeshHeadingList/MeshHeading/DescriptorName"),
        keywords=_texts(citation, "KeywordList/Keyword"),
        publication_types=tuple(map(_text, types)),
        language="eng" if "eng" in languages else next(iter(languages), ""),
        retracted=any(kind.get("UI") == _RETRACTED_PUBLICATION for kind in types)
        or any(correction.get("RefType") == "RetractionIn" for correction in corrections),
        references=_references(_child(record, "PubmedData")),
    )


def _book_article(record: Element) -> Article:
    document = _child(record, "BookDocument")
    book = _child(document, "Book")
    book_title = _text(book.find("BookTitle"))
    abstract, headings = _abstract(document.find("Abstract"))
    pmid = _text(document.find("PMID"))
    return Article(
        id=pmid,
        pmid=pmid or None,
        doi=_doi(
            record,
            "PubmedBookData/ArticleIdList/ArticleId[@IdType='doi']",
            "BookDocument/ArticleIdList/ArticleId[@IdType='doi']",
        ),
        title=_text(document.find("ArticleTitle")) or book_title,
        journal=book_title,
        year=_year(book.find("PubDate")),
        abstract=abstract,
        headings=headings,
        authors=_authors(document) or _authors(book),
        keywords=_texts(document, "KeywordList/Keyword"),
        publication_types=_texts(document, "PublicationType"),
        language=_text(document.find("Language")),
        references=_references(document),
    )
