"""PMIDs and DOIs as people type and paste them."""

import re
import unicodedata
from urllib.parse import unquote

_PMID = re.compile(
    r"""(?: (?:pmid|pubmed(?:\ ?id)?) \W*
          | (?:https?://)? (?: pubmed\.ncbi\.nlm\.nih\.gov/ | (?:www\.)?ncbi\.nlm\.nih\.gov/(?:m/)?pubmed/ )
        )?
        0* ([1-9][0-9]{0,8}) (?:[.,]0+)? (?:/?[?\#]\S*)? [/.,;:]*""",
    re.IGNORECASE | re.VERBOSE,
)
_DOI = re.compile(r"\b10\.[0-9]{4,9}(?:\.[0-9]+)*/\S+")


def read_pmid(text: str) -> str | None:
    """The PMID that the whole text stands for: `123`, `PMID: 00123.`, `123.0` or a PubMed URL."""
    text = unicodedata.normalize("NFKC", text).strip().strip("\"'[]()<>")
    # A spreadsheet's 3.1015971E+07 still has every digit. Its 3.10E+07 does not.
    if (power := re.fullmatch(r"([1-9])[.,]([0-9]+)[eE]\+?0?([0-9])", text)) and len(power[2]) == int(power[3]):
        return power[1] + power[2]
    match = _PMID.fullmatch(text)
    return match[1] if match else None


def read_doi(text: str) -> str | None:
    """The first DOI in the text, in lower case because DOIs ignore case."""
    match = _DOI.search(unquote(text) if "doi.org/" in text.lower() else text)
    if not match:
        return None
    doi = match[0].rstrip(".,;\"'")
    # Brackets are legal inside a DOI, so only one that closes nothing is punctuation.
    for opening, closing in ("()", "[]", "<>"):
        if doi.endswith(closing) and doi.count(closing) > doi.count(opening):
            doi = doi[:-1]
    return doi.lower()


def split_ids(text: str) -> list[str]:
    """The pieces of a pasted list. A DOI may hold commas and semicolons, so it ends only at the next id."""
    text = re.sub(r"\b(?:pmids?|pubmed ?ids?|dois?)\b(?!\.org)[\s:#=]*", " ", text, flags=re.IGNORECASE)
    pieces = []
    for word in text.split():
        word = re.sub(r"(?<=[0-9/])[?#].*", "", word) if "ncbi.nlm.nih.gov/" in word else word
        separator = r"[,;|](?=\W*(?:10\.\d|https?:|\d+(?:[,;|]|$)))" if _DOI.search(word) else "[,;|]"
        pieces += [piece.strip("\"',;").lstrip("[") for piece in re.split(separator, word)]
    return [piece for piece in pieces if piece.strip("[]\"'")]
