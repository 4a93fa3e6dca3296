"""From a conversation to a plan: the action is picked, and the rest generated and checked."""

import math
from dataclasses import dataclass, replace

from solution.chatbot.carry_over import with_earlier_limits
from solution.chatbot.conditions import written
from solution.chatbot.history import History
from solution.chatbot.intents import Intents
from solution.chatbot.limit_check import LimitCheck
from solution.chatbot.limits import SIZE, Limits
from solution.chatbot.plan import ACTIONS, ENGLISH, Plan, Step, plan_grammar, read_plan
from solution.chatbot.search.index import NAMES_A_PRODUCT_ABOVE, ProductSearch
from solution.chatbot.search.terms import content_stems
from solution.chatbot.unplanned import earlier_subject, own_search
from solution.engine.contract import Prompt
from solution.methods.model import Model
from solution.methods.pick import label_logprobs
from solution.templates import Templates

_PLAN_TOKENS = 64
# Chosen on half of MG-ShopDial's conversations. The model leans to a search whatever is said.
_SEARCH_BIAS = -1.2
_RELATED_ABOVE = 0.25
_LIKELY_ABOVE = math.log(0.15)


@dataclass(frozen=True)
class Planner:
    templates: Templates
    intents: Intents | None
    search: ProductSearch
    history: History

    def prompt(self) -> Prompt:
        catalog = self.search.catalog
        return self.templates.prompt(
            "chatbot/plan",
            transcript=self.history.transcript,
            names=(catalog.departments or catalog.names)[:3] if self.search.is_foreign else [],
            columns=sorted(catalog.numbers),
        )

    def plan(self, model: Model) -> tuple[Plan | None, str]:
        """The checked plan, if the model's text is one, and that text."""
        history, catalog = self.history, self.search.catalog
        action = self._action(model)
        languages = [ENGLISH, *self.templates.lines("chatbot/languages")[0].split()]
        grammar = plan_grammar(action, history, languages)
        text = model.generate(self.prompt(), _PLAN_TOKENS, stop=("\n",), grammar=grammar)
        plan = read_plan(text, catalog, languages)
        if plan is None:
            return None, text
        first, *others = plan.steps
        others = [
            self._as_a_question(step, first)
            for step in others
            if self._is_asked(step, first, plan.language)
        ]
        checked = LimitCheck(
            self.templates, self.search, history, model, plan.language == ENGLISH
        ).checked([first, *others])
        grounded = (self._on_topic(_without_limits(step), plan.language) for step in checked)
        steps = [
            with_earlier_limits(self._unless_repeated(s), history, self.search) for s in grounded
        ]
        return replace(plan, steps=steps), text

    def _as_a_question(self, step: Step, first: Step) -> Step:
        """Beside a question on a product, a search for "storage" or "photo" is another question."""
        may_be_one = step.action == "search" and first.references and self.search.encoder
        if may_be_one and self.search.nearness(step.words) < NAMES_A_PRODUCT_ABOVE:
            return Step("question", step.words, first.references)
        return step

    def _unless_repeated(self, step: Step) -> Step:
        """The same search again would show what the shopper has just turned down."""
        history, asked = self.history, content_stems(step.words)
        is_same = any(asked == content_stems(search.words) for search in history.searches)
        if not (self.intents and step.action == "search" and is_same):
            return step
        logprobs = self.intents.logprobs(history.asked[-1])
        action = max(("cheap", "more"), key=lambda name: logprobs[ACTIONS.index(name)])
        return (
            replace(step, action=action)
            if logprobs[ACTIONS.index(action)] > _LIKELY_ABOVE
            else step
        )

    def _on_topic(self, step: Step, language: str) -> Step:
        """The model may point back in place of naming a subject, omit one, or copy an example's."""
        encoder, said = self.search.encoder, [m.content for m in self.history.transcript]
        if step.action in ("cheap", "more") and step.words.startswith("about "):
            subject = earlier_subject(self.history, self.search)
            return replace(step, action=step.action if subject else "help", words=subject)
        if step.action in ("compare", "recommend") and not step.words:
            asked = content_stems(said[-1])
            columns = (c for c in self.search.catalog.numbers if asked >= content_stems(c) > set())
            return replace(step, words=", ".join(columns))
        if not (
            encoder and step.action in ("search", "policy") and step.words and language == ENGLISH
        ):
            return step
        is_said = content_stems(step.words) & content_stems(" ".join(said))
        if is_said or encoder.cosines([step.words], said).max() > _RELATED_ABOVE:
            return step
        if step.action == "policy":
            return replace(step, words="")
        return own_search(self.history, self.search, step.limits)

    def _is_asked(self, step: Step, first: Step, language: str) -> bool:
        """Given the chance, a model plans a second step for what was said earlier, or never."""
        message = self.history.asked[-1]
        if language != ENGLISH:
            return True
        if step.action != "search" and self.intents:
            return bool(self.intents.logprobs(message)[ACTIONS.index(step.action)] > _LIKELY_ABOVE)
        own = content_stems(step.words) - content_stems(first.words)
        return bool(own) and 2 * len(own & content_stems(message)) >= len(own)

    def _action(self, model: Model) -> str:
        message, scores = self.history.asked[-1], label_logprobs(model, self.prompt(), ACTIONS)
        if self.intents:
            scores = scores + self.intents.logprobs(message)
            scores[ACTIONS.index("search")] += _SEARCH_BIAS
        action = ACTIONS[int(scores.argmax())]
        if action == "help" and self.search.nearness(message) > NAMES_A_PRODUCT_ABOVE:
            return "search"
        return action


def _without_limits(step: Step) -> Step:
    """Code enforces a size or an amount. Left in the words, it would make the judge say No."""
    sizes = tuple(facet for facet in step.limits.facets if facet.name == SIZE)
    kept = f" {step.words} "
    for limit in Limits(step.limits.bounds, sizes).each():
        kept = kept.replace(f" {written('', limit)} ", " ")
    return replace(step, words=kept.strip()) if kept.strip() and step.action == "search" else step
