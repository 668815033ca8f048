"""The article record that every other module passes around."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Label = Literal["relevant", "irrelevant", "maybe"]


@dataclass(frozen=True, slots=True)
class Article:
    id: str
    """The PMID where there is one. Empty for a file's record that the store has not yet seen."""
    pmid: str | None = None
    doi: str | None = None
    title: str = ""
    journal: str = ""
    year: int | None = None
    abstract: str = ""
    """From PubMed, each headed part stands on its own line as `HEADING: text`."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each heading of a PubMed abstract, with NLM's category for it or an empty string."""
    authors: tuple[str, ...] = ()
    mesh: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    publication_types: tuple[str, ...] = ()
    language: str = ""
    retracted: bool = False
    references: tuple[str, ...] | None = None
    """Ids of the works it cites. None means unknown, which is not the same as citing nothing."""


def article_from_json(fields: Mapping[str, Any]) -> Article:
    values: dict[str, Any] = {name: tuple(one) if isinstance(one, list) else one for name, one in fields.items()}
    return Article(**values)
