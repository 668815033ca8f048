"""Arguments that several tools share, accepted as assistants and shells really send them."""

import json
import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pubmed_triage.core.identifiers import split_ids
from pubmed_triage.core.limits import MAX_IDS_PER_CALL, MAX_ROWS_PER_REPLY, MAX_TEXT_CHARACTERS


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(value))
    return list(value) if isinstance(value, list | tuple) else [value]


def _ids(value: Any) -> list[str]:
    items = _as_list(value)
    if len(items) > MAX_IDS_PER_CALL or sum(len(str(item)) for item in items) > 200 * MAX_IDS_PER_CALL:
        pieces = None
    else:
        pieces = [piece for item in items for piece in split_ids(str(item))]
    if pieces is None or len(pieces) > MAX_IDS_PER_CALL:
        raise ValueError(f"the limit is {MAX_IDS_PER_CALL:,} ids in a call; split the list")
    if not pieces:
        raise ValueError("give at least one id, such as 31015971")
    return pieces


def _items(value: Any) -> list[Any]:
    """Text is split at semicolons or line ends if it has any, and otherwise at commas."""
    items = _as_list(value)
    if isinstance(value, str) and items == [value]:
        items = [
            item.strip() for item in re.split("[;\n]" if re.search("[;\n]", value) else ",", value) if item.strip()
        ]
    return [str(item).lower() if isinstance(item, bool) else item for item in items]


Listed = BeforeValidator(_items)
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
IdList = Annotated[list[str], BeforeValidator(_ids, json_schema_input_type=list[str | int] | str | int)]

_IDS = 'PMIDs, DOIs, PubMed URLs or ids from earlier replies, such as ["31015971", "10.1000/xyz"].'
Pmids = Annotated[IdList, Field(description=_IDS)]
OptionalPmids = Annotated[IdList | None, Field(description=_IDS)]
Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Project = Annotated[Name | None, Field(description="Needed once there are several projects.")]
Reviewer = Annotated[Name | None, Field(description="Who decided, where several people screen.")]
Limit = Annotated[int, Field(ge=1, le=MAX_ROWS_PER_REPLY)]
CardLimit = Annotated[Limit | None, Field(description="Default: 10, or fewer if the abstracts are long.")]
Offset = Annotated[int, Field(ge=0)]
SectionEvidence = Annotated[
    bool, Field(description="Predict the section of each evidence term where no heading tells. Slower.")
]
FilePath = Annotated[str, Field(max_length=4000, description="A full path on the server's machine.")]
Shelf = Annotated[
    Literal["relevant", "irrelevant", "maybe", "unlabelled", "proposed", "conflict", "set_aside"], AnyCase
]
