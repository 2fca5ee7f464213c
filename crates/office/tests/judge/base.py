"""What the judges share: running our `cli` example and the Open XML validator, and counting failures."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

Edit = dict[str, object]

VALIDATOR = Path(__file__).parent / "node_modules" / ".bin" / "ooxml-validator"


@dataclass
class BaseJudge:
    cli: Path
    validator: Path
    scratch: Path
    failures: int = field(default=0, init=False)

    def fail(self, message: str) -> None:
        self.failures += 1
        print(f"FAIL {message}", flush=True)

    def run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([self.cli, *map(str, arguments)], capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1) or "safety check" in done.stderr:
            self.fail(f"{arguments}: {done.stderr}")
        return done

    def errors(self, path: Path) -> set[str]:
        """By description alone: splitting a run or copying a format repeats whatever was wrong with it."""
        done = subprocess.run([self.validator, path], capture_output=True, text=True, check=False)
        return {error["description"] for error in json.loads(done.stdout)["errors"]}
