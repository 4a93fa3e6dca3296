"""Tables to standard output, progress and notices to standard error. Users' text stays text."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from solution.runs.family import Prediction
from solution.runs.results import RunResult
from solution.runs.scorecard import Table, show_cell

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPED_WIDTH = 400
_PIPED_UPDATES = 10
_LONGEST_WORD = 32


def printable(text: str) -> str:
    """Escape sequences in a product title must not drive the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def tell(message: str) -> None:
    print(printable(message).replace("\n", " "), file=sys.stderr, flush=True)


def tell_marks(prediction: Prediction) -> None:
    if prediction.marks:
        tell(f"note: {prediction.status}, marked {', '.join(prediction.marks)}")


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"note: {record.getMessage()}")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total). In a log file the bar is a line for each tenth."""
    if not sys.stderr.isatty():

        def log_line(done: int, total: int) -> None:
            if done == total or done % max(1, total // _PIPED_UPDATES) == 0:
                tell(f"{label} {done}/{total}")

        yield log_line
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=2
    ) as bar:
        task = bar.add_task("loading", total=None)
        yield lambda done, total: bar.update(task, description=label, completed=done, total=total)


def show_table(table: Table) -> None:
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    cells = [[printable(show_cell(value)) for value in row] for row in table.rows]
    shown = RichTable(box=box.SIMPLE_HEAD)
    for at, column in enumerate(table.columns):
        # A table that is too wide wraps between words, or else runs past the edge.
        words = " ".join([column, *(row[at] for row in cells)]).split()
        longest = min(max(map(cell_len, words), default=0), _LONGEST_WORD)
        shown.add_column(Text(printable(column)), overflow="fold", min_width=longest)
    for row in cells:
        shown.add_row(*map(Text, row))
    print(table.title)
    Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH).print(shown, crop=False)


def show_result(result: RunResult) -> None:
    summary = result.summary
    for table in result.scorecard.tables:
        show_table(table)
    counts = [f"{count} {name}" for name, count in summary["status"].items()]
    counts += [f"{count} marked {name}" for name, count in summary["marks"].items()]
    print(f"Overall ({summary['headline']}): {show_cell(result.score)}")
    print(printable(f"{summary['samples']} samples: {', '.join(counts)}"))
    print("Loading {load:.1f} s, answering {answer:.1f} s".format(**summary["seconds"]))
    if (result.folder / "results.csv").exists():
        print(printable(f"Results: {result.folder / 'results.csv'}"))
    print(printable(f"Report: {result.folder / 'report.html'}"))
