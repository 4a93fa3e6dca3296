"""Flags from a settings class, so that each is declared once."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer
from pydantic.fields import FieldInfo

from solution.settings import Settings

Command = Callable[..., None]
# For commands that load a model but make no run folder.
RUN_ONLY = ("out", "limit", "budget", "retry_failed", "track", "task", "sample", "scoring")
EncodingFlag = Annotated[
    str | None, typer.Option(help=Settings.model_fields["encoding"].description)
]
_CONFIG = Annotated[
    Path | None, typer.Option(help="A TOML file of these settings. Flags override it.")
]


def with_settings(
    *, only: Collection[str] | None = None, without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Replace a command's `settings` parameter by a flag for each field of its class."""

    def decorate(command: Command) -> Command:
        settings_type: type[Settings] = get_type_hints(command)["settings"]
        fields = {
            name: field
            for name, field in settings_type.model_fields.items()
            if name not in without and (only is None or name in only)
        }
        fields = dict(sorted(fields.items(), key=lambda item: item[0] in Settings.model_fields))

        @functools.wraps(command)
        def with_flags(config: Path | None, **arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in fields}
            command(settings=settings_type.load(config, **given), **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        annotations = {
            name: _flag(name, field, is_hidden=name in settings_type.refused)
            for name, field in fields.items()
        } | {"config": _CONFIG}
        flags = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
            for name, annotation in annotations.items()
        ]
        with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in [*own, *flags]}
        return with_flags

    return decorate


def _flag(name: str, field: FieldInfo, *, is_hidden: bool) -> Any:
    """Every flag defaults to None, so that one left out does not override the config file."""
    kind: Any = field.annotation
    shown = not field.default_factory and field.default and kind is not bool
    text = f"{field.description} Default: {field.default}." if shown else field.description
    names = [f"--{name.replace('_', '-')}"] if kind is bool and not field.default else []
    return Annotated[
        kind | None, typer.Option(*names, help=text, show_default=False, hidden=is_hidden)
    ]
