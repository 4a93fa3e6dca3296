"""The next turn of a session: the draft with the highest expected overlap with the true one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from solution.methods.chinese import chinese_drafts, is_chinese_reply, require_chinese, unspaced
from solution.methods.corpus import Corpus
from solution.methods.model import Model
from solution.methods.write import Draft, LikelyReply, distinct_drafts
from solution.multiturn.limits import latest_turns
from solution.runs.family import UNUSABLE, Answer, Answerer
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
# Far below a real reply's length: BLEU is a precision, and longer drafts only diluted it in training.
_REPLY_CHARACTERS = 1.5
_RETRIEVED = 40
_PRIOR_REPLIES = 5000
_COMMON_REPLIES = 8
_LONGEST_CLAUSE = 12
_OTHER_PERSON = str.maketrans("你我", "我你")
_CONTEXT_CHARACTERS = 200
_PLAIN_TOKENS = 64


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

    def last_resort(self, question: list[str]) -> Answer:
        return self._stock

    def answers(self, question: list[str], model: Model) -> Iterator[Answer]:
        question = latest_turns(question, model)
        context = [unspaced(text)[-_CONTEXT_CHARACTERS:] for text in question]
        likely = self._prior.copy()
        _add(likely, "query", context[-1:])
        _add(likely, "query, as we would say it", [context[-1].translate(_OTHER_PERSON)])
        _add(likely, "our last", context[-2:-1])
        _add(likely, "earlier", ["，".join(context[:-2])])
        neighbours = (
            [pair.reply for pair in self._corpus.search(context[-1], _RETRIEVED)]
            if self._corpus
            else []
        )
        _add(likely, "neighbours", neighbours)
        retrieved = [Draft(text, "corpus") for text in neighbours + self._common]
        stock = replace(self._stock, marks=UNUSABLE)
        cheap = (
            _best(retrieved + _taking_up(context, neighbours + self._common), likely, context)
            or stock
        )
        yield cheap
        if not self._model_writes:
            return
        prompt = self._templates.prompt("multiturn/reply", context=list(map(unspaced, question)))
        texts = (
            [unspaced(model.write(prompt, _PLAIN_TOKENS))]
            if self._plain
            else chinese_drafts(model, prompt)
        )
        written = [re.sub(r"^[甲乙][:：]", "", text) for text in texts if is_chinese_reply(text)]
        _add(likely, "model", written)
        drafts = [Draft(text, "model") for text in written]
        best = (
            _best(drafts if self._plain else drafts + retrieved, likely, context)
            if drafts
            else None
        )
        yield best or replace(cheap, marks=UNUSABLE)


def _taking_up(context: list[str], replies: Sequence[str]) -> list[Draft]:
    """A short retrieved reply, then a clause from the last two turns, taken up as people do in chat."""
    said = "，".join([*context[-2:-1], context[-1].translate(_OTHER_PERSON)])
    clauses = [
        c for c in re.split(r"\W+", said) if 1 < len(c) <= _LONGEST_CLAUSE and is_chinese_reply(c)
    ]
    short = [reply for reply in dict.fromkeys(replies) if len(reply) <= _LONGEST_CLAUSE // 2]
    return [
        Draft(f"{reply}{'，' * reply[-1].isalnum()}{clause}", "corpus+context")
        for clause in clauses[-5:]
        for reply in short
        if reply not in clause and clause not in reply
    ]


def _best(drafts: Sequence[Draft], likely: LikelyReply, context: list[str]) -> Answer | None:
    def worth(draft: Draft) -> float:
        characters = likely.expected_f1(draft.text, _REPLY_CHARACTERS)
        return characters + _PAIR_WORTH * likely.expected_f1(_pairs(draft.text), _REPLY_CHARACTERS)

    best = max(
        (draft for draft in distinct_drafts(drafts) if draft.text not in context),
        key=worth,
        default=None,
    )
    return (
        Answer(best.text, {"source": best.source, "expected_overlap": round(worth(best), 3)})
        if best
        else None
    )


def _add(likely: LikelyReply, kind: str, texts: Sequence[str]) -> None:
    likely.add(texts, _WEIGHTS[kind][0])
    likely.add(list(map(_pairs, texts)), _WEIGHTS[kind][1])


def _pairs(text: str) -> list[str]:
    return [text[at : at + 2] for at in range(len(text) - 1)]
