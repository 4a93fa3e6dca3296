"""Telling a question's own words from the material that it quotes.

Cues such as "rank" or "extract" count only in the instruction, never in a product title or review.
"""

import re
from dataclasses import dataclass

from solution.engine.prompting.shortening import cut_middle
from solution.shop.question import Kind, Option, Question

QUOTED = "§"  # stands for a quotation in an instruction

_LONGEST_INSTRUCTION = 2000
_ANSWER_CUE = re.compile(
    r"(?:^|(?<=[\s.?!]))(?:(?:your |the )?(?:output|answer|response|result|ranking|antwort|réponse|"
    r"respuesta|risposta)|回答|答え|出力) ?[:：]\s*\Z",
    re.I,
)
_FIELD = re.compile(r"[ \t#*]*((?:[^\W\d][\w'-]* ?){1,3}?)\** ?[:：][ \t]*(?!//)")
_INSTRUCTION_FIELD = re.compile(r"instructions?|task|prompt|note|system", re.I)
_COMMAND = re.compile(
    r"(?:please|translate|explain|describe|define|extract|identify|write|give|tell|rank|select|"
    r"summari[sz]e|list|find|rate|what|which|you|your|do|generate|provide|name|answer)\b",
    re.I,
)
_CLOSING_RULE = re.compile(
    r"(?:you should|please|do not|only|output|respond|answer|extract|translate|rate|write|give|list|"
    r"what|which|how many stars|return|identify|summari[sz]e|now|from the|based on|rank|select)\b",
    re.I,
)
# A review's own lines may open with "Cons:" or "Please", so only these end it.
_AFTER_REVIEW = re.compile(
    r"[\w ]{0,12}(?:aspect|question|title|product|review|rating|entity|instruction|task|note|language|quer)[\w ]{0,8}:"
    r"|.{0,80}\b(?:review|output|aspect|phrase|you should|explanations?|translate|commas?)\b|(?:which|what|how many) .*\?",
    re.I,
)
_QUOTES = {"'": "'", '"': '"', "“": "”", "‘": "’", "「": "」", "«": "»", "„": "“", "`": "`"}
_OPENING = re.compile(r"(?<![^\s:(=])['\"`](?= ?\S)|[“‘「«„]")
_AFTER_CLOSING = r"(?![^\s.,;:?!)])"
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z])")
_FORMAT_RULE = re.compile(
    r"\b(?:commas?|explanations?|permutation|indices|only once|numbered list|snippets in your|"
    r"(?:only|just) (?:the |with the |three )?(?:numbers?|digits?|index)|other texts?)\b"
    r"|^you are an? (?:helpful|intelligent|expert)",
    re.I,
)
_ASKS = re.compile(r"\b(?:rank|select|choose|pick|which|what|extract|identify|find|sort)\b", re.I)


@dataclass(frozen=True, slots=True)
class Layout:
    own_words: str
    quotes: tuple[str, ...]  # in the order of their marks in the instruction
    fields: tuple[tuple[str, str], ...]  # lower-case name, value
    stem: str  # all of the text but the sentences that only say how to format the answer

    @property
    def instruction(self) -> str:
        """What is asked stands at the start or the end, and searching a whole essay for cues is slow."""
        return cut_middle(self.own_words, _LONGEST_INSTRUCTION)

    def field(self, pattern: str) -> str:
        """The value of the last field whose name matches."""
        return next((v for name, v in reversed(self.fields) if v and re.search(pattern, name)), "")

    def quote_near(self, pattern: str) -> str:
        """The quotation whose mark is inside a match of `pattern` in the instruction."""
        found = re.search(pattern, self.own_words, re.I)
        if found is None:
            return ""
        return self.quotes[self.own_words.count(QUOTED, 0, found.start() + found[0].index(QUOTED))]

    @property
    def passages(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.quotes, *(value for _, value in self.fields))))

    def question(self, text: str, kind: Kind, options: tuple[Option, ...] = ()) -> Question:
        source = " ".join(self.passages)
        return Question(
            text, kind, self.stem, self.instruction, self.passages, options, source=source
        )


