"""Decisions in other people's files. A wrong guess would invert labels, so only the certain ones are read."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pubmed_triage.core.articles import Label
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.records import Mark

_SPELLINGS: dict[Label, str] = {
    "relevant": "1 yes y true relevant include included",
    "irrelevant": "0 no n false irrelevant exclude excluded notrelevant",
    "maybe": "maybe unsure uncertain unclear ?",
}
_MEANINGS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_UNDECIDED = {
    *("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "unlabelled", "unlabeled", "unscreened"),
    *("notseen", "notscreened", "pending", "todo", "undecided", "conflict"),
}
_ASREVIEW_COLUMNS = {"asreviewlabel", "included", "finalincluded", "labelincluded"}
_PLAIN_COLUMNS = {"label", "labels", "include", "relevant", "isrelevant", *_ASREVIEW_COLUMNS}
_HINT = re.compile(
    "reject|exclu|inclu|decision|relevan(?!cescore)|useful|label|consensus|screen|keep|^accept|verdict|eligib"
)
_NARROW_TABLE_COLUMNS = 12

_RAYYAN_DECISIONS = re.compile(r"RAYYAN-INCLUSION: *\{([^{}]*)\}")
_RAYYAN_DECISION = re.compile(r'"([^"]*)" *=> *"(Included|Excluded|Maybe)"')
_RAYYAN_REASONS = re.compile(r"RAYYAN-EXCLUSION-REASONS: *([^|\n]*)")


@dataclass(frozen=True)
class LabelChoice:
    """What the user said about the label column."""

    column: str | None = None
    relevant_values: Sequence[str] = ()
    irrelevant_values: Sequence[str] = ()


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _value_key(value: str) -> str:
    return re.sub(r"(?<=\d)[.,]0+$", "", "".join(value.casefold().split()))


def label_of(value: str) -> Label | None:
    return _MEANINGS.get(_value_key(value))


def rayyan_marks(notes: str) -> list[Mark]:
    decisions, reasons = _RAYYAN_DECISIONS.search(notes), _RAYYAN_REASONS.search(notes)
    return [
        Mark(_MEANINGS[word.lower()], reviewer, reasons[1].strip() if reasons and word == "Excluded" else "")
        for reviewer, word in _RAYYAN_DECISION.findall(decisions[1] if decisions else "")
    ]


def commonest_values(values: Sequence[str]) -> dict[str, int]:
    return dict(Counter(value[:40] for value in values if value).most_common(10))


def _decided(values: Sequence[str]) -> set[str]:
    return set(map(_value_key, set(values))) - _UNDECIDED


def _plain_meanings(name: str, values: Sequence[str], was_chosen: bool) -> Mapping[str, Label] | None:
    key, found = column_key(name), _decided(values)
    if key in _ASREVIEW_COLUMNS and "0" in found:
        found.discard("-1")  # ASReview's mark for a record not yet seen.
    # "1" or "yes" means nothing until the column's name says what it affirms; "excluded" speaks for itself.
    speaks_for_itself = all(len(word) > 5 or _MEANINGS.get(word) == "maybe" for word in found)
    is_certain = key in _PLAIN_COLUMNS or (was_chosen and speaks_for_itself)
    return _MEANINGS if is_certain and found <= _MEANINGS.keys() else None


def _stated_meanings(name: str, values: Sequence[str], choice: LabelChoice) -> Mapping[str, Label]:
    found, relevant = _decided(values), set(map(_value_key, choice.relevant_values))
    irrelevant = set(map(_value_key, choice.irrelevant_values))
    maybe = {word for word in found if _MEANINGS.get(word) == "maybe"}
    if not relevant & found:
        raise TriageError(
            f"No row of column {name!r} has any of relevant_values {list(choice.relevant_values)}. "
            f"Its values are {commonest_values(values)}."
        )
    if not irrelevant:
        irrelevant = found - relevant - maybe
        # Where 1 is relevant, "yes" in the same column cannot be assumed irrelevant, nor both 0 and -1.
        overlap = {_MEANINGS.get(word) for word in relevant} & {_MEANINGS.get(word) for word in irrelevant}
        if {"0", "-1"} <= irrelevant or overlap - {None}:
            raise TriageError(
                f"Column {name!r} has the values {commonest_values(values)}, and it is not clear which of "
                "them mean irrelevant. Name those in irrelevant_values; the rest stay unlabelled."
            )
    meanings: dict[str, Label] = dict.fromkeys(maybe, "maybe")
    meanings.update(dict.fromkeys(irrelevant, "irrelevant"))
    meanings.update(dict.fromkeys(relevant, "relevant"))
    return meanings


def _may_hold_labels(name: str, values: Sequence[str], is_narrow: bool) -> bool:
    found = _decided(values)
    if _HINT.search(column_key(name)):
        return bool(found) and (len(found) <= 10 or column_key(name) in _PLAIN_COLUMNS)
    return is_narrow and bool(found & _MEANINGS.keys()) and len(found) <= 4


def read_label_columns(
    columns: Mapping[str, Sequence[str]], used: Collection[str], choice: LabelChoice
) -> tuple[list[str], list[Label | None], list[str]]:
    """The columns that were read, each row's label, and the columns to ask about if none was read."""
    is_narrow = len(columns) <= _NARROW_TABLE_COLUMNS
    names = [name for name in columns if name not in used and _may_hold_labels(name, columns[name], is_narrow)]
    plain = [name for name in names if column_key(name) in _PLAIN_COLUMNS]
    if choice.column:
        names = plain = [name for name in columns if column_key(name) == column_key(choice.column)][:1]
        if not names:
            raise TriageError(f"The file has no column {choice.column!r}. Its columns are {list(columns)[:60]}.")
    if choice.relevant_values:
        if len(plain or names) != 1:
            raise TriageError(f"Say with label_column which column relevant_values is about: {list(columns)[:60]}.")
        name = (plain or names)[0]
        meanings: dict[str, Mapping[str, Label] | None] = {name: _stated_meanings(name, columns[name], choice)}
    else:
        meanings = {name: _plain_meanings(name, columns[name], bool(choice.column)) for name in plain}
    read = [
        [meaning.get(_value_key(value)) for value in columns[name]] for name, meaning in meanings.items() if meaning
    ]
    rows = [set(labels) for labels in zip(*read, strict=True)]
    if not read or len(read) < len(meanings) or any({"relevant", "irrelevant"} <= row for row in rows):
        return [], [], names
    return list(meanings), [next((label for label in _SPELLINGS if label in row), None) for row in rows], []
