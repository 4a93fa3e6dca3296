"""The specialists of an assistant or a service, whose questions come a few at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from solution.errors import InputError
from solution.methods.encoder import encoders_on_demand
from solution.methods.specialists import Classifier, Tagger, read_description
from solution.tables.categorize.categorizer import Categorization
from solution.tables.categorize.specialist import ClassifierAnswerer
from solution.tables.categorize.taxonomy import categories_of
from solution.tables.categorize.vote import CategoryVote
from solution.tables.examples import example_bank
from solution.tables.extract.extractor import Extraction, Extractor
from solution.tables.extract.specialist import TaggerAnswerer
from solution.tables.specialists.answerer import Specialist
from solution.tables.specialists.escalation import Escalation, EscalationSettings
from solution.templates import Templates


class SpecialistsSettings(EscalationSettings):
    taxonomy: Path | None = Field(
        None, description="Categories to choose from, a path on each line."
    )
    specialist: list[Path] = Field(
        [], description="A folder from `train extract` or `train categorize`. Repeatable."
    )


class Specialists:
    """Loading them needs no language model."""

    def __init__(self, settings: SpecialistsSettings) -> None:
        folders = {read_description(folder).kind: folder for folder in settings.specialist}
        if len(folders) < len(settings.specialist):
            raise InputError("--specialist: two are for the same job; give one of each kind")
        if "matcher" in folders:
            raise InputError(
                f"--specialist {folders['matcher']}: a live chat streams one reply, so a matcher has "
                "none to choose from; give it to `select`"
            )
        self._tagger: TaggerAnswerer | None = None
        self._classifier: ClassifierAnswerer | None = None
        self.escalations: dict[type, Escalation] = {
            kind: Escalation(settings.escalate) for kind in (Extraction, Categorization)
        }
        self.fields: Sequence[str] = ()
        templates, encoders = Templates(settings.templates), encoders_on_demand(settings)
        if folder := folders.get("extract"):
            tagger, extractor = Tagger.load(folder), None
            if settings.escalate:
                extractor = Extractor(templates, example_bank(tagger.examples), encoders)
            self._tagger, self.fields = TaggerAnswerer(tagger, extractor), tagger.fields
        if folder := folders.get("categorize"):
            classifier, helper = Classifier.load(folder), None
            categories = categories_of(settings.taxonomy, classifier.labels, settings.encoding)
            if settings.escalate:
                helper = CategoryVote(templates, categories, example_bank(classifier.examples))
            self._classifier = ClassifierAnswerer(classifier, categories, helper)

    def for_question(self, question: object) -> Specialist[Any, Any] | None:
        """A request for a field that the tagger does not know goes whole to the language model."""
        if isinstance(question, Extraction):
            return self._tagger if self._tagger and self._tagger.knows(question) else None
        return self._classifier if isinstance(question, Categorization) else None
