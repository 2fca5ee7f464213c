#!/usr/bin/python3
"""Has two programs that we did not write judge the workbooks that we create and edit.

LibreOffice must open each one, see the types that we meant, calculate our formulas and leave the
other formulas as they were. Microsoft's Open XML validator must find no new error.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from base import VALIDATOR, BaseJudge, Edit

Address = tuple[str, int, int]
"""A sheet, a row and a column, both counted from 1."""

OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"

# Written to the right of any data, from BA1.
FIRST_COLUMN = 53
VALUES = ["=1+1", "R&D <_x0041_>", 20.5, True, {"date": "2027-01-31"}]
FORMULAS = ["=BC1*2", '=CONCAT(BA1,"!")', "=YEAR(BE1)", "=ISLOGICAL(BD1)+0"]
EXPECTED: list[list[str | None]] = [["=1+1", "R&D <_x0041_>", "20.5", None, "2027-01-31"], ["41", "=1+1!", "2027", "1"]]


@dataclass(frozen=True)
class Cell:
    value: str
    formula: str | None


def cells_of(path: Path) -> Iterator[tuple[Address, Cell]]:
    """The filled cells of a flat OpenDocument spreadsheet."""
    for table in ElementTree.parse(path).iter(f"{TABLE}table"):
        sheet, row = table.get(f"{TABLE}name", ""), 1
        for line in table.iter(f"{TABLE}table-row"):
            height, column = int(line.get(f"{TABLE}number-rows-repeated", "1")), 1
            for node in line:
                width = int(node.get(f"{TABLE}number-columns-repeated", "1"))
                text = "\n".join("".join(paragraph.itertext()) for paragraph in node.findall(f"{TEXT}p"))
                value = node.get(f"{OFFICE}value") or node.get(f"{OFFICE}date-value") or text
                cell = Cell(value, node.get(f"{TABLE}formula"))
                if cell.value or cell.formula:
                    for down in range(height):
                        yield from (((sheet, row + down, column + across), cell) for across in range(width))
                column += width
            row += height


class Judge(BaseJudge):
    def create(self) -> Path:
        path = self.scratch / "created.xlsx"
        sheets = [{"name": "R&D's", "rows": [["Name", "When"], VALUES, [{"date": "09:30"}]]}, {"rows": []}]
        self.run("workbook", json.dumps(sheets), path).check_returncode()
        for description in self.errors(path):
            self.fail(f"created: validator error: {description}")
        return path

    def candidates(self, path: Path, sheet: str) -> Iterator[Edit]:
        """Further edits, of which a file may refuse some: appended rows, and its first formula overwritten."""
        outline = self.run("read", path, '{"view": "outline"}').stdout
        for place in re.findall(r"^  - Table (.+): ", outline, re.MULTILINE) or [sheet]:
            yield {"op": "append_rows", "in": place, "values": [["Appended"]]}
        shown = self.run("read", path, '{"formulas": true}').stdout
        for section in shown.split("## ")[1:]:
            header = re.search(r"^\| \|.*", section, re.MULTILINE)
            if header and (row := re.search(r"^\|(\d+)(.*?)\|=", section, re.MULTILINE)):
                column = header[0].split("|")[2 + row[2].count("|")].split()[0]
                yield {"op": "set_cells", "in": f"{section.split(' (')[0]}!{column}{row[1]}", "values": [[7]]}
                return

    def edit(self, source: Path, target: Path) -> tuple[str, int] | None:
        """Returns the sheet that got the known cells and how many formulas were overwritten."""
        outline = self.run("read", source, '{"view": "outline"}')
        sheets = re.findall(r"^- (.+?) \((?!chart)", outline.stdout, re.MULTILINE)
        if not sheets:
            print(f"not editable: {source.name}: {outline.stderr.split('.')[0]}")
            return None
        batch: list[Edit] = [
            {"op": "set_cells", "in": f"{sheets[0]}!BA1", "values": [VALUES], "formulas": [[], FORMULAS]}
        ]
        if (done := self.run("edit", source, target, json.dumps(batch))).returncode != 0:
            self.fail(f"{source.name}: {done.stderr}")
            return None
        for edit in self.candidates(source, sheets[0]):
            if self.run("edit", source, target, json.dumps([*batch, edit])).returncode == 0:
                batch.append(edit)
        for description in self.errors(target) - self.errors(source):
            self.fail(f"{source.name}: new validator error: {description}")
        return sheets[0], sum(edit["op"] == "set_cells" for edit in batch[1:])

    def convert(self, paths: list[Path]) -> None:
        profile = f"-env:UserInstallation={(self.scratch / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", "fods", "--outdir", str(self.scratch)]
        subprocess.run([*command, *paths], capture_output=True, check=True)

    def compare(self, source: Path, target: Path, sheet: str, overwritten: int) -> None:
        if not target.with_suffix(".fods").exists():
            self.fail(f"{source.name}: LibreOffice cannot open the edited file")
            return
        before, after = (dict(cells_of(path.with_suffix(".fods"))) for path in (source, target))
        for row, values in enumerate(EXPECTED, 1):
            for column, value in enumerate(values, FIRST_COLUMN):
                cell = after.get((sheet, row, column))
                if value is not None and (cell is None or cell.value != value or bool(cell.formula) != (row == 2)):
                    self.fail(f"{source.name}: row {row}, column {column}: LibreOffice has {cell}, not {value}")
        # Results may follow the cells that were changed; formulas and typed values may not.
        gone = Cell("", None)
        changed = [
            address
            for address, cell in before.items()
            if (after.get(address, gone).formula != cell.formula if cell.formula else after.get(address) != cell)
        ]
        if len(changed) != overwritten:
            self.fail(f"{source.name}: {overwritten} cells were overwritten, but these differ: {changed[:10]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path, help="the built `cli` example")
    parser.add_argument("files", type=Path, nargs="*", help=".xlsx or .xlsm files, besides the one created here")
    parser.add_argument("--validator", type=Path, default=VALIDATOR, help="default: where `npm install` puts it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        judge = Judge(arguments.cli.resolve(), arguments.validator, Path(folder))
        # Copies keep LibreOffice's lock files out of the originals' folder.
        sources = [judge.create(), *(Path(shutil.copy(path, folder)) for path in arguments.files)]
        pairs = [(source, source.with_stem(f"{source.stem}-edited")) for source in sources]
        edited = {pair: result for pair in pairs if (result := judge.edit(*pair))}
        judge.convert([path for pair in edited for path in pair])
        for pair, result in edited.items():
            judge.compare(*pair, *result)
    print(f"{len(edited)} workbooks judged, {judge.failures} failures")
    return 1 if judge.failures or not edited else 0


if __name__ == "__main__":
    sys.exit(main())
