"""Settings, all read from the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import platformdirs

DEFAULT_REVIEWER = "user"
ENVIRONMENT = {
    "home": "PUBMED_TRIAGE_HOME",
    "offline": "PUBMED_TRIAGE_OFFLINE",
    "reviewer": "PUBMED_TRIAGE_REVIEWER",
    "exchange": "PUBMED_TRIAGE_EXCHANGE",
    "ncbi_api_key": "NCBI_API_KEY",
    "ncbi_email": "NCBI_EMAIL",
    "openalex_api_key": "OPENALEX_API_KEY",
    "eutils_url": "PUBMED_TRIAGE_EUTILS_URL",
    "openalex_url": "PUBMED_TRIAGE_OPENALEX_URL",
    "icite_url": "PUBMED_TRIAGE_ICITE_URL",
}


@dataclass(frozen=True)
class Settings:
    home: Path
    offline: bool = False
    reviewer: str = DEFAULT_REVIEWER
    exchange: Path | None = None
    """Where set, the only folder that file tools reach."""
    ncbi_api_key: str | None = field(default=None, repr=False)
    ncbi_email: str | None = None
    openalex_api_key: str | None = field(default=None, repr=False)
    eutils_url: str = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
    openalex_url: str = "https://api.openalex.org"
    icite_url: str = "https://icite.od.nih.gov/api"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        given = {name: value for name, key in ENVIRONMENT.items() if (value := environment.get(key, "").strip())}
        home = given.pop("home", None) or platformdirs.user_data_dir("pubmed-triage", appauthor=False)
        exchange = given.pop("exchange", None)
        return cls(
            home=Path(home).expanduser().resolve(),
            offline=given.pop("offline", "0").lower() not in ("0", "false", "no", "off"),
            exchange=Path(exchange).expanduser().resolve() if exchange else None,
            **given,
        )

    def as_environment(self) -> dict[str, str]:
        return {key: str(getattr(self, name) or "") for name, key in ENVIRONMENT.items()}
