"""The model's own sentences. Each is about one product, and is kept only if its listing bears it out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from solution.chatbot.catalog import one_line
from solution.chatbot.limits import Limits
from solution.chatbot.plan import ENGLISH
from solution.chatbot.reply.checker import fault_of
from solution.chatbot.reply.phrases import UNTRANSLATED, translation_of
from solution.engine.contract import Prompt
from solution.methods.encoder import looks_foreign
from solution.methods.generate import whole_sentences
from solution.methods.grammar import literal, one_of
from solution.methods.grounding import UNGROUNDED, is_supported
from solution.methods.model import Model
from solution.methods.sentences import sentences_of
from solution.runs.family import UNUSABLE
from solution.templates import Templates

SILENT = "Not stated."  # what the model writes where a listing has no answer
_SENTENCE_TOKENS = 40
_WRITING_SHARE = 0.75  # of the time left, so that what was written can still be checked
_SENTENCE = r"[^\n\[]{2,200}"


@dataclass(frozen=True, slots=True)
class Excerpt:
    """All that the model is shown of a product."""

    title: str
    passages: Sequence[str]


@dataclass(frozen=True)
class Writer:
    templates: Templates
    model: Model
    asked: str
    language: str
    limits: Limits
    voice: Sequence[str]
    dropped: list[dict[str, str]] = field(default_factory=list)

    def on_each(self, task: str, excerpts: Sequence[Excerpt], topic: str) -> list[str | None]:
        """A sentence for each, SILENT, or None where there is none that passed."""
        numbers = range(1, len(excerpts) + 1)
        lines = ' "\\n" '.join(f"{literal(f'[{number}] ')} {_SENTENCE}" for number in numbers)
        said = self._lines(self.prompt(task, excerpts, topic), f"root ::= {lines}", len(excerpts))
        return [self._checked(said.get(n, ""), each) for n, each in enumerate(excerpts, 1)]

    def on_one(self, task: str, excerpts: Sequence[Excerpt], topic: str) -> tuple[int, str | None]:
        """The place of the one that the model picks, from 0, and its reason."""
        opening = one_of(f"[{number}] " for number in range(1, len(excerpts) + 1))
        said = self._lines(self.prompt(task, excerpts, topic), f"root ::= {opening} {_SENTENCE}", 1)
        number = next((number for number in said if 0 < number <= len(excerpts)), 1)
        reason = self._checked(said.get(number, ""), excerpts[number - 1])
        return number - 1, None if reason == SILENT else reason

    def small_talk(self) -> str | None:
        """In the shop's voice, which is all that it may draw on."""
        prompt = self.templates.prompt("chatbot/small_talk", voice=self.voice, asked=self.asked)
        text = self.model.generate(prompt, _SENTENCE_TOKENS, stop=("\n",))
        return self._checked(text, Excerpt("", self.voice))

    def prompt(self, task: str, excerpts: Sequence[Excerpt], topic: str) -> Prompt:
        return self.templates.prompt(
            "chatbot/reply",
            task=task,
            excerpts=excerpts,
            topic=topic,
            asked=self.asked,
            voice=self.voice,
        )

    def _lines(self, prompt: Prompt, grammar: str, count: int) -> dict[int, str]:
        model = self.model.within(_WRITING_SHARE * self.model.deadline.left)
        text = model.generate(prompt, _SENTENCE_TOKENS * count, stop=("\n\n",), grammar=grammar)
        lines = (line.strip().removeprefix("[").partition("] ") for line in text.splitlines())
        return {int(number): said for number, _, said in lines if number.isdecimal()}

    def _checked(self, written: str, excerpt: Excerpt) -> str | None:
        text = one_line(whole_sentences(written.strip()))
        if not text:
            self.model.marks.update(UNUSABLE)
            return None
        if text.lower().startswith(SILENT[:-1].lower()):
            return SILENT
        source = " ; ".join([excerpt.title, *excerpt.passages])
        is_english = not looks_foreign(text)
        faults = (
            fault_of(s, source, self.limits, is_english=is_english) for s in sentences_of(text)
        )
        fault = next(filter(None, faults), None)
        if not (fault or is_supported(self.model, self.templates, [{"text": source}], text)):
            fault = "the listing does not say it"
        if fault:
            self.dropped.append({"sentence": text, "fault": fault})
            self.model.marks.add(UNGROUNDED)
        return None if fault else self._translated(text, source)

    def _translated(self, text: str, source: str) -> str:
        """Only once it is checked: across languages, a model takes a wrong answer for a stated one."""
        if self.language == ENGLISH and not looks_foreign(text):
            return text
        said = translation_of(self.templates, self.model, self.language, text)
        if said and not fault_of(said, source, self.limits, is_english=False):
            return said
        self.model.marks.add(UNTRANSLATED)
        return text
