"""Kinds of article that reviews commonly leave out."""

import re
from typing import Literal

from pubmed_triage.core.articles import Article

Kind = Literal["review", "commentary", "editorial", "preprint", "non_english", "retracted"]

_TYPES: dict[Kind, set[str]] = {
    "review": {"review", "systematic review", "scoping review", "review article"},
    "commentary": {"comment", "commentary"},
    "editorial": {"editorial", "editorial material"},
    "preprint": {"preprint"},
}
# An unknown language must not set a paper aside.
_NOT_FOREIGN = re.compile(r"^$|^(und|mul|unknown|undetermined|n/?a|nan|none)$|\b(en|eng|english|englisch|anglais)\b")


def kinds_of(article: Article) -> list[Kind]:
    types = {name.lower() for name in article.publication_types}
    kinds = [kind for kind, names in _TYPES.items() if names & types]
    if not _NOT_FOREIGN.search(article.language.lower().replace("_", " ")):
        kinds.append("non_english")
    if article.retracted:
        kinds.append("retracted")
    return kinds
