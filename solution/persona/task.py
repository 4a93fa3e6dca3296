"""The `persona` task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from solution.methods.corpus import Corpus, within_size_limit
from solution.methods.generate import variety
from solution.persona.answerer import PersonaAnswerer, PlainPersonaAnswerer, PromptTrackAnswerer
from solution.persona.chooser import Chooser
from solution.persona.files import PersonaSample, PersonaTurn, read_pairs, read_turns
from solution.persona.knowledge import open_graph
from solution.persona.metrics import bleu4, normalised_words, uses_persona, word_f1
from solution.runs.family import Answerer, Family, Prediction
from solution.runs.scorecard import (
    NEVER_WRONG,
    SampleScore,
    SampleView,
    Scorecard,
    mean,
    metrics_table,
)
from solution.runs.training_rows import TrainingRow
from solution.settings import Cost, Settings
from solution.templates import Templates


class PersonaSettings(Settings):
    cost = Cost(prefill=1800, decode=64, samples=8)

    corpus: Annotated[Path | None, AfterValidator(within_size_limit)] = Field(
        None, description="Dialogues to draw replies and word statistics from: a file or a folder."
    )
    knowledge: Path | None = Field(
        None, description="A graph of head, relation, tail. Default: a small one."
    )
    prompt_track: bool = Field(
        False, description="Answer as on the prompt track: one API call a turn."
    )


def persona_answerer(settings: PersonaSettings) -> PersonaAnswerer:
    graph = open_graph(settings.knowledge, settings.encoding)
    return PersonaAnswerer(Templates(settings.templates), Chooser(_open_corpus(settings)), graph)


def _open_corpus(settings: PersonaSettings) -> Corpus | None:
    path, encoding = settings.corpus, settings.encoding
    if path is None:
        return None
    return Corpus.open([path], f"persona {encoding}", lambda: read_pairs(path, encoding))


class PersonaTask(Family[PersonaSample, PersonaTurn, PersonaSettings]):
    """Write persona-grounded replies, for the challenge's JSON, ParlAI's text or chat logs."""

    name = "persona"
    settings_type = PersonaSettings
    scale = NEVER_WRONG
    methods: ClassVar = {
        "model": "The model wrote it",
        "corpus": "A reply from the corpus",
        "persona": "A statement of the persona",
        "stock": "A stock reply",
    }

    def read(self, path: Path, settings: PersonaSettings) -> list[PersonaSample]:
        return list(read_turns(path, settings.encoding))

    def question(self, sample: PersonaSample) -> PersonaTurn:
        return sample.turn()

    def check(self, settings: PersonaSettings) -> None:
        _open_corpus(settings)
        if settings.knowledge:
            open_graph(settings.knowledge, settings.encoding)

    def answerer(self, settings: PersonaSettings) -> Answerer[PersonaTurn]:
        if settings.plain:
            return PlainPersonaAnswerer(Templates(settings.templates))
        answerer = persona_answerer(settings)
        return PromptTrackAnswerer(answerer) if settings.prompt_track else answerer

    def training_rows(self, path: Path, settings: PersonaSettings) -> Iterator[TrainingRow]:
        answerer = persona_answerer(settings)
        for sample in read_turns(path, settings.encoding):
            if reply := sample.gold_reference:
                examples = answerer.training_examples(sample.turn(), reply)
                yield TrainingRow.of(examples, [f"{sample.last_heard} {reply}"])

    def view(self, sample: PersonaSample, scored: SampleScore, scorecard: Scorecard) -> SampleView:
        return replace(super().view(sample, scored, scorecard), preview=sample.last_heard)

    def score(
        self, answered: Sequence[tuple[PersonaSample, Prediction]], settings: PersonaSettings
    ) -> Scorecard:
        scores = [
            SampleScore(
                p.id,
                _shown(s),
                s.gold_reference,
                word_f1(p.output, s.gold_reference) if s.gold_reference else None,
            )
            for s, p in answered
        ]
        f1 = mean([score.score for score in scores])
        metrics = {
            "word_f1": f1,
            "bleu_4": mean(
                [bleu4(p.output, s.gold_reference) for s, p in answered if s.gold_reference]
            ),
            **variety([normalised_words(p.output) for _, p in answered]),
            "persona_use": mean([float(uses_persona(p.output, s.persona)) for s, p in answered]),
            "sources": Counter(p.details.get("source", "unknown") for _, p in answered),
            "drafts": sum(p.details.get("drafts", 0) for _, p in answered),
            "rejected": sum((Counter(p.details.get("rejected")) for _, p in answered), Counter()),
        }
        return Scorecard("word F1", f1, metrics, scores, [metrics_table(metrics)])


def _shown(sample: PersonaSample) -> str:
    dialogue = "".join(
        f"\n{utterance.persona_id}: {utterance.text}" for utterance in sample.dialogue
    )
    return f"B's persona: {' '.join(sample.persona)}{dialogue}"


PERSONA = PersonaTask()
