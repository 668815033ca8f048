import os
import socket

import pytest
from hypothesis import settings as hypothesis_settings

from pubmed_triage.core.settings import ENVIRONMENT, Settings
from pubmed_triage.core.sources import requesting
from pubmed_triage.server.app import TriageServer
from tests.assistant import PAPERS, connected
from tests.fake_services import FakeServices

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--rounds", type=int, default=1, help="multiplies the crash, concurrency and property tests")
    parser.addoption("--update-snapshots", action="store_true", help="accepts changes to the tools' contracts")


@pytest.fixture
def rounds(request):
    return request.config.getoption("--rounds")


@pytest.fixture(autouse=True)
def no_real_services(request, monkeypatch, tmp_path):
    """Nothing in this process may leave loopback, and a child without settings of its own is offline."""
    if request.node.get_closest_marker("live"):
        return
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost", "::1", None):
            pytest.fail(f"A test tried to reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(requesting, "FIRST_PAUSE_SECONDS", 0.01)
    for name in [*ENVIRONMENT.values(), *(name for name in os.environ if name.lower().endswith("_proxy"))]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PUBMED_TRIAGE_OFFLINE", "1")
    monkeypatch.setenv("PUBMED_TRIAGE_HOME", str(tmp_path / "unused home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def services():
    fake = FakeServices()
    fake.publish(*PAPERS.values())
    yield fake
    fake.close()


@pytest.fixture
def settings(services, tmp_path):
    urls = dict.fromkeys(("eutils_url", "openalex_url", "icite_url"), services.url)
    return Settings(tmp_path / "home", ncbi_api_key="secret-ncbi-key", openalex_api_key="secret-openalex-key", **urls)


@pytest.fixture
def chat(settings):
    with connected(TriageServer(settings)) as assistant:
        yield assistant


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from tests.checkpoints import tiny_checkpoint

    return tiny_checkpoint(tmp_path_factory.mktemp("bert"))
