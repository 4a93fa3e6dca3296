"""Everything that one loaded model can be asked, for the Python API, the terminal and the service."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from solution.chatbot.catalog import Catalog
from solution.chatbot.settings import CatalogSettings, shop_assistant
from solution.client.specialists import Specialists, SpecialistsSettings
from solution.errors import InputError
from solution.files.html import html_to_text
from solution.methods.encoder import EncoderPair, encoders_on_demand
from solution.methods.model import Model
from solution.methods.talk import Talk
from solution.persona.chat import ChatAnswerer
from solution.persona.knowledge import open_graph
from solution.persona.task import PersonaSettings
from solution.runs.family import Answer, Answerer
from solution.runs.solver import Solver
from solution.shop.answering import Asked
from solution.shop.task import SHOP, ShopSettings
from solution.tables.answer.answerer import Inquiry, QuestionAnswerer
from solution.tables.categorize.categorizer import Categorization, Categorizer
from solution.tables.categorize.taxonomy import read_taxonomy
from solution.tables.extract.extractor import Extraction, Extractor
from solution.tables.rank.ranker import Match, Ranker
from solution.tables.translate.translator import Translation, Translator
from solution.templates import Templates

NO_CATEGORIES = "there are no categories to choose from; give --taxonomy or --specialist"


class TalkSettings(CatalogSettings):
    persona: list[str] = Field([], description="A statement about the speaker. Repeatable.")


class ChatSettings(TalkSettings, PersonaSettings):
    pass


class AssistantSettings(SpecialistsSettings, TalkSettings, ShopSettings):
    has_fixed_deadline = False


@dataclass(frozen=True, slots=True)
class Escalated:
    """A specialist's question that is already known to need the language model."""

    question: Extraction | Categorization


class Skills(Answerer[Any]):
    """Hands each question to the answerer of its kind."""

    def __init__(
        self, settings: AssistantSettings, catalog: Catalog | None, specialists: Specialists
    ) -> None:
        templates, encoders = Templates(settings.templates), EncoderPair.load(settings)
        self._specialists, self.catalog = specialists, catalog
        self.extractor = Extractor(templates, encoders=encoders_on_demand(settings))
        self._answerers: dict[type, Answerer[Any]] = {
            Asked: SHOP.answerer(settings),
            Extraction: self.extractor,
            Match: Ranker(templates, encoders),
            Translation: Translator(templates),
            Inquiry: QuestionAnswerer(templates, encoders),
            Talk: _talker(settings, catalog, None),
        }
        if settings.taxonomy and not specialists.for_question(Categorization("")):
            categories = read_taxonomy(settings.taxonomy, settings.encoding)
            self._answerers[Categorization] = Categorizer(
                templates, categories, encoders_on_demand(settings)
            )

    def check(self, question: Any) -> None:
        """Raise InputError for a question that these settings cannot answer."""
        if type(question) not in self._answerers and not self._specialists.for_question(question):
            raise InputError(NO_CATEGORIES)

    def prepare(self, model: Model) -> None:
        for answerer in self._answerers.values():
            answerer.prepare(model)

    def close(self) -> None:
        for answerer in self._answerers.values():
            answerer.close()

    def answers(self, question: Any, model: Model) -> Iterator[Answer]:
        if isinstance(question, Escalated):
            return self._answerer(question.question).answers(question.question, model)
        question = without_html(question)
        answers = self._answerer(question).answers(question, model)
        if self._specialists.for_question(question):
            return self._specialists.escalations[type(question)].of_text(question.text, answers)
        return answers

    def fallback(self, question: Any) -> Answer:
        asked = question.question if isinstance(question, Escalated) else question
        return self._answerer(asked).fallback(asked)

    def _answerer(self, question: Any) -> Answerer[Any]:
        return self._specialists.for_question(question) or self._answerers[type(question)]


def without_html(question: Any) -> Any:
    """As the table commands read their cells. A translation keeps its tags."""
    if isinstance(question, Extraction | Categorization):
        return replace(question, text=html_to_text(question.text))
    if isinstance(question, Inquiry):
        return replace(question, texts=tuple(map(html_to_text, question.texts)))
    return question


def start_skills(
    settings: AssistantSettings, specialists: Specialists | None = None
) -> Solver[Any]:
    Templates(settings.templates)
    SHOP.check(settings)
    catalog = settings.open_catalog()
    if settings.taxonomy:
        read_taxonomy(settings.taxonomy, settings.encoding)
    loaded = specialists or Specialists(settings)
    return Solver[Any].start_with(lambda: Skills(settings, catalog, loaded), settings)


def start_chat(settings: ChatSettings) -> Solver[Talk]:
    Templates(settings.templates)
    talker = _talker(settings, settings.open_catalog(), settings.knowledge)
    return Solver[Talk].start_with(lambda: talker, settings)


def _talker(settings: TalkSettings, catalog: Catalog | None, graph: Path | None) -> Answerer[Talk]:
    if catalog:
        return shop_assistant(settings, catalog)
    templates = Templates(settings.templates)
    return ChatAnswerer(templates, open_graph(graph, settings.encoding), plain=settings.plain)
