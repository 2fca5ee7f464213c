"""Finds what the tests need, and fails with instructions where something is missing."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

INTEROP = Path(__file__).resolve().parent.parent
REPOSITORY = INTEROP.parent.parent
# The first Node that runs TypeScript without a flag. The conformance suite needs 22 too.
OLDEST_NODE = (22, 18)


def _path_from(variable: str, meaning: str) -> Path:
    value = os.environ.get(variable)
    if not value or not Path(value).exists():
        pytest.fail(f"Set {variable} to {meaning}; it is {value!r}.", pytrace=False)
    return Path(value).resolve()


def binary() -> Path:
    return _path_from("MS365_TEST_BINARY", "the ms365-mcp binary that `cargo build` makes")


def contract() -> Path:
    path = _path_from("MS365_TEST_DATA", "the test data folder") / "documents" / "contract-nda.docx"
    if not path.is_file():
        pytest.fail(f"{path} is missing: MS365_TEST_DATA must name the test data folder.", pytrace=False)
    return path


def chromium() -> str:
    found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if found is None:
        pytest.fail("Put Chromium on PATH (Debian: chromium).", pytrace=False)
    return found


@cache
def node() -> str:
    found = shutil.which("node")
    version = subprocess.check_output([found, "--print", "process.versions.node"], text=True) if found else "0"
    if found is None or tuple(map(int, version.split("."))) < OLDEST_NODE:
        pytest.fail("Put Node {}.{} or later on PATH.".format(*OLDEST_NODE), pytrace=False)
    if not (INTEROP / "node_modules").is_dir():
        pytest.fail(f"Run `npm ci` in {INTEROP}.", pytrace=False)
    return found
