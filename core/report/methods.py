"""A methods paragraph that claims only what the project's records show."""

from collections.abc import Sequence
from importlib.metadata import version

from pubmed_triage.core.models.recipes import shown_name
from pubmed_triage.core.stopping import Advice, Screened
from pubmed_triage.core.store.pool import Source
from pubmed_triage.core.store.runs import Run
from pubmed_triage.core.tallies import Prisma

_ORIGINS = {
    "search": "PubMed searches",
    "file": "imported files",
    "citations": "citation searching",
    "sweep": "a model-ranked sweep of PubMed",
}


def methods_paragraph(
    flow: Prisma, sources: Sequence[Source], run: Run | None, screened: Screened, advice: Advice
) -> str:
    origins = {name: flow.found_by.get(kind, 0) for kind, name in _ORIGINS.items()}
    origins["other sources"] = flow.found - sum(origins.values())
    listed = ", ".join(f"{count:,} from {name}" for name, count in origins.items() if count)
    sentences = [
        f"PubMed was searched on {source.updated_at:%Y-%m-%d} with the query {source.identity}."
        for source in sources
        if source.kind == "search" and not source.withdrawn
    ]
    sentences.append(
        f"We identified {flow.found:,} records ({listed or 'none yet'}) and removed {flow.duplicates:,} duplicates."
    )
    if flow.set_aside:
        rules = ", ".join(rule.replace("non_english", "not in English") for rule in flow.set_aside_by_rule)
        sentences.append(f"Before screening, {flow.set_aside:,} records were set aside by rule ({rules}).")
    if screened.sequence and run:
        model = "a linear support vector machine over TF-IDF features of the text, MeSH terms and references"
        if run.kind != "tfidf":
            model += f", combined with a {run.kind} model" + (
                f" ({shown_name(name)})" if (name := run.details["checkpoint"]) else ""
            )
        sentences.append(
            f"{len(screened.sequence):,} records were screened in the order given by pubmed-triage "
            f"{version('pubmed-triage')}, which ranks by active learning with {model}, refitted after every batch."
        )
    sentences.append(
        f"Of {flow.screened:,} records screened, {flow.included:,} were included and {flow.excluded:,} excluded."
    )
    if advice.stop and flow.not_screened:
        sentences.append(
            f"With {flow.not_screened:,} records unread, the hypergeometric test of Callaghan and Müller-Hansen (2020) "
            f"rejected a recall below 95% at the 95% confidence level (p = {advice.p_value:.2g})."
        )
    elif flow.not_screened:
        sentences.append(f"Screening continues: {flow.not_screened:,} records are unread.")
    if flow.undecided:
        sentences.append(f"{flow.undecided:,} records remain undecided.")
    return " ".join(sentences)
