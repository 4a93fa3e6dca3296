"""One turn: plan, check the plan, search, judge, reply."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from solution.chatbot.actions import Actions
from solution.chatbot.history import read_history
from solution.chatbot.intents import Intents
from solution.chatbot.limits import Limits
from solution.chatbot.plan import ENGLISH, Plan
from solution.chatbot.planner import Planner
from solution.chatbot.reply.advice import Advice
from solution.chatbot.reply.phrases import Phrasebook
from solution.chatbot.reply.wording import Reply
from solution.chatbot.reply.writer import Excerpt, Writer
from solution.chatbot.search.judge import ProductJudge
from solution.chatbot.search_log import SearchLog
from solution.chatbot.shop import Shop
from solution.chatbot.unplanned import unplanned_step
from solution.engine.contract import EngineError, EngineTimeoutError, Message
from solution.methods.model import Model
from solution.methods.talk import Talk
from solution.runs.family import FALLBACK, UNUSABLE, Answer, Answerer, Status
from solution.runs.faults import describe_fault
from solution.templates import Templates

UNPLANNED = "unplanned"  # the model failed its start-up check, so search alone answered
_WARM_UP_SECONDS = 200.0


class Chatbot(Answerer[Talk]):
    def __init__(self, shop: Shop, templates: Templates, log: SearchLog | None = None) -> None:
        self.shop, self.templates, self.log = shop, templates, log
        self.judge, self.phrasebook = ProductJudge(templates), Phrasebook(templates)
        encoder = shop.search.encoder
        self.intents = Intents(templates, encoder) if encoder else None
        apology = Reply(templates, shop.search.catalog, {})
        apology.stock("sorry")
        self._apology = apology.answer()

    def prepare(self, model: Model) -> None:
        self.judge.calibrate(model)
        if self.judge.is_trusted:
            with suppress(EngineError):
                self._warm_up(model.within(_WARM_UP_SECONDS))
        self.shop.watch()

    def _warm_up(self, model: Model) -> None:
        """Prefills the prompts' prefixes, which would take most of a first shopper's deadline."""
        search, name = self.shop.search, self.shop.search.catalog.names[0]
        history = read_history([Message("user", name)], search)
        writer = Writer(self.templates, model, name, ENGLISH, Limits(), ())
        for prompt in (
            Planner(self.templates, None, search, history).prompt(),
            writer.prompt("answer", [Excerpt(name, ())], ""),
            self.templates.prompt("catalog/supported", rows=[], sentence=name),
        ):
            model.generate(prompt, 1)

    def close(self) -> None:
        self.shop.close()

    def fallback(self, question: Talk) -> Answer:
        return self._apology

    def answers(self, question: Talk, model: Model) -> Iterator[Answer]:
        yield self._apology
        yield from ChatTurn(self, question, model).answers()


class ChatTurn:
    def __init__(self, bot: Chatbot, talk: Talk, model: Model) -> None:
        self._bot, self._persona, self._model = bot, talk.persona, model
        self._search, self._policies = bot.shop.search, bot.shop.policies  # a reload replaces them
        self._history = read_history(talk.messages, self._search)
        verdicts = partial(bot.judge.evidence, model, self._search)
        self._actions = Actions(self._search, self._policies, self._history, verdicts)

    def answers(self) -> Iterator[Answer]:
        bot, search, history = self._bot, self._search, self._history
        try:
            unplanned = Plan([unplanned_step(history, search, self._policies, bot.intents)])
            yield (closest := self._carry_out(unplanned, with_model=False))
            if not bot.judge.is_trusted:
                yield replace(closest, marks=(UNPLANNED,))
                return
            plan, text = Planner(bot.templates, bot.intents, search, history).plan(self._model)
            if plan is None:
                yield replace(closest, marks=UNUSABLE)
                return
            # From here on, a fault leaves an answer within the plan's limits.
            yield self._carry_out(plan, with_model=False, planned=text)
            yield self._carry_out(plan, with_model=True, planned=text)
        finally:
            if bot.log:
                for words, found in self._actions.searches:
                    bot.log.add(words, found)

    def _carry_out(self, plan: Plan, *, with_model: bool, planned: str | None = None) -> Answer:
        templates, model, persona = self._bot.templates, self._model, self._persona
        reply = Reply(templates, self._search.catalog, self._history.numbers)
        if with_model:
            translate = partial(self._bot.phrasebook.translate, model, plan.language)
            foreign = None if plan.language == ENGLISH else translate
            reply = Reply(
                templates, self._search.catalog, self._history.numbers, foreign, model.on_text
            )
        self._actions.searches, dropped, fault = [], [], None
        for step in (step for step in plan.steps if reply.is_heard):
            writer = Writer(
                templates, model, self._history.asked[-1], plan.language, step.limits, persona
            )
            advice = Advice(self._search, reply, step.limits, writer if with_model else None)
            try:
                self._actions.take(step, advice)
            except EngineError as error:  # what has been streamed stands, so the reply goes on
                fault = error
                self._actions.take(step, replace(advice, writer=None))
            dropped += writer.dropped
        first = plan.steps[0]
        answer = reply.answer(
            plan=first.action, search=first.words, planned=planned, dropped=dropped
        )
        if fault is None:
            return answer
        status: Status = "timeout" if isinstance(fault, EngineTimeoutError) else "error"
        return Answer(
            answer.output, {**answer.details, "error": describe_fault(fault)}, (FALLBACK,), status
        )
