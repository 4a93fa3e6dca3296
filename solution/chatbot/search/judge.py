"""The language model's opinion of a search result, worth what it showed on pairs with known answers.

A 360M model says Yes to nearly anything, and larger ones lean either way, so no fixed threshold
would suit them all.
"""

from collections.abc import Sequence

import numpy as np

from solution.chatbot.passages import passages_of
from solution.chatbot.search.index import ProductSearch
from solution.chatbot.search.terms import content_stems, stems
from solution.engine.contract import EngineError
from solution.methods.encoder import Vector
from solution.methods.model import Model
from solution.methods.pick import yes_log_odds
from solution.notices import log
from solution.templates import Templates

_TRIAL_SECONDS = 120.0
# The gap between its mean log-odds for right and wrong products, in standard deviations.
_TRUSTED_ABOVE = 1.8
_MOST_EVIDENCE = 6.0
_PASSAGE_CHARACTERS, _LABEL_CHARACTERS = 90, 24


class ProductJudge:
    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        lines = [line.split(" | ") for line in templates.lines("chatbot/is_wanted_trials")]
        self.trials = [(words, product) for _, words, product in lines]
        self._is_right = np.array([verdict == "Yes" for verdict, *_ in lines])
        self.is_trusted, self._middle, self._slope = False, 0.0, 0.0

    def calibrate(self, model: Model) -> None:
        try:
            odds = self._log_odds(self.trials, model.within(_TRIAL_SECONDS))
        except EngineError as error:
            log.warning("the model's judgement could not be tried, and is not used: %s", error)
            return
        right, wrong = odds[self._is_right], odds[~self._is_right]
        gap, variance = right.mean() - wrong.mean(), (right.var() + wrong.var()) / 2 + 0.1
        self.is_trusted = bool(gap > _TRUSTED_ABOVE * np.sqrt(variance))
        self._middle, self._slope = (right.mean() + wrong.mean()) / 2, gap / variance
        if not self.is_trusted:
            log.info("this model judges products poorly, so the assistant answers by search alone")

    def evidence(
        self, model: Model, search: ProductSearch, words: str, products: Sequence[int]
    ) -> Vector:
        """A log likelihood ratio for each product, if the model's log-odds are normal in each class."""
        odds = self._log_odds([(words, _shown(search, words, at)) for at in products], model)
        return np.asarray(
            np.clip(self._slope * (odds - self._middle), -_MOST_EVIDENCE, _MOST_EVIDENCE)
        )

    def _log_odds(self, pairs: Sequence[tuple[str, str]], model: Model) -> Vector:
        prompts = [
            self._templates.prompt("chatbot/is_wanted", words=w, product=p) for w, p in pairs
        ]
        return yes_log_odds(model, prompts)


def _shown(search: ProductSearch, words: str, product: int) -> str:
    """Its heading, and the shortest passage with most of the words that the heading lacks."""
    heading = search.catalog.heading(product)
    lacking = content_stems(words) - set(stems(heading))
    passages = sorted(passages_of(search.catalog, product), key=len) if lacking else []
    if lacking & set(stems(words)[-1:]):
        # What a thing is may stand under a label such as "Genre:". Prose only mentions a lamp's bulb.
        passages = [text for text in passages if ": " in text[:_LABEL_CHARACTERS]]
    best = max(passages, key=lambda text: len(lacking & set(stems(text))), default="")
    if not lacking & set(stems(best)):
        return heading
    said = best.split()
    first = next(at for at, word in enumerate(said) if lacking & set(stems(word)))
    return f"{heading}. Its page says: {' '.join(said[max(0, first - 5) :])[:_PASSAGE_CHARACTERS]}"
