"""The `reply` and `select` tasks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, Field

from solution.errors import InputError
from solution.files.conversations.reader import read_conversations, read_corpus
from solution.methods.chinese import session_pairs, unspaced
from solution.methods.corpus import Corpus, within_size_limit
from solution.methods.encoder import assisting_encoder
from solution.methods.generate import variety
from solution.methods.specialists import Matcher, read_description
from solution.multiturn.bleu import SMOOTHING, TOKENISATION, Unit, bleu, tokens_of
from solution.multiturn.files import Selection, read_selections
from solution.multiturn.reply_answerer import ReplyAnswerer
from solution.multiturn.select_answerer import SelectAnswerer, SelectQuestion
from solution.multiturn.signals import MatchingSignals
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
from solution.settings import Cost, MayChange, Settings
from solution.templates import Templates


class CorpusSettings(Settings):
    corpus: Annotated[Path | None, AfterValidator(within_size_limit)] = Field(
        None, description="Training sessions to draw on: a file or a folder."
    )

    def open_corpus(self) -> Corpus | None:
        path = self.corpus
        if path is None:
            return None
        reading = f"sessions {self.encoding}"
        return Corpus.open([path], reading, lambda: session_pairs(path, self.encoding))


class SelectSettings(CorpusSettings):
    cost = Cost(prefill=2000, decode=0)

    specialist: Path | None = Field(
        None, description="A folder from `train matcher`, which helps to choose the reply."
    )


class ReplySettings(CorpusSettings):
    cost = Cost(prefill=1500, decode=28, samples=6)

    with_replies: bool = Field(False, description="Each session's last line is the reference.")
    bleu_unit: Annotated[Unit, MayChange] = Field("character", description="What BLEU counts.")


class ReplySample(BaseModel):
    context: list[str]
    reference: str | None = None


class ReplyTask(Family[ReplySample, list[str], ReplySettings]):
    """Write the next turn of each Chinese chat session."""

    name = "reply"
    settings_type = ReplySettings
    scale = NEVER_WRONG
    methods: ClassVar = {
        "model": "The model wrote it",
        "corpus": "A reply from the corpus",
        "stock": "A stock reply",
    }

    def read(self, path: Path, settings: ReplySettings) -> list[ReplySample]:
        sessions = []
        for record in read_conversations(path, settings.encoding):
            texts = list(record.value.texts)
            if settings.with_replies and len(texts) < 2:
                raise record.error(
                    "with --with-replies a session needs a query and a reply; add a line"
                )
            reference = texts.pop() if settings.with_replies else None
            sessions.append(ReplySample(context=texts, reference=reference))
        return sessions

    def view(self, sample: ReplySample, scored: SampleScore, scorecard: Scorecard) -> SampleView:
        return replace(super().view(sample, scored, scorecard), preview=sample.context[-1])

    def question(self, sample: ReplySample) -> list[str]:
        return sample.context

    def check(self, settings: ReplySettings) -> None:
        settings.open_corpus()

    def answerer(self, settings: ReplySettings) -> Answerer[list[str]]:
        return ReplyAnswerer(
            Templates(settings.templates),
            settings.open_corpus(),
            plain=settings.plain,
        )

    def training_rows(self, path: Path, settings: ReplySettings) -> Iterator[TrainingRow]:
        answerer = self.answerer(settings)
        for conversation in read_corpus(path, settings.encoding):
            *context, reply = conversation.texts
            if context:
                key = unspaced(context[-1] + reply)
                yield TrainingRow.of(answerer.training_examples(context, reply), [key])

    def score(
        self, answered: Sequence[tuple[ReplySample, Prediction]], settings: ReplySettings
    ) -> Scorecard:
        unit = settings.bleu_unit
        replies = [prediction.output for session, prediction in answered if session.reference]
        references = [session.reference for session, _ in answered if session.reference]
        metrics: dict[str, Any] = {
            **{
                f"bleu_{n}": bleu(replies, references, n, unit) if references else None
                for n in range(1, 5)
            },
            "tokenisation": TOKENISATION[unit],
            "smoothing": SMOOTHING,
            **variety([tokens_of(prediction.output, unit) for _, prediction in answered]),
            "sources": Counter(
                prediction.details.get("source", "unknown") for _, prediction in answered
            ),
        }
        scores = [
            SampleScore(
                p.id,
                _shown(s.context),
                s.reference,
                bleu([p.output], [s.reference], 2, unit) if s.reference else None,
            )
            for s, p in answered
        ]
        return Scorecard(
            f"corpus BLEU-2 on {unit}s",
            metrics["bleu_2"],
            metrics,
            scores,
            [metrics_table(metrics)],
        )


class SelectTask(Family[Selection, SelectQuestion, SelectSettings]):
    """Select the true reply among candidates."""

    name = "select"
    settings_type = SelectSettings
    output_type = int
    methods: ClassVar = {
        "matching": "Similarity of words, meaning and style, with no model",
        "matching+likelihood": "How much likelier the model finds it after the context, and its similarity",
        "matching+label": "The model picked a label, and any similarity was added",
        "matching+specialist": "The matcher's score, and similarity, with no language model",
        "matching+specialist+likelihood": "The model's likelihood, the matcher's score and similarity",
        "matching+specialist+label": "The model's label, the matcher's score and similarity",
    }

    def read(self, path: Path, settings: SelectSettings) -> list[Selection]:
        return read_selections(path, settings.encoding)

    def view(self, sample: Selection, scored: SampleScore, scorecard: Scorecard) -> SampleView:
        return replace(super().view(sample, scored, scorecard), preview=sample.context[-1])

    def question(self, sample: Selection) -> SelectQuestion:
        return SelectQuestion(sample.context, sample.candidates)

    def check(self, settings: SelectSettings) -> None:
        if settings.specialist and settings.plain:
            raise InputError("--plain uses no assistance; leave out it or --specialist")
        if settings.specialist:
            read_description(settings.specialist, "matcher")
        settings.open_corpus()

    def answerer(self, settings: SelectSettings) -> Answerer[SelectQuestion]:
        encoder = assisting_encoder(settings, multilingual=True)
        signals = None if settings.plain else MatchingSignals(settings.open_corpus(), encoder)
        matcher = Matcher.load(settings.specialist) if settings.specialist else None
        return SelectAnswerer(Templates(settings.templates), signals, matcher)

    def score(
        self, answered: Sequence[tuple[Selection, Prediction]], settings: SelectSettings
    ) -> Scorecard:
        scores, places = [], []
        for sample, prediction in answered:
            true = sample.true_replies
            listing = "".join(
                f"\n{number}. {text}" for number, text in enumerate(sample.candidates)
            )
            hit = float(prediction.output in true) if true else None
            scores.append(
                SampleScore(
                    prediction.id, f"{_shown(sample.context)}\n{listing}", sample.answer, hit
                )
            )
            ranking = prediction.details.get("ranking", [])
            if true and true <= set(ranking):
                places.append([place for place, index in enumerate(ranking, 1) if index in true])
        metrics = {
            "precision": mean([score.score for score in scores]),
            **{
                f"recall_at_{k}": mean(
                    [sum(p <= k for p in found) / len(found) for found in places]
                )
                for k in (2, 5)
            },
            "mrr": mean([1 / found[0] for found in places]),
            "left_out_with_no_true_reply": sum(sample.answer == [] for sample, _ in answered),
        }
        chosen = {
            p.id: f"{p.output}. {sample.candidates[p.output]}"
            for sample, p in answered
            if p.output in range(len(sample.candidates))
        }
        tables = [metrics_table(metrics)]
        return Scorecard("precision at 1", metrics["precision"], metrics, scores, tables, chosen)


def _shown(context: Sequence[str]) -> str:
    return "\n".join(f"{'BA'[(len(context) - at) % 2]}: {text}" for at, text in enumerate(context))


REPLY, SELECT = ReplyTask(), SelectTask()
