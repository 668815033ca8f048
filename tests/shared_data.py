"""Public data that is kept outside the project. Tests that need it skip without it."""

from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")
