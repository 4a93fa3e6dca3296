"""A comparison as a table for the terminal, a spreadsheet, a README or a paper."""

import re
from collections.abc import Iterator, Sequence

from solution.files.tables.cells import csv_text
from solution.runs.comparison import Comparison, Line
from solution.runs.scorecard import Table
from solution.runs.statistics import Estimate

TITLE = "Mean over tasks (95% interval), and the paired difference from the first run"
_MARKDOWN = {ord(special): f"\\{special}" for special in "\\|*_`<["}
_LATEX = {
    **{special: f"\\{special}" for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def as_table(comparison: Comparison) -> Table:
    first, *others = comparison.names
    columns = ["by", "name", "samples", first]
    columns += [heading for name in others for heading in (name, "difference")]
    rows = []
    for line in comparison.lines():
        cells = [line.level, line.name, str(line.samples)]
        cells += [_shown(estimate, sign) for estimate, sign in _estimates(line)]
        rows.append(cells + ["unscored"] * (len(columns) - len(cells)))
    return Table(TITLE, columns, rows)


def as_csv(comparison: Comparison) -> str:
    """A number in each cell, so that it can be plotted."""
    headings = [comparison.names[0]]
    headings += [h for name in comparison.names[1:] for h in (name, f"{name} difference")]
    rows: list[Sequence[object]] = [
        ["by", "name", "samples", *(h + end for h in headings for end in ("", " low", " high"))]
    ]
    for line in comparison.lines():
        numbers = (number for e, _ in _estimates(line) for number in (e.value, e.low, e.high))
        cells = [line.level, line.name, line.samples]
        cells += ["" if number is None else f"{number:.4f}" for number in numbers]
        rows.append(cells + [""] * (len(rows[0]) - len(cells)))
    return csv_text(rows, line_ending="\n")


def as_markdown(comparison: Comparison) -> str:
    table = as_table(comparison)

    def row(cells: Sequence[str]) -> str:
        escaped = (" ".join(cell.split()).translate(_MARKDOWN) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    rule = "|---|---" + "|--:" * (len(table.columns) - 2) + "|"
    caption = " ".join(filter(None, [f"{TITLE}.", comparison.caveat]))
    return "\n".join([row(table.columns), rule, *map(row, table.rows), "", caption, ""])


def as_latex(comparison: Comparison) -> str:
    """For the booktabs package."""
    table = as_table(comparison)

    def row(cells: Sequence[str]) -> str:
        escaped = (" ".join(cell.split()).translate(str.maketrans(_LATEX)) for cell in cells)
        return re.sub(r"(?<=[( ])-(?=\d)", "$-$", " & ".join(escaped)) + r" \\"

    lines = [f"% {' '.join(note.split())}" for note in (TITLE, comparison.caveat) if note]
    lines += [rf"\begin{{tabular}}{{ll{'r' * (len(table.columns) - 2)}}}", r"\toprule"]
    lines.append(row(table.columns))
    for at, cells in enumerate(table.rows):
        lines += [r"\midrule"] if not at or cells[0] != table.rows[at - 1][0] else []
        lines.append(row(cells))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _estimates(line: Line) -> Iterator[tuple[Estimate, str]]:
    """In the order of the columns, each with its format's sign."""
    for at, score in enumerate(line.scores):
        yield score, ""
        if at:
            yield line.differences[at - 1], "+"


def _shown(estimate: Estimate, sign: str) -> str:
    value = f"{estimate.value:{sign}z.3f}"
    if estimate.low is None:
        return value
    return f"{value} ({estimate.low:{sign}z.2f} to {estimate.high:{sign}z.2f})"
