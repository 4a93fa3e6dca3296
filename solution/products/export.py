"""One version of a shop's file, with the platform that wrote it."""

import os
from dataclasses import dataclass
from pathlib import Path

from solution.files.tables import Sheet, read_sheet
from solution.products.choices import ColumnChoices
from solution.products.layout import platform_of
from solution.products.platform import Platform, shipped
from solution.products.xml_items import is_xml, read_items

Stamp = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Export:
    sheet: Sheet
    platform: Platform
    stamp: Stamp | None
    ends_a_line: bool  # only of delimited text, where nothing else shows that the last row is whole


def read_export(path: Path, choices: ColumnChoices, encoding: str | None = None) -> Export:
    stamp = stamp_of(path)  # before reading, so that no change is missed
    if is_markup := path.is_file() and is_xml(path):
        sheet = read_items(path)
    else:
        sheet = read_sheet(path, list(filter(None, [choices.title, choices.price])), encoding)
    if choices.fixed:
        platform = choices.fixed.platform
    elif is_markup and not choices.platform:
        platform = shipped("merchant")
    else:
        platform = platform_of(sheet, choices.platform)
    return Export(sheet, platform, stamp, _ends_a_line(path))


def stamp_of(path: Path) -> Stamp | None:
    """What changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _ends_a_line(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 2))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
