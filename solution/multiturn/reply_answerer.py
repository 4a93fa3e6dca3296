"""The next turn of a session: the candidate that the model finds most fluent.

Expected overlap with the true reply chooses among the corpus's replies, and where the engine cannot score.
Among the model's candidates its choice was less often acceptable, with no better BLEU. Also asking
the model whether each candidate makes sense gained nothing.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from solution.engine.contract import Prompt
from solution.methods.chinese import (
    chinese_samples,
    greedy_reply,
    least_quoting,
    require_chinese,
    unspaced,
)
from solution.methods.corpus import Corpus
from solution.methods.generate import Candidate, LikelyReply, distinct_candidates, says_again
from solution.methods.model import Model
from solution.methods.pick import likelihoods
from solution.multiturn.limits import latest_turns
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.runs.training_rows import TrainingExample
from solution.templates import Templates

# What each kind of text adds to the chance that a character, or a pair, is in the true reply.
# Fitted by least squares on training sessions, but for the model's, which is a judgement.
_WEIGHTS = {
    "corpus": (0.54, 0.93),
    "neighbours": (0.18, 0.057),
    "query": (0.017, 0.01),
    "query, as we would say it": (0.057, 0.02),
    "our last": (0.054, 0.014),
    "earlier": (0.01, 0.003),
    "model": (0.5, 0.4),
}
# Pairs match a quarter as often, and BLEU-2 counts the two precisions alike.
_PAIR_WORTH = 4.0
# Far below a real reply's length: BLEU is a precision, and longer candidates only diluted it in training.
_REPLY_CHARACTERS = 1.5
_RETRIEVED = 40
_PRIOR_REPLIES = 5000
_COMMON_REPLIES = 8
_OTHER_PERSON = str.maketrans("你我", "我你")
_CONTEXT_CHARACTERS = 200


class ReplyAnswerer(Answerer[list[str]]):
    def __init__(self, templates: Templates, corpus: Corpus | None, *, plain: bool) -> None:
        self._templates, self._corpus, self._plain = templates, corpus, plain
        self._model_writes = False
        self._stock = Answer(templates.lines("multiturn/stock_reply")[0], {"source": "stock"})
        usual = [pair.reply for pair in corpus.sample(_PRIOR_REPLIES)] if corpus else []
        self._common = [reply for reply, _ in Counter(usual).most_common(_COMMON_REPLIES)]
        self._prior = LikelyReply()
        _add(self._prior, "corpus", usual)

    def prepare(self, model: Model) -> None:
        self._model_writes = require_chinese(
            model, self._templates, has_corpus=self._corpus is not None
        )

    def fallback(self, question: list[str]) -> Answer:
        return self._stock

    def answers(self, question: list[str], model: Model) -> Iterator[Answer]:
        question = latest_turns(question, model)
        context = [unspaced(text)[-_CONTEXT_CHARACTERS:] for text in question]
        likely = self._prior.copy()
        _add(likely, "query", context[-1:])
        _add(likely, "query, as we would say it", [context[-1].translate(_OTHER_PERSON)])
        _add(likely, "our last", context[-2:-1])
        _add(likely, "earlier", ["，".join(context[:-2])])
        pairs = self._corpus.search(context[-1], _RETRIEVED) if self._corpus else []
        neighbours = [pair.reply for pair in pairs]
        _add(likely, "neighbours", neighbours)

        retrieved = [Candidate(text, "corpus") for text in neighbours + self._common]
        cheap = _best(retrieved, likely, context) or replace(self._stock, marks=UNUSABLE)
        yield cheap
        if not self._model_writes:
            return

        prompt = self._prompt(question)
        if self._plain:
            text = greedy_reply(model, prompt)
            yield Answer(text, {"source": "model"}) if text else replace(cheap, marks=UNUSABLE)
            return
        candidates = [text for text in chinese_samples(model, prompt) if not _echoes(text, context)]
        written = least_quoting(candidates, context)
        _add(likely, "model", written)
        best = _best([Candidate(text, "model") for text in written], likely, context)
        yield best or replace(cheap, marks=UNUSABLE)
        if len(written) > 1 and model.capabilities.scores_any_text:
            # Sampling's slips of grammar and sense are unlikely tokens, which overlap cannot see.
            [logprobs], tokens = likelihoods(model, [prompt], written)
            fluency = logprobs / tokens
            details = {"source": "model", "logprob_a_token": round(float(fluency.max()), 3)}
            yield Answer(written[fluency.argmax()], details)

    def training_examples(self, question: list[str], reference: str) -> Iterator[TrainingExample]:
        yield TrainingExample(self._prompt(question), unspaced(reference))

    def _prompt(self, turns: list[str]) -> Prompt:
        context = list(map(unspaced, turns))
        return self._templates.prompt("multiturn/reply", context=context, plain=self._plain)


def _best(
    candidates: Sequence[Candidate], likely: LikelyReply, context: list[str]
) -> Answer | None:
    def worth(candidate: Candidate) -> float:
        characters = likely.expected_f1(candidate.text, _REPLY_CHARACTERS)
        return characters + _PAIR_WORTH * likely.expected_f1(
            _pairs(candidate.text), _REPLY_CHARACTERS
        )

    best = max(
        (
            candidate
            for candidate in distinct_candidates(candidates)
            if not _echoes(candidate.text, context)
        ),
        key=worth,
        default=None,
    )
    return (
        Answer(best.text, {"source": best.source, "expected_overlap": round(worth(best), 3)})
        if best
        else None
    )


def _echoes(text: str, context: list[str]) -> bool:
    """Overlap rewards saying the context back, which no reader takes for a reply."""
    return says_again(text, [*context, context[-1].translate(_OTHER_PERSON)])


def _add(likely: LikelyReply, kind: str, texts: Sequence[str]) -> None:
    likely.add(texts, _WEIGHTS[kind][0])
    likely.add(list(map(_pairs, texts)), _WEIGHTS[kind][1])


def _pairs(text: str) -> list[str]:
    return [text[at : at + 2] for at in range(len(text) - 1)]
