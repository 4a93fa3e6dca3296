"""A shop's text in another language, line by line, checked for lost numbers and model codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from solution.methods.model import Model
from solution.methods.translation import lost_figures, tidy_translation, translation_tokens
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.templates import Templates

LOST_FIGURE = "lost_figure"


@dataclass(frozen=True, slots=True)
class Translation:
    text: str
    language: str


class Translator(Answerer[Translation]):
    def __init__(self, templates: Templates, examples: Sequence[tuple[str, str]] = ()) -> None:
        self._templates, self._examples = templates, examples
        lines = map(str.split, templates.lines("catalog/languages"))
        self._names = {code.casefold(): name for name, *codes in lines for code in (name, *codes)}

    def last_resort(self, question: Translation) -> Answer:
        return Answer("")

    def answers(self, question: Translation, model: Model) -> Iterator[Answer]:
        yield Answer("", {"method": "empty"})
        if not question.text.strip():
            return
        language = self._names.get(question.language.strip().casefold(), question.language)
        lines: list[str] = []
        for source in question.text.splitlines():
            line = self._translate(source.strip(), language, model) if source.strip() else ""
            if line is None:
                yield Answer("", {"method": "empty"}, UNUSABLE)
                return
            lines.append(line)
            translation = "\n".join(lines).strip()
            lost = lost_figures(question.text, translation)
            details = {"method": "written", **({"lost": lost} if lost else {})}
            yield Answer(translation, details, (LOST_FIGURE,) * bool(lost))

    def _translate(self, text: str, language: str, model: Model) -> str | None:
        prompt = self._templates.prompt(
            "catalog/translate", text=text, language=language, examples=self._examples
        )
        written = model.write(prompt, translation_tokens(text, language), stop=("\n",))
        return tidy_translation(written, text, language) or None
