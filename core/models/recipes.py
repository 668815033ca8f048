"""Each model's settings, as plain data. Importing this loads no machine-learning library."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pubmed_triage.core.articles import Article

TextField = Literal["title", "journal", "abstract", "mesh", "keywords"]
THESIS_FIELDS: tuple[TextField, ...] = ("title", "journal", "abstract")

BIOMEDBERT = "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract"
SAPBERT = "cambridgeltl/SapBERT-from-PubMedBERT-fulltext"
BIOMED_ROBERTA = "allenai/biomed_roberta_base"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SHORT_NAMES = {"biomedbert": BIOMEDBERT, "sapbert": SAPBERT, "biomed-roberta": BIOMED_ROBERTA, "minilm": MINILM}

_PRESETS: dict[str, dict[str, Any]] = {
    SAPBERT: {"learning_rate": 2e-5, "max_length": 512},
    BIOMED_ROBERTA: {"learning_rate": 2e-5, "max_length": 350, "unfreeze_last_k": 6, "fields": ("abstract",)},
    # MiniLM is small enough to need a larger step than BERT-base.
    MINILM: {"learning_rate": 1e-4, "max_length": 256, "unfreeze_last_k": 6},
}


@dataclass(frozen=True)
class BertSettings:
    """The defaults are the best configuration in Kubkowski's thesis."""

    checkpoint: str = BIOMEDBERT
    fields: tuple[TextField, ...] = THESIS_FIELDS
    max_length: int = 370
    unfreeze_last_k: int = 12
    learning_rate: float = 3e-5
    weight_decay: float = 0.1
    epochs: int | None = None
    """None chooses by the number of labels: see `epochs_for`."""
    batch_size: int = 16
    seed: int = 0

    def epochs_for(self, labels: int) -> int:
        """Four epochs, or as many as make 100 steps: with fewer, fine-tuning ends during warm-up."""
        steps_per_epoch = -(-labels // self.batch_size)
        return self.epochs or min(40, max(4, -(-100 // steps_per_epoch)))


def full_name(checkpoint: str) -> str:
    return SHORT_NAMES.get(checkpoint.lower(), checkpoint)


def shown_name(checkpoint: str) -> str:
    """For reports that are passed on: a folder's name, without the path to it."""
    return Path(checkpoint).name if Path(checkpoint).is_absolute() else checkpoint


def bert_settings(checkpoint: str | None = None, **given: Any) -> BertSettings:
    """The checkpoint's preset, overridden by every setting that is not None."""
    name = full_name(checkpoint or BIOMEDBERT)
    chosen = {key: value for key, value in given.items() if value is not None}
    return BertSettings(checkpoint=name, **(_PRESETS.get(name, {}) | chosen))


@dataclass(frozen=True)
class GcnSettings:
    checkpoint: str = MINILM
    epochs: int = 200
    learning_rate: float = 0.01
    use_edges: bool = True
    seed: int = 0


@dataclass(frozen=True)
class ClassicalSettings:
    learner: Literal["logistic", "forest"] = "logistic"
    weighting: Literal["counts", "tfidf"] = "tfidf"
    longest_ngram: int = 1
    cleaning: Literal["none", "clean", "lemmatise"] = "clean"
    seed: int = 0


def article_text(article: Article, fields: tuple[TextField, ...] = THESIS_FIELDS) -> str:
    values = (getattr(article, field) for field in fields)
    return " ".join(value if isinstance(value, str) else "; ".join(value) for value in values if value)


def as_stored(settings: BertSettings | GcnSettings | ClassicalSettings) -> dict[str, Any]:
    family = {BertSettings: "bert", GcnSettings: "gcn", ClassicalSettings: "classical"}[type(settings)]
    return {"family": family} | asdict(settings)
