"""A live conversation with a persona. The model's own reply is told as it is written."""

from collections.abc import Iterator
from dataclasses import replace

from solution.methods.model import SHORTENED, Model
from solution.methods.talk import Speech, Talk
from solution.persona.answerer import Grounding, alternating
from solution.persona.files import PersonaTurn, Utterance
from solution.persona.knowledge import KnowledgeGraph
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.templates import Templates

_TOKENS, _MOST_TOKENS = 96, 1024
_TEMPERATURE, _TOP_P = 0.7, 0.9
_MIN_TOP_P = 1e-6  # OpenAI takes 0, and vLLM does not
# Low for English, which leaves room for the persona and the reply.
_CHARACTERS_A_TOKEN = 2


class ChatAnswerer(Answerer[Talk]):
    def __init__(self, templates: Templates, graph: KnowledgeGraph, *, plain: bool) -> None:
        self._templates, self._graph, self._plain = templates, graph, plain
        self._stock = templates.lines("persona/stock_replies")

    def fallback(self, question: Talk) -> Answer:
        reply = self._stock[len(question.messages) // 2 % len(self._stock)]
        return Answer(reply, {"source": "stock"})

    def answers(self, question: Talk, model: Model) -> Iterator[Answer]:
        yield (stock := self.fallback(question))
        latest = question.latest(model.capabilities.context_length * _CHARACTERS_A_TOKEN)
        if len(latest) < len(question.messages):
            model.marks.add(SHORTENED)
        dialogue = [
            Utterance(persona_id="A" if message.role == "user" else "B", text=message.content)
            for message in latest
        ]
        persona = list(question.persona)
        history = alternating(PersonaTurn.model_construct(persona=persona, dialogue=dialogue))
        if self._plain or not persona:
            prompt = self._templates.prompt("persona/plain", persona=persona, history=history)
        else:
            # The same at every turn, so that the engine reads only the new lines.
            facts = self._templates.lines(
                "persona/linked_facts", facts=self._graph.facts_for(persona)
            )
            grounding = Grounding(persona, facts)
            prompt = self._templates.prompt(
                "persona/reply", grounding=grounding, history=history, replies=1
            )
        speech = Speech(model.on_text)
        max_tokens = min(question.max_tokens or _TOKENS, _MOST_TOKENS)
        seeded = model if question.seed is None else replace(model, seed=question.seed)
        written = seeded.stream(
            prompt,
            max_tokens,
            lambda text: speech.reach(text.lstrip()),
            temperature=_TEMPERATURE if question.temperature is None else question.temperature,
            top_p=_TOP_P if question.top_p is None else max(question.top_p, _MIN_TOP_P),
            stop=question.stop,
        ).lstrip()
        # A client's own stop string may rightly leave nothing.
        if written.strip() or question.stop:
            yield Answer(written, {"source": "model", "max_tokens": max_tokens})
        else:
            yield Answer(stock.output, stock.details, UNUSABLE)
