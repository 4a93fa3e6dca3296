"""Prompts from Jinja files.

A template wraps each message in `{% call system() %}`, `user()` or `assistant()`, and may start the
model's reply with `prefill()`. `text()` makes a plain document, sent without the chat template. Text
outside those calls opens the last message, or is the only one. `{{ review | body }}` marks text that may be
shortened to fit the context. Values are never rendered again, so users' text stays text.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from solution.engine.contract import Message, Prompt
from solution.errors import InputError, suggest
from solution.files.text import read_text
from solution.resources import TEMPLATES


@dataclass
class _Parts:
    messages: list[Message] = field(default_factory=list)
    bodies: list[str] = field(default_factory=list)
    prefill: str = ""


_parts: ContextVar[_Parts] = ContextVar("parts")


def _message(role: str, caller: Callable[[], str]) -> str:
    content = caller()
    # A document's parts are joined as they are, so their blank lines matter.
    content = content.removesuffix("\n") if role == "text" else content.strip()
    _parts.get().messages.append(Message(role, content))
    return ""


def _prefill(caller: Callable[[], str]) -> str:
    _parts.get().prefill = caller().removesuffix("\n")
    return ""


def _body(value: object) -> str:
    text = str(value).strip()
    _parts.get().bodies.append(text)
    return text


class Templates:
    """The shipped templates, behind the user's own files of the same names."""

    def __init__(self, override: Path | None = None) -> None:
        self._override = override
        self._environment = jinja2.Environment(
            loader=jinja2.FunctionLoader(self._source),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        roles = {role: partial(_message, role) for role in ("system", "user", "assistant", "text")}
        self._environment.globals.update(roles, prefill=_prefill)
        self._environment.filters["body"] = _body
        if override is not None:
            self._check(override)

    def prompt(self, name: str, /, **values: Any) -> Prompt:
        """Render `name`, such as "shop/choice", to a prompt."""
        parts = _Parts()
        token = _parts.set(parts)
        try:
            loose_text = self._environment.get_template(f"{name}.jinja").render(values)
        except jinja2.TemplateError as error:
            raise InputError(
                f"template {name}.jinja: {error.message}; it is given {', '.join(values)}"
            ) from None
        finally:
            _parts.reset(token)
        *earlier, last = parts.messages or [Message("user", "")]
        if loose_text.strip():
            last = Message(last.role, "\n".join(filter(None, [loose_text.strip(), last.content])))
        return Prompt((*earlier, last), parts.prefill, tuple(parts.bodies))

    def lines(self, name: str, count: int | None = None, /, **values: Any) -> list[str]:
        """Render a template that is a list of phrases, one on each line."""
        lines = [line for line in self.prompt(name, **values).as_text().split("\n") if line.strip()]
        if count is not None and len(lines) != count:
            raise InputError(f"template {name}.jinja: has {len(lines)} lines; it needs {count}")
        return lines

    def _source(self, name: str) -> str | None:
        for folder in (self._override, TEMPLATES):
            if folder is not None and (folder / name).is_file():
                return read_text(folder / name)
        return None

    def _check(self, folder: Path) -> None:
        """A misspelt or broken override is refused now, not ignored or met an hour into a run."""
        names = _template_names(folder)
        if not names:
            raise InputError(
                f"--templates {folder}: no .jinja files there; copy some from {TEMPLATES}"
            )
        shipped = _template_names(TEMPLATES)
        for name in names:
            if name not in shipped and not Path(name).name.startswith("_"):
                raise InputError(
                    f"{folder / name}: overrides no template; {suggest(name, shipped)}"
                )
            try:
                self._environment.get_template(name)
            except jinja2.TemplateSyntaxError as error:
                raise InputError(f"{folder / name}, line {error.lineno}: {error.message}") from None


def _template_names(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.jinja"))
