"""Fixed phrases in the shopper's language. The model translates each once."""

from solution.chatbot.catalog import one_line
from solution.chatbot.passages import ADDRESS
from solution.engine.contract import EngineError
from solution.methods.model import Model
from solution.templates import Templates

UNTRANSLATED = "untranslated"
_PHRASE_TOKENS = 64


class Phrasebook:
    """Only templates' own phrases come here, in a closed list of languages, so it stays small."""

    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._known: dict[tuple[str, str], str] = {}

    def translate(self, model: Model, language: str, phrase: str) -> str:
        if (language, phrase) not in self._known:
            text = translation_of(self._templates, model, language, phrase)
            if not text or "(" in text:  # brackets would pass for a search's
                model.marks.add(UNTRANSLATED)
                return phrase
            self._known[language, phrase] = text if phrase[-1] in ".?!" else text.rstrip(".:。： ")
        return self._known[language, phrase]


def translation_of(templates: Templates, model: Model, language: str, text: str) -> str | None:
    prompt = templates.prompt("chatbot/phrase", language=language, phrase=text)
    try:
        said = one_line(model.generate(prompt, _PHRASE_TOKENS, stop=("\n",)))
    except EngineError:
        return None
    return None if ADDRESS.search(said) or model.deadline.passed else said
