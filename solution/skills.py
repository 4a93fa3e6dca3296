"""Everything that one loaded model can be asked, for the Python API, the terminal and the service."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from solution.catalog.answering import Inquiry, QuestionAnswerer
from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.settings import CatalogSettings, shop_assistant
from solution.catalog.categorizing import Categorization, Categorizer
from solution.catalog.extracting import Extraction, Extractor
from solution.catalog.ranking import Match, Ranker
from solution.catalog.taxonomy import read_taxonomy
from solution.catalog.translating import Translation, Translator
from solution.errors import InputError
from solution.methods.encoder import EncoderPair
from solution.methods.model import Model
from solution.methods.talk import Talk
from solution.persona.chat import ChatAnswerer
from solution.persona.knowledge import open_graph
from solution.persona.task import PersonaSettings
from solution.runs.family import Answer, Answerer
from solution.runs.solver import Solver
from solution.shop.answering import Asked
from solution.shop.task import SHOP, ShopSettings
from solution.templates import Templates


class TalkSettings(CatalogSettings):
    persona: list[str] = Field([], description="A statement about the speaker. Repeatable.")


class ChatSettings(TalkSettings, PersonaSettings):
    pass


class AssistantSettings(TalkSettings, ShopSettings):
    taxonomy: Path | None = Field(
        None, description="Categories to choose from, a path on each line."
    )


class Skills(Answerer[Any]):
    """Hands each question to the answerer of its kind."""

    def __init__(self, settings: AssistantSettings, catalog: Catalog | None) -> None:
        templates, encoders = Templates(settings.templates), EncoderPair.load(settings)
        self._answerers: dict[type, Answerer[Any]] = {
            Asked: SHOP.answerer(settings),
            Extraction: Extractor(templates),
            Match: Ranker(templates, encoders),
            Translation: Translator(templates),
            Inquiry: QuestionAnswerer(templates, encoders),
            Talk: _talker(settings, catalog, None),
        }
        if settings.taxonomy:
            paths = list(read_taxonomy(settings.taxonomy, settings.encoding))
            self._answerers[Categorization] = Categorizer(templates, paths, encoders)

    def check(self, question: Any) -> None:
        """Raise InputError for a question that these settings cannot answer."""
        if type(question) not in self._answerers:
            raise InputError("there are no categories to choose from; start with --taxonomy FILE")

    def prepare(self, model: Model) -> None:
        for answerer in self._answerers.values():
            answerer.prepare(model)

    def close(self) -> None:
        for answerer in self._answerers.values():
            answerer.close()

    def answers(self, question: Any, model: Model) -> Iterator[Answer]:
        return self._answerers[type(question)].answers(question, model)

    def last_resort(self, question: Any) -> Answer:
        return self._answerers[type(question)].last_resort(question)


def start_skills(settings: AssistantSettings) -> Solver[Any]:
    Templates(settings.templates)
    SHOP.check(settings)
    catalog = settings.open_catalog()
    return Solver[Any].start_with(lambda: Skills(settings, catalog), settings)


def start_chat(settings: ChatSettings) -> Solver[Talk]:
    Templates(settings.templates)
    talker = _talker(settings, settings.open_catalog(), settings.knowledge)
    return Solver[Talk].start_with(lambda: talker, settings)


def _talker(settings: TalkSettings, catalog: Catalog | None, graph: Path | None) -> Answerer[Talk]:
    if catalog:
        return shop_assistant(settings, catalog)
    templates = Templates(settings.templates)
    return ChatAnswerer(templates, open_graph(graph, settings.encoding), plain=settings.plain)
