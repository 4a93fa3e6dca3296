"""Commands for the dimension store."""

from pathlib import Path
from typing import Annotated

import orjson
import typer

from solution.cli.terminal import printable, show_table
from solution.errors import InputError
from solution.files.stored import write_json
from solution.runs.scorecard import Table
from solution.social.dimensions import as_dimension
from solution.social.selection import export_store, import_file, select_dimensions
from solution.social.store import open_store

commands = typer.Typer(help="Manage the judge's dimensions and lists.", no_args_is_help=True)
StorePath = Annotated[
    Path | None,
    typer.Option(help="The store's file. Default: SHOPTALK_STORE, or one in your data folder."),
]


@commands.command()
def add(
    name: str,
    description: Annotated[str, typer.Option(help="What the judge is asked.")],
    low: Annotated[str, typer.Option("--low", "--range-low", help="The lowest score.")] = "0",
    high: Annotated[str, typer.Option("--high", "--range-high", help="The highest score.")] = "10",
    store: StorePath = None,
) -> None:
    """Add a dimension, and print its key."""
    dimension = as_dimension(
        {"name": name, "description": description, "range_low": low, "range_high": high}
    )
    with open_store(store, write=True) as opened:
        pk = opened.save_dimension(dimension)
    print(pk)


@commands.command("list")
def list_all(store: StorePath = None) -> None:
    """List the dimensions and the lists, built-in ones too."""
    with open_store(store) as opened:
        rows = [
            (d.name, f"{d.range_low} to {d.range_high}", pk)
            for pk, d in opened.dimensions().items()
        ]
        lists = [
            (name, ", ".join(d.name for d in opened.by_list_name(name))) for name in opened.lists()
        ]
    show_table(Table("Dimensions", ("name", "range", "key"), rows))
    show_table(Table("Lists", ("name", "dimensions"), lists))


@commands.command()
def show(name: str, store: StorePath = None) -> None:
    """Print a dimension, or a list's dimensions, as JSON that --dimensions reads."""
    _print_json([dimension.model_dump() for dimension in select_dimensions(name, store)])


@commands.command()
def group(name: str, members: list[str], store: StorePath = None) -> None:
    """Make a list of the named dimensions, and print its key."""
    with open_store(store, write=True) as opened:
        pk = opened.save_list(name, opened.keys_of(members))
    print(pk)


@commands.command()
def remove(name: str, store: StorePath = None) -> None:
    """Remove a dimension or a list."""
    with open_store(store, write=True) as opened:
        opened.remove(name)


@commands.command("import")
def import_from(file: Path, store: StorePath = None) -> None:
    """Add an export, or a JSON list of dimensions: all of it or none."""
    with open_store(store, write=True) as opened:
        added = import_file(opened, file)
    print(f"added {added}")


@commands.command()
def export(file: Annotated[Path | None, typer.Argument()] = None, store: StorePath = None) -> None:
    """Write your dimensions and lists to a new JSON file, or to standard output."""
    if file and file.exists():
        raise InputError(f"{file}: exists already; give a new name")
    with open_store(store) as opened:
        exported = export_store(opened)
    if file:
        write_json(file, exported)
    else:
        _print_json(exported)


def _print_json(value: object) -> None:
    print(printable(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()))
