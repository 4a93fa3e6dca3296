"""A shop's own words: names that are never translated, and terms with a fixed translation."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from solution.errors import InputError
from solution.files.tables import column_name, read_sheet
from solution.files.tables.delimited import DelimitedFile
from solution.files.text import leading_lines

_TERM_HEADINGS = ("term", "terms", "source", "source_term")
_TRANSLATION_HEADINGS = ("translation", "target", "target_term")
_SPACED_LETTER = r"[^\W\u3040-\u9fff\uac00-\ud7af]"  # of a script in which words stand apart


class Glossary:
    """A term with a translation matches in any case. A name matches as given, or in capitals."""

    def __init__(self, translations: Mapping[str, str]) -> None:
        """A name's translation is empty, or the name itself."""
        self._terms = sorted(translations.items(), key=lambda entry: -len(entry[0]))

    def __or__(self, other: "Glossary") -> "Glossary":
        return Glossary(dict(self._terms) | dict(other._terms))

    def split(self, text: str) -> Iterator[tuple[str, str | None]]:
        """The text in parts, each with its translation if it is a term. Longer terms go first."""
        folded = " ".join(text.casefold().split())
        present = [entry for entry in self._terms if entry[0].casefold() in folded]
        end = 0
        if present:
            for found in re.finditer("|".join(_pattern(*entry) for entry in present), text):
                term, translation = present[(found.lastindex or 1) - 1]
                yield text[end : found.start()], None
                yield found[0], found[0] if translation in ("", term) else translation
                end = found.end()
        yield text[end:], None


def _pattern(term: str, translation: str) -> str:
    words, capitals = (r"\s+".join(map(re.escape, form.split())) for form in (term, term.upper()))
    is_name = translation in ("", term) and not term.islower()
    before = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, term[0]) else ""
    after = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, term[-1]) else ""
    return f"{before}({f'{words}|{capitals}' if is_name else f'(?i:{words})'}){after}"


def read_glossary(
    path: Path, language: str, names: Mapping[str, str], encoding: str | None = None
) -> Glossary:
    """With no header, terms are in the first column and translations in the second.

    `names` gives the name of a language for each of its codes.
    """
    rows = _rows(path, encoding)
    top = next((at for at, row in enumerate(rows) if _is_header(row, names)), None)
    term_place, place = 0, 1
    if top is not None:
        place = _translations_place(path, rows[top], language, names)
        titled = (at for at, cell in enumerate(rows[top]) if column_name(cell) in _TERM_HEADINGS)
        term_place = next(titled, int(place == 0))
        rows = rows[top + 1 :]
    elif crowded := [row for row in rows if len(row) > 2 and any(row[2:])]:
        raise InputError(
            f"--glossary {path}: the row of '{crowded[0][0]}' has more than a term and its "
            "translation; quote a term that holds a comma, or add the header term,translation"
        )
    translations: dict[str, str] = {}
    for row in rows:
        term, translation = ("".join(row[at : at + 1]) for at in (term_place, place))
        if term and translations.setdefault(term, translation) != translation:
            raise InputError(f"--glossary {path}: '{term}' has two translations; remove one")
    if not translations:
        raise InputError(f"--glossary {path}: holds no terms; give one on each line")
    return Glossary(translations)


def _rows(path: Path, encoding: str | None) -> list[list[str]]:
    if path.suffix.lower() in (".xlsx", ".parquet", ".jsonl", ".json"):
        sheet = read_sheet(path, encoding=encoding)
        rows = [sheet.header, *sheet.rows]
    else:
        lines = leading_lines(path, encoding)
        delimiter = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
        rows = [row.value for row in DelimitedFile(path, encoding, delimiter, 1, []).all_rows()]
    return [[" ".join(cell.split()) for cell in row] for row in rows]


def _is_header(row: list[str], names: Mapping[str, str]) -> bool:
    """One known heading of two is not enough: "Chinese,Chinesisch" and "term,Laufzeit" are entries."""
    headings = [column_name(cell) for cell in row if cell]
    known = sum(
        heading in (*_TERM_HEADINGS, *_TRANSLATION_HEADINGS) or heading.replace("_", "-") in names
        for heading in headings
    )
    return known > 1 or (len(headings) != 2 and bool({"term", "terms"} & set(headings)))


def _translations_place(
    path: Path, header: list[str], language: str, names: Mapping[str, str]
) -> int:
    def name_of(code: str) -> str:
        return names.get(code.strip().casefold(), code).casefold()

    headings = [cell.casefold() for cell in header]
    for fitting in (
        [heading == language.casefold() for heading in headings],
        [name_of(heading) == name_of(language) for heading in headings],
        [column_name(heading) in _TRANSLATION_HEADINGS for heading in headings],
    ):
        if any(fitting):
            return fitting.index(True)
    if any(header[1:]):
        raise InputError(f"--glossary {path}: has no column '{language}' or 'translation'; add one")
    return 1
