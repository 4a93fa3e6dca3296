"""The true reply among candidates.

Beside the likelihood, few-shot chats and asking for the best candidate's label added nothing, nor
did setting it against another chat's context, or scaling it by its spread.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import orjson

from solution.engine.contract import Deadline, EngineTimeoutError, Scoring
from solution.methods.chinese import has_chinese, unspaced, writes_chinese
from solution.methods.encoder import Vector
from solution.methods.fusion import Signals, fuse, spread
from solution.methods.model import PARTIAL, SHORTLISTED, Model
from solution.methods.pick import (
    MOST_LABELS,
    best_first,
    label_logprobs,
    likelihoods,
    one_token_labels,
    softmax,
)
from solution.methods.specialists import Matcher
from solution.methods.specialists.exchange import by_turns
from solution.multiturn.limits import latest_turns
from solution.multiturn.signals import MatchingSignals, shortlist
from solution.notices import say_once
from solution.runs.family import Answer, Answerer
from solution.templates import Templates

WEIGHTS_FILE = Path(__file__).with_name("select_weights.json")
# Beside the matching signals' sum. `benchmarks.fit_select --model` gives the 3B model more, but at
# that weight a model with weaker Chinese overrules the signals and does worse than none.
_LIKELIHOOD_WEIGHT = 0.7
# From `benchmarks.fit_select --matcher`.
_MATCHER_WEIGHT, _SIGNALS_BESIDE_A_MATCHER = 0.51, 0.74
# Where each candidate costs two more readings of the prompt.
_REREAD_SHORTLIST = 5


@dataclass(frozen=True, slots=True)
class SelectQuestion:
    context: list[str]
    candidates: list[str]


class SelectAnswerer(Answerer[SelectQuestion]):
    def __init__(
        self, templates: Templates, signals: MatchingSignals | None, matcher: Matcher | None = None
    ) -> None:
        """With no signals this is plain prompting."""
        self._templates, self._signals, self._matcher = templates, signals, matcher
        self._weights: dict[str, float] = orjson.loads(WEIGHTS_FILE.read_bytes())
        self._reads_chinese = True

    def prepare(self, model: Model) -> None:
        self._reads_chinese = self._signals is None or writes_chinese(model, self._templates)
        if not self._reads_chinese:
            say_once("this model does not know Chinese, so Chinese replies are selected without it")

    def fallback(self, question: SelectQuestion) -> Answer:
        return Answer(0, {"ranking": list(range(len(question.candidates)))})

    def answers(self, question: SelectQuestion, model: Model) -> Iterator[Answer]:
        is_chinese = any(map(has_chinese, question.context + question.candidates))
        context, given = (
            [unspaced(text) if is_chinese else text for text in texts]
            for texts in (latest_turns(question.context, model), question.candidates)
        )
        # An order that comes from the texts alone, so that neither ties nor the model see the file's.
        order = sorted(range(len(given)), key=lambda at: (crc32(given[at].encode()), given[at]))
        candidates = [given[at] for at in order]
        signals = {"matching": self._match(context, candidates, model)}
        yield _answer(signals, order)
        if self._matcher:
            kept = shortlist(candidates, best_first(signals["matching"]))
            scores = self._matcher.scores(by_turns(context), [candidates[at] for at in kept])
            signals["matching"] = _SIGNALS_BESIDE_A_MATCHER * signals["matching"]
            signals |= spread({"specialist": _MATCHER_WEIGHT * scores}, kept, len(candidates))
            yield _answer(signals, order)
        if len(candidates) > 1 and (self._reads_chinese or not is_chinese):
            rereads = self._signals and model.capabilities.scoring is Scoring.REREAD
            most = _REREAD_SHORTLIST if rereads else MOST_LABELS
            if len(candidates) > most:
                model.marks.add(SHORTLISTED)
            best = sorted(best_first(np.sum(list(signals.values()), axis=0))[:most])
            asked = self._ask(context, [candidates[at] for at in best], model)
            yield _answer(signals | spread(asked, best, len(candidates)), order)

    def _match(self, context: list[str], candidates: list[str], model: Model) -> Vector:
        if self._signals is None:
            return np.zeros(len(candidates))
        overlap = self._signals.overlap(context, candidates)
        kept = shortlist(candidates, best_first(overlap))
        if len(kept) < len(candidates):
            model.marks.add(SHORTLISTED)
        half_the_time = Deadline.after(model.deadline.left / 2)
        try:
            found = self._signals.signals(context, [candidates[at] for at in kept], half_the_time)
        except EngineTimeoutError:
            model.marks.add(PARTIAL)
            return overlap
        matched = fuse(found, self._weights, len(kept))
        # The others come after the shortlist, in their rough order.
        scores: Vector = matched.min() - 1 + overlap - overlap.max()
        scores[kept] = matched
        return scores

    def _ask(self, context: list[str], candidates: list[str], model: Model) -> Signals:
        if self._signals and model.capabilities.scores_any_text:
            gain = likelihood_gain(context, candidates, self._templates, model)
            return {"likelihood": _LIKELIHOOD_WEIGHT * gain}
        labels = one_token_labels(range(len(candidates)))
        options = zip(labels, candidates, strict=True)
        prompt = self._templates.prompt("multiturn/select", context=context, options=options)
        return {"label": np.maximum(label_logprobs(model, prompt, labels), -20.0)}


def likelihood_gain(
    context: list[str], candidates: list[str], templates: Templates, model: Model
) -> Vector:
    """Each candidate's log-probability after the context, less that with no context.

    Chance differences add up with the root of a candidate's length, so the gain is divided by that.
    """
    is_chinese = any(map(has_chinese, context + candidates))
    prompts = [
        templates.prompt("multiturn/transcript", context=said, is_chinese=is_chinese)
        for said in ([], context)  # the report takes the last for the model's own answer
    ]
    space = "" if is_chinese else " "
    (alone, after), tokens = likelihoods(
        model, prompts, [f"{space}{text}\n" for text in candidates]
    )
    return np.asarray((after - alone) / np.sqrt(tokens))


def _answer(signals: Signals, order: list[int]) -> Answer:
    scores = np.sum(list(signals.values()), axis=0)
    ranking = [order[at] for at in best_first(scores)]
    details = {
        "source": "+".join(signals),
        "ranking": ranking,
        "confidence": round(float(softmax(scores).max()), 3),
        "signals": {
            name: values[np.argsort(order)].round(2).tolist() for name, values in signals.items()
        },
    }
    return Answer(ranking[0], details)
