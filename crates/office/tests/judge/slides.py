#!/usr/bin/python3
"""Has two programs that we did not write judge seeded edits of real presentations.

LibreOffice must open each edited file and find every new text in it. Microsoft's Open XML validator
must find no error that the original did not have.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from base import VALIDATOR, BaseJudge, Edit

CONVERSION_SECONDS = 300
DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
# Each edit writes a word of its own, so that its result can be found again.
MARK = re.compile(r"Mark\d+s(\d+)x")


class Judge(BaseJudge):
    def slide_texts(self, path: Path) -> list[str]:
        """The text of each slide and its notes, as LibreOffice reads it. Empty if it cannot."""
        profile = f"-env:UserInstallation={(self.scratch / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", "fodp", "--outdir", str(self.scratch), str(path)]
        subprocess.run(command, capture_output=True, check=False, timeout=CONVERSION_SECONDS)
        converted = path.with_suffix(".fodp")
        if not converted.exists():
            return []
        return ["".join(page.itertext()) for page in ElementTree.parse(converted).iter(f"{DRAWING}page")]

    def candidates(self, sample: Path, dice: random.Random) -> list[Edit]:
        """Notes for every slide, row edits for every table, and one text edit of each kind."""
        shown = self.run("read", sample, '{"view": "clean", "ids": true}').stdout
        lines = re.findall(r"^\[(s\d+\.\d+)\] (?!\(empty)[^\n\w]*(\w{2,}(?: \w+){0,3})", shown, re.MULTILINE)
        on_notes_page = set(re.findall(r"On the notes page:\n\[(\S+)\]", shown))
        lines = [line for line in lines if line[0] not in on_notes_page]
        dice.shuffle(lines)
        kinds: list[Edit] = [
            {"op": "replace", "text": "@ R&D <revised>"},
            {"op": "replace", "text": "Split\n@<br>here"},
            {"op": "replace", "text": ""},
            {"op": "insert", "text": "**@**\n- item\n  1. step"},
            {"op": "insert", "text": "@", "position": "before"},
            {"op": "delete"},
        ]
        edits = [{**kind, "in": at, "find": find, "occurrence": 1} for kind, (at, find) in zip(kinds, lines)]
        edits += [{"op": "set_notes", "in": at, "text": "@\nSecond"} for at in re.findall(r"Slide \d+ \((s\d+)", shown)]
        for table, header in re.findall(r"^\[(s\d+\.t\d+)\]\n\n(.*)", shown, re.MULTILINE):
            blanks = [""] * (header.count(" | ") - 1)
            edits.append({"op": "set_cell", "in": table, "row": 1, "column": 1, "text": "@"})
            edits.append({"op": "insert_row", "in": table, "row": 1, "cells": [*blanks, "@"]})
            edits.append({"op": "insert_row", "in": table, "cells": ["@", *blanks]})
            edits.append({"op": "delete_row", "in": table, "row": 2})
        return [marked(edit, number) for number, edit in enumerate(edits)]

    def judge(self, sample: Path, seed: int) -> int:
        """Returns how many edits went into the batch that was judged."""
        edited = self.scratch / sample.name
        batch: list[Edit] = []
        for edit in self.candidates(sample, random.Random(f"{seed} {sample.name}")):
            if self.run("edit", sample, edited, json.dumps([*batch, edit])).returncode == 0:
                batch.append(edit)
        if not batch:
            print(f"not editable: {sample.name}")
            return 0
        for description in self.errors(edited) - self.errors(sample):
            self.fail(f"{sample.name}: new validator error: {description}")
        texts = self.slide_texts(edited)
        for mark in MARK.finditer(json.dumps(batch)):
            if mark[0] not in "".join(texts[int(mark[1]) - 1 : int(mark[1])]):
                self.fail(f"{sample.name}: LibreOffice does not show {mark[0]} on slide {mark[1]}")
        return len(batch)


def marked(edit: Edit, number: int) -> Edit:
    """Puts a word that names the edit and its slide in place of `@`."""
    slide = str(edit["in"]).split(".")[0]
    return dict(json.loads(json.dumps(edit).replace("@", f"Mark{number}{slide}x")))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path, help="the built `cli` example")
    parser.add_argument("files", type=Path, nargs="+", help=".pptx files")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--validator", type=Path, default=VALIDATOR, help="default: the one that npm installs here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        judge = Judge(arguments.cli.resolve(), arguments.validator, Path(scratch))
        counts = [count for sample in arguments.files if (count := judge.judge(sample, arguments.seed))]
    print(f"{sum(counts)} edits in {len(counts)} files judged, {judge.failures} failures")
    return 1 if judge.failures or not counts else 0


if __name__ == "__main__":
    sys.exit(main())
