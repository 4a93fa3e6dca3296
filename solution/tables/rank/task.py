"""The `rank` task."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from solution.errors import InputError
from solution.files.tables import Sheet
from solution.methods.encoder import EncoderPair
from solution.methods.pick import best_first
from solution.notices import say_once
from solution.products.table import ProductTable
from solution.runs.family import Paired, Prediction, Runs
from solution.runs.provenance import Sitting
from solution.runs.scorecard import (
    NEVER_WRONG,
    SampleScore,
    SampleView,
    Scorecard,
    mean,
    metrics_table,
)
from solution.tables.columns import plain_texts, true_column
from solution.tables.rank.ranker import Match, Ranker, score_of
from solution.tables.rows import Answered, Row
from solution.tables.run import TableRun
from solution.tables.settings import TableSettings
from solution.tables.task import Corrector, TableTask
from solution.templates import Templates

_PLACES_SCORED = 10


class RankSettings(TableSettings):
    query: str | None = Field(None, description="The column of searches.")


class RankRun(TableRun):
    def _begin(self, sitting: Sitting, todo: Sequence[int]) -> None:
        """Release 0.2 mixed the signals otherwise, and old rows must compare with the new ones."""
        super()._begin(sitting, todo)
        for number, kept in self._done.items():
            if (signals := kept.details.get("signals")) and score_of(signals) != kept.output:
                self._done[number] = replace(kept, output=score_of(signals))
                self._is_journal_stale = True
        self._save_journal()


class RankTask(TableTask[Match, RankSettings]):
    """Add each row's score for its query, from 0 to 1, and its rank among that query's rows."""

    name = "rank"
    settings_type = RankSettings
    row_type = Row[Match]
    run_type = RankRun
    output_type = float
    scale = NEVER_WRONG
    methods: ClassVar = {
        "judged": "The model judged the match",
        "likeness": "Similarity to the query alone, by the sentence encoder or else by words",
        "empty": "The query or the text is empty",
    }

    def questions(self, sheet: Sheet, settings: RankSettings, table: ProductTable) -> list[Match]:
        """Queries that differ only in case or spaces are one, and are asked as first spelt."""
        spellings: dict[str, str] = {}
        queries = (
            spellings.setdefault(" ".join(query.casefold().split()), query.strip())
            for query in sheet.column(settings.query or "")
        )
        texts = ("\n".join(filter(None, texts)) for texts in plain_texts(sheet, settings))
        return list(map(Match, queries, texts))

    def truths(self, sheet: Sheet, settings: RankSettings) -> list[float | None] | None:
        cells = true_column(sheet, settings.truth, "true_score", "true_gain")
        return [read_gain(sheet, row, cell) for row, cell in enumerate(cells, 1)] if cells else None

    def kinds_of(self, truth: float) -> set[Any]:
        return {truth}

    def references(self, rows: Sequence[Row[Match]]) -> list[Any]:
        """Whether each is a match: its gain is over half the highest."""
        middle = max((row.truth or 0 for row in rows), default=0) / 2
        return [None if row.truth is None else row.truth > middle for row in rows]

    def answerer(self, settings: RankSettings) -> Ranker:
        rows = self.examples(settings)
        examples = list(zip((row.asked for row in rows), self.references(rows), strict=True))
        templates, encoders = Templates(settings.templates), EncoderPair.load(settings)
        return Ranker(templates, encoders, examples, is_tuned=bool(settings.adapter))

    def columns(self, answered: Answered[Match]) -> list[dict[str, Any]]:
        ranks: dict[int, int] = {}
        for places in _by_query(answered).values():
            order = best_first(np.array([answered[at][1].output for at in places]))
            ranks |= {places[at]: rank for rank, at in enumerate(order, 1)}
        return [{"score": p.output, "rank": ranks[at]} for at, (_, p) in enumerate(answered)]

    def correctable(self, prediction: Prediction) -> list[str]:
        return ["score"]

    def corrector(self, settings: RankSettings) -> Corrector:
        return _with_score

    def score(self, answered: Answered[Match], settings: RankSettings) -> Scorecard:
        rows = [
            (SampleScore(p.id, f"{row.asked.query}\n{row.asked.text}", row.truth), p)
            for row, p in answered
        ]
        queries = [row.asked.query for row, _ in answered]
        samples = _with_ndcg(rows, queries)
        by_query = {sample.unit: sample.score for sample in samples}
        score = mean(list(by_query.values()))
        metrics = {"ndcg_at_10": score, "queries": len(by_query)}
        return Scorecard("nDCG@10 over queries", score, metrics, samples, [metrics_table(metrics)])

    def view(self, sample: Row[Match], scored: SampleScore, scorecard: Scorecard) -> SampleView:
        return replace(super().view(sample, scored, scorecard), metric="nDCG@10 of its whole query")

    def paired(self, runs: Runs) -> Paired:
        """A query's nDCG depends on which of its rows were ranked."""
        queries = [score.prompt.partition("\n")[0] for score, _ in runs[0]]
        answers = [[prediction for _, prediction in run] for run in runs]
        scores = [_with_ndcg(run, queries) for run in runs]
        return Paired([list(zip(*run, strict=True)) for run in zip(scores, answers, strict=True)])


def _with_score(prediction: Prediction, cells: Mapping[str, str]) -> Prediction:
    with suppress(ValueError):
        if math.isfinite(score := float(cells["score"].replace(",", ".") or 0)):
            return replace(prediction, output=score)
    say_once(f"the corrected score {cells['score']!r} is no number, so its row gets 0; correct it")
    return replace(prediction, output=0.0)


def _with_ndcg(
    rows: Sequence[tuple[SampleScore, Prediction]], queries: Sequence[str]
) -> list[SampleScore]:
    judged = defaultdict(list)
    for query, (sample, prediction) in zip(queries, rows, strict=True):
        if sample.reference is not None:
            judged[query].append((sample.reference, prediction.output))
    scores = {query: ndcg(*zip(*pairs, strict=True)) for query, pairs in judged.items()}
    return [
        replace(sample, score=scores.get(query), unit=query)
        for query, (sample, _) in zip(queries, rows, strict=True)
    ]


def ndcg(gains: Sequence[float], scores: Sequence[float]) -> float | None:
    """Tied scores share their places. None where no order is better than another."""
    if len(gains) < 2 or not any(gains):
        return None
    from sklearn.metrics import ndcg_score

    return float(ndcg_score([gains], [scores], k=_PLACES_SCORED))


def _by_query(answered: Answered[Match]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for at, (row, _) in enumerate(answered):
        places[row.asked.query].append(at)
    return places


def read_gain(sheet: Sheet, row: int, cell: str) -> float | None:
    try:
        gain = float(cell.replace(",", ".")) if cell.strip() else None
    except ValueError:
        gain = math.nan
    if gain is not None and not 0 <= gain < math.inf:
        raise InputError(
            f"{sheet.path}, row {row}: a true gain should be 0 or more, but is {cell!r}"
        )
    return gain


RANK = RankTask()
