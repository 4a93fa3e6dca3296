"""The next turn of a session: the draft with the highest expected overlap with the true one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from solution.methods.chinese import chinese_drafts, is_chinese_reply, require_chinese, unspaced
from solution.methods.corpus import Corpus
from solution.methods.model import Model
from solution.methods.write import Draft, LikelyReply, distinct_drafts
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.templates import Templates

# Weights of the mixture that stands in for the true reply, chosen on training sessions.
WEIGHTS = {"corpus": 0.4, "neighbours": 0.4, "query": 0.15, "earlier": 0.15, "model": 0.5}
_BIGRAM_WEIGHT = 3.0
_REPLY_CHARACTERS = 12
_RETRIEVED = 40
_PRIOR_REPLIES = 2000
_CONTEXT_CHARACTERS = 200
_PLAIN_TOKENS = 64


class ReplyAnswerer(Answerer[list[str]]):
    def __init__(self, templates: Templates, corpus: Corpus | None, *, plain: bool) -> None:
        self._templates, self._corpus, self._plain = templates, corpus, plain
        self._model_writes = False
        self._usual = [pair.reply for pair in corpus.sample(_PRIOR_REPLIES)] if corpus else []
        self._prior = LikelyReply()
        self._prior.add([_grams(reply) for reply in self._usual], WEIGHTS["corpus"])

    def prepare(self, model: Model) -> None:
        self._model_writes = require_chinese(model, self._templates, has_corpus=self._corpus is not None)

    def answers(self, question: list[str], model: Model) -> Iterator[Answer]:
        context = list(map(unspaced, question))
        likely, retrieved = self._retrieve(context)
        stock = Answer(self._templates.lines("multiturn/stock_reply")[0], {"source": "stock"}, UNUSABLE)
        cheap = _best(retrieved, likely, context) or stock
        yield cheap
        if not self._model_writes:
            return
        prompt = self._templates.prompt("multiturn/reply", context=context)
        texts = [unspaced(model.write(prompt, _PLAIN_TOKENS))] if self._plain else chinese_drafts(model, prompt)
        written = [re.sub(r"^[甲乙][:：]", "", text) for text in texts if is_chinese_reply(text)]
        likely.add([_grams(text) for text in written], WEIGHTS["model"])
        drafts = [Draft(text, "model") for text in written]
        best = _best(drafts if self._plain else drafts + retrieved, likely, context) if drafts else None
        yield best or replace(cheap, marks=UNUSABLE)

    def _retrieve(self, context: list[str]) -> tuple[LikelyReply, list[Draft]]:
        likely = self._prior.copy()
        likely.add([_grams(context[-1])], WEIGHTS["query"])
        likely.add([_grams(text) for text in context[:-1]], WEIGHTS["earlier"])
        if self._corpus is None:
            return likely, []
        whole = "，".join(context)[-_CONTEXT_CHARACTERS:]
        neighbours = [pair.reply for pair in self._corpus.search(context[-1], _RETRIEVED)]
        likely.add([_grams(text) for text in neighbours], WEIGHTS["neighbours"])
        on_topic = [pair.reply for pair in self._corpus.search(whole, _RETRIEVED, field="reply")]
        return likely, [Draft(text, "corpus") for text in neighbours + on_topic or self._usual[:_RETRIEVED]]


def _best(drafts: Sequence[Draft], likely: LikelyReply, context: list[str]) -> Answer | None:
    def worth(draft: Draft) -> float:
        characters, pairs = list(draft.text), _grams(draft.text)[len(draft.text) :]
        overlap = likely.expected_f1(characters, _REPLY_CHARACTERS)
        return overlap + _BIGRAM_WEIGHT * likely.expected_f1(pairs, _REPLY_CHARACTERS)

    best = max((draft for draft in distinct_drafts(drafts) if draft.text not in context), key=worth, default=None)
    return Answer(best.text, {"source": best.source, "expected_overlap": round(worth(best), 3)}) if best else None


def _grams(text: str) -> list[str]:
    """Characters, then pairs of them."""
    return [*text, *(text[at : at + 2] for at in range(len(text) - 1))]
