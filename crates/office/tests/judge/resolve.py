#!/usr/bin/python3
"""Prints the text that LibreOffice gives for a document with all its tracked changes accepted or rejected."""

import argparse
from pathlib import Path

import libreoffice


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("decision", choices=sorted(libreoffice.COMMANDS))
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    with libreoffice.writer() as writer:
        print(writer.text(arguments.file, arguments.decision))


if __name__ == "__main__":
    main()
