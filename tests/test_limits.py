"""Files made to exhaust memory are refused, here under a cap that would expose any that were not."""

import gzip
import subprocess
import sys
import zipfile

import pytest

CAPPED = """
import resource, sys
from pathlib import Path
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.reading import read_file
import psutil
room = psutil.Process().memory_info().vms + 400 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (room, room))
try:
    read_file(Path(sys.argv[1]))
except TriageError as error:
    print(error)
"""


def packed(opening, filling, megabytes):
    return gzip.compress(opening) + gzip.compress(filling * (2**20 // len(filling))) * megabytes


def zip_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(510):
            member.write(bytes(2**20))


def sparse_file(path):
    with path.open("wb") as stream:
        stream.truncate(501 * 2**20)


ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
BOMBS = {
    "gzip": (lambda path: path.write_bytes(packed(b"pmid\n", b"1\n", 5000)), "unpacks to more"),
    "short lines": (lambda path: path.write_bytes(packed(b"pmid\n", b"1\n", 30)), "more than"),
    "zip": (zip_bomb, "unpacks to more"),
    "large": (sparse_file, "larger than the limit"),
    "entities": (
        lambda path: path.write_text(
            f'<!DOCTYPE x [<!ENTITY e0 "a">{ENTITIES}]><PubmedArticleSet>&e10;</PubmedArticleSet>'
        ),
        "entities",
    ),
    "external entity": (
        lambda path: path.write_text(
            '<!DOCTYPE x [<!ENTITY e SYSTEM "other.txt">]><PubmedArticleSet>&e;</PubmedArticleSet>'
        ),
        "entities",
    ),
    "nesting": (lambda path: path.write_bytes(packed(b"<PubmedArticleSet>", b"<a>", 300)), "too large"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused(tmp_path, name):
    make, cause = BOMBS[name]
    make(tmp_path / "bomb")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, tmp_path / "bomb"], capture_output=True, text=True, timeout=120
    )
    assert cause in done.stdout, done.stderr[-500:]


def test_an_overlong_text_costs_only_its_own_record(chat, saved):
    reply = chat("import_file", path=str(saved("a.csv", f"title,abstract\nLong,{'x' * 100_001}\nShort,y")))
    assert reply["added"] == 1 and "100,000 characters" in reply["skipped"][0]["reason"]