def without_answer_cue(text: str) -> str:
    head, end = text.rstrip()[:-200], text.rstrip()[-200:]
    while found := _ANSWER_CUE.search(end):
        end = end[: found.start()].rstrip()
    return (head + end).strip()


def read_layout(text: str) -> Layout:
    instruction: list[str] = []
    quotes: list[str] = []
    fields: list[tuple[str, list[str]]] = []
    stem: list[str] = []
    in_field = False
    for line in filter(None, map(str.strip, text.split("\n"))):
        name, value = _split_field(line, expects_instruction=not instruction and not fields)
        in_review = in_field and fields[-1][0].endswith("review")
        if in_review and not (
            _AFTER_REVIEW.match(line) or (not instruction and _CLOSING_RULE.match(line))
        ):
            fields[-1][1].append(line)
        elif name:
            fields.append((name, [value]))
        elif in_field and not (_CLOSING_RULE.match(line) or value != line or not instruction):
            fields[-1][1].append(line)
        else:
            masked, found = _mask_quotes(value)
            instruction.append(masked)
            quotes += found
            stem.append(_without_format_rules(masked, found))
            in_field = False
            continue
        in_field = True
        stem.append(line)
    values = tuple((name, _unquoted("\n".join(lines).strip())) for name, lines in fields)
    return Layout("\n".join(instruction), tuple(quotes), values, "\n".join(filter(None, stem)))


def _split_field(line: str, *, expects_instruction: bool) -> tuple[str, str]:
    """(name, value) for a line of material; ("", words) for a line of instruction."""
    found = _FIELD.match(line[:80])
    if found is None or _COMMAND.match(found[1]):
        return "", line
    name, value = found[1].strip().lower(), line[found.end() :]
    commands = expects_instruction and name in ("input", "question", "q")
    return ("" if commands or _INSTRUCTION_FIELD.fullmatch(name) else name), value


def _mask_quotes(line: str) -> tuple[str, list[str]]:
    """Titles hold apostrophes and inch marks, so a quotation ends at the last place that it can."""
    line = line.replace(QUOTED, "$")
    pieces, quotes, at = [], [], 0
    unclosed: set[str] = set()
    for opening in _OPENING.finditer(line):
        if opening.start() < at or opening[0] in unclosed:
            continue
        end = _closing_position(line, opening)
        if end is None:
            unclosed.add(opening[0])
            continue
        pieces.append(line[at : opening.start()] + QUOTED)
        quotes.append(_unquoted(line[opening.end() : end].strip()))
        at = end + 1
    return "".join(pieces) + line[at:], quotes


def _closing_position(line: str, opening: re.Match[str]) -> int | None:
    mark = _QUOTES[opening[0]]
    closing = re.compile(mark if mark in "」»" else mark + _AFTER_CLOSING)
    first = closing.search(line, opening.end())
    if first is None:
        return None
    reopening = re.compile(rf"(?<![^\s:(=]){opening[0]}(?=\S)").search(line, first.end())
    later = closing.finditer(line, first.start(), reopening.start() if reopening else len(line))
    return max((found.start() for found in later), default=first.start())


def _unquoted(text: str) -> str:
    while len(text) > 2 and _QUOTES.get(text[0]) == text[-1]:
        text = text[1:-1].strip()
    return text


def _without_format_rules(masked: str, quotes: list[str]) -> str:
    kept = " ".join(
        sentence
        for sentence in _SENTENCE_END.split(masked)
        if QUOTED in sentence or _ASKS.search(sentence) or not _FORMAT_RULE.search(sentence)
    )
    remaining = iter(quotes)
    return re.sub(QUOTED, lambda _: f'"{next(remaining)}"', kept)
