"""LibreOffice's reading of a document, by way of the office crate's judge."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Literal

from .prerequisites import REPOSITORY

RESOLVE = REPOSITORY / "crates" / "office" / "tests" / "judge" / "resolve.py"


@cache
def text_after(decision: Literal["accept", "reject"], document: bytes) -> str:
    """The text once every tracked change has been accepted, or rejected."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "document.docx"
        path.write_bytes(document)
        resolved = subprocess.run([RESOLVE, decision, path], capture_output=True, encoding="utf-8", check=False)
    needs = "Debian: libreoffice-writer-nogui and python3-uno"
    assert resolved.returncode == 0, f"LibreOffice ({needs}) did not open the document:\n{resolved.stderr}"
    return resolved.stdout
