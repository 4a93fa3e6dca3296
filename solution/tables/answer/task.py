"""The `answer` task."""

from collections import Counter
from typing import ClassVar

from pydantic import Field

from solution.files.tables import Sheet
from solution.methods.encoder import EncoderPair
from solution.methods.words import f1_of_counts, words_of
from solution.products.table import ProductTable
from solution.runs.family import Answerer
from solution.runs.scorecard import SampleScore, Scorecard, mean, metrics_table
from solution.tables.answer.answerer import Inquiry, QuestionAnswerer
from solution.tables.columns import plain_texts, true_column
from solution.tables.rows import Answered, Row
from solution.tables.settings import TableSettings
from solution.tables.task import TableTask
from solution.templates import Templates


class AnswerSettings(TableSettings):
    question: str | None = Field(None, description="The column of shoppers' questions.")


class AnswerTask(TableTask[Inquiry, AnswerSettings]):
    """Add an answer to each row's question and its evidence, both empty where the text does not say."""

    name = "answer"
    settings_type = AnswerSettings
    row_type = Row[Inquiry]
    output_type = dict[str, str | None]
    methods: ClassVar = {
        "written": "The model picked a passage, and answered from it",
        "quoted": "The model picked a passage, which stands as the answer",
        "abstained": "The model found that the text does not say",
        "empty": "It was left empty",
    }

    def questions(
        self, sheet: Sheet, settings: AnswerSettings, table: ProductTable
    ) -> list[Inquiry]:
        return list(
            map(Inquiry, sheet.column(settings.question or ""), plain_texts(sheet, settings))
        )

    def truths(self, sheet: Sheet, settings: AnswerSettings) -> list[str]:
        return [cell.strip() for cell in true_column(sheet, settings.truth, "true_answer") or []]

    def answerer(self, settings: AnswerSettings) -> Answerer[Inquiry]:
        examples = [(row.asked, row.truth) for row in self.labelled(settings)]
        return QuestionAnswerer(Templates(settings.templates), EncoderPair.load(settings), examples)

    def columns(self, answered: Answered[Inquiry]) -> list[dict[str, str | None]]:
        return [{name: p.output.get(name) for name in ("answer", "evidence")} for _, p in answered]

    def score(self, answered: Answered[Inquiry], settings: AnswerSettings) -> Scorecard:
        samples = [
            SampleScore(
                p.id,
                "\n".join([row.asked.question, *row.asked.texts]),
                row.truth,
                None
                if row.truth is None
                else float(bool(row.truth) == bool(p.output.get("answer"))),
            )
            for row, p in answered
        ]
        overlaps = [
            f1_of_counts(Counter(words_of(p.output["answer"])), Counter(words_of(row.truth)))
            for row, p in answered
            if row.truth and p.output.get("answer")
        ]
        score = mean([sample.score for sample in samples])
        metrics = {
            "answers_or_abstains_rightly": score,
            "answered_where_the_text_says": mean([s.score for s in samples if s.reference]),
            "abstained_where_it_does_not": mean([s.score for s in samples if not s.reference]),
            "word_f1_of_answers": mean(overlaps),
        }
        tables = [] if score is None else [metrics_table(metrics)]
        return Scorecard("answers or abstains rightly", score, metrics, samples, tables)


ANSWER = AnswerTask()
