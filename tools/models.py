"""Tools that train and compare models."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.models.recipes import MINILM, GcnSettings, TextField, bert_settings, full_name
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import AnyCase, Limit, Listed, Name, Offset, Project
from pubmed_triage.tools.facts import model_of, recall_statement
from pubmed_triage.tools.replies import Model, Part, Reply, Term

Checkpoint = Annotated[
    str,
    Field(
        max_length=1000,
        description="biomedbert, sapbert, biomed-roberta, minilm, any Hugging Face encoder, or a folder.",
    ),
]
Epochs = Annotated[int, Field(ge=1, le=1000)]
LearningRate = Annotated[float, Field(ge=0, le=1)]
Layers = Annotated[int, Field(ge=0, le=100)]
MaxLength = Annotated[int, Field(ge=8, le=8192)]
Seed = Annotated[int, Field(ge=0, le=2**31)]
Folds = Annotated[int | None, Field(ge=1, le=5, description="Of 5. Default: all, but 1 for a transformer on a CPU.")]


class Comparison(Part):
    folds: int
    average_precision: float
    baseline_average_precision: float
    gain: float
    standard_error: float


class Retrained(Reply):
    model: Model
    metrics: Annotated[dict[str, float] | None, Field(description="On held-out labels, at the `flagged` threshold.")]
    recall_interval: list[float] | None
    reliability: str
    terms_for: list[Term]
    terms_against: list[Term]
    run: int | None = None
    installed: bool = True
    comparison: Annotated[Comparison | None, Field(description="With the fast model, on the same folds.")] = None
    challenger: Annotated[str | None, Field(description="A job that there is no need to wait for.")] = None
    offer: str | None = None


def retrain(
    workspace: Workspace,
    model: Annotated[
        Literal["auto", "tfidf", "bert", "blend", "gcn", "logistic", "forest"],
        AnyCase,
        Field(description="`blend` is bert and tfidf together."),
    ] = "auto",
    run: Annotated[
        int | None, Field(ge=1, le=2**31 - 1, description="Restore this earlier run or contest entrant.")
    ] = None,
    checkpoint: Checkpoint | None = None,
    epochs: Epochs | None = None,
    learning_rate: LearningRate | None = None,
    unfreeze_last_k: Layers | None = None,
    max_length: MaxLength | None = None,
    batch_size: Annotated[int, Field(ge=1, le=1024)] | None = None,
    fields: Annotated[list[TextField], Field(min_length=1), Listed] | None = None,
    seed: Seed | None = None,
    folds: Folds = None,
    only_if_better: Annotated[bool, Field(description="Install it only if it clearly beats the fast model.")] = False,
    project: Project = None,
) -> Retrained:
    """Refit the model and report its cross-validated quality and strongest terms. Plain `retrain` is quick and keeps
    the project's choice of model. Naming a `model` makes it the project's; all but tfidf train as a job, and bert
    takes minutes to hours without a GPU. Scores follow new labels even without this call."""
    from pubmed_triage.core.ranking.evidence import strongest_terms
    from pubmed_triage.core.ranking.scoring import require_scorer
    from pubmed_triage.core.review import open_review
    from pubmed_triage.core.screening import with_texts
    from pubmed_triage.core.training import choosing
    from pubmed_triage.tools.running import start_job

    settings = {
        "checkpoint": checkpoint and choosing.allowed_checkpoint(workspace, checkpoint),
        "epochs": epochs,
        "learning_rate": learning_rate,
        "unfreeze_last_k": unfreeze_last_k,
        "max_length": max_length,
        "batch_size": batch_size,
        "fields": fields and tuple(fields),
        "seed": seed,
    }
    review = with_texts(workspace, open_review(workspace, project))
    extras: dict[str, Any] = {}
    if outcome := choosing.choose_model(workspace, review, model, run, settings, folds, only_if_better):
        trained, is_installed = outcome
        extras = {"run": trained.version, "installed": is_installed, "comparison": trained.details["comparison"]}
    review = open_review(workspace, review.project.name)
    scorer = require_scorer(workspace, review, recalibrate=True)
    if model == "auto" and not run:
        if choosing.wants_challenger(workspace, review):
            arguments = {"model": "bert", "only_if_better": True, "project": review.project.name}
            extras["challenger"] = start_job(workspace.settings, "retrain", arguments).id
        elif offer := choosing.offer(review):
            extras["offer"] = offer
    if not scorer.calibration.metrics:
        workspace.note("There are too few labels to tell how good the model is: that takes 5 of each kind.")
    terms_for, terms_against = strongest_terms(workspace, review, scorer, count=15)
    interval = scorer.calibration.recall_interval
    return Retrained(
        model=model_of(scorer.run),
        metrics=scorer.calibration.metrics,
        recall_interval=list(interval) if interval else None,
        reliability=recall_statement(interval),
        terms_for=[Term(term=term, weight=weight) for term, weight, _ in terms_for],
        terms_against=[Term(term=term, weight=weight) for term, weight, _ in terms_against],
        **extras,
    )


class Spread(Part):
    mean: float
    sd: float | None


class Entrant(Part):
    run: int
    kind: str
    name: str
    folds: int
    validation: dict[str, Spread] | None
    test: Annotated[dict[str, Spread] | None, Field(description="Only for the best of each kind, after selection.")]
    failure: str | None


class Contest(Reply):
    winner: str
    table: list[Entrant]
    total: int
    next_step: str


def compare_models(
    workspace: Workspace,
    models: Annotated[
        Annotated[list[Literal["tfidf", "logistic", "forest", "bert", "gcn"]], Field(min_length=1), Listed] | None,
        Field(description="Default: tfidf, logistic and forest, and bert where there is a GPU or a grid is given."),
    ] = None,
    checkpoints: Annotated[list[Checkpoint], Field(max_length=5), Listed] | None = None,
    learning_rates: Annotated[list[LearningRate], Field(max_length=6), Listed] | None = None,
    unfreeze_last_k: Annotated[list[Layers], Field(max_length=6), Listed] | None = None,
    epochs: Epochs | None = None,
    max_length: MaxLength | None = None,
    folds: Folds = None,
    seed: Seed = 0,
    wandb_project: Annotated[
        Name | None, Field(description="Also send metrics to this Weights & Biases project.")
    ] = None,
    project: Project = None,
    limit: Limit = 15,
    offset: Offset = 0,
) -> Contest:
    """Hold a contest of models on the project's labels, as a job: 15% are held out, 5-fold cross-validation on the
    rest picks the winner by F1, and only then is the hold-out scored. Transformers enter over a grid of checkpoints,
    learning rates and unfrozen layers. It changes no scores: adopt an entrant with retrain(run=...)."""
    from pubmed_triage.core.review import open_review
    from pubmed_triage.core.training import choosing, comparing
    from pubmed_triage.core.training.hardware import has_gpu

    review = open_review(workspace, project)
    review.require_labels(comparing.LABELS_OF_EACH, "A contest")
    has_grid = bool(checkpoints or learning_rates or unfreeze_last_k or epochs or max_length or folds)
    if has_grid and models and not {"bert", "gcn"} & set(models):
        raise TriageError("Checkpoints and the other transformer settings need `bert` or `gcn` among the models.")
    names = [choosing.allowed_checkpoint(workspace, name) for name in checkpoints or ()]
    if wandb_project:
        comparing.require_wandb()
    workspace.require_heavy_job()

    kinds: Sequence[str] = models or ["tfidf", "logistic", "forest", *["bert"] * (has_grid or has_gpu())]
    axes: Iterator[Any] = (axis or [None] for axis in (names, learning_rates, unfreeze_last_k))
    grid = [
        bert_settings(name, learning_rate=rate, unfreeze_last_k=layers, epochs=epochs, max_length=max_length, seed=seed)
        for name, rate, layers in itertools.product(*axes)
    ]
    gcn = GcnSettings(full_name(names[0]) if names else MINILM, seed=seed)
    results = comparing.hold_contest(workspace, review, comparing.entries(kinds, grid, gcn, seed), seed, folds)
    if wandb_project:
        comparing.send_to_wandb(workspace, wandb_project, results)
    return Contest(
        winner=results[0].details["name"],
        table=[Entrant(run=run.version, kind=run.kind, **run.details) for run in results[offset : offset + limit]],
        total=len(results),
        next_step=f"retrain(run={results[0].version}) makes the winner the project's model.",
    )
