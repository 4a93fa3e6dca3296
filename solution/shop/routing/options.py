"""Finding the list of options in a question, among whatever other numbered lists it holds."""

import itertools
import re
from dataclasses import dataclass

from solution.shop.question import Option
from solution.shop.routing.nested_lists import Item, is_next_line, outer_list

_NUMBER = r"[(\[（#]?(?P<number>\d{1,4})(?P<mark>[.)\]）．、]|:(?=\s)| -(?=\s)|(?<=#\d)(?= ))(?P<space>[ \t]*)"
# An item starts a line, or follows a heading on its line, unless its list goes on in that line.
_ITEM = re.compile(
    r"(?:^[ \t]*(?:[-*•] )?(?:Option )?|(?<=[:：?])[ \t]*(?=[(\[（]?[01]\D)"
    rf"(?!\(?1[.)].{{0,300}} \(?2[.)] )){_NUMBER}",
    re.M,
)
_INLINE_ITEM = re.compile(rf"(?<!\S){_NUMBER}(?<=\s)")
_LETTER_ITEM = re.compile(
    r"^[ \t]*[(\[（]?(?P<number>[A-Za-z])(?P<mark>[.):\]）．、：])(?![a-z]\.)(?P<space>[ \t]*)",
    re.M,
)
_INLINE_LETTER_ITEM = re.compile(
    r"(?:(?<![A-Za-z\d])[(\[（]|(?<![^\s:：?？,，;；]))"
    r"(?P<number>[A-Za-z])(?P<mark>[.)\]）．、]|:(?=\s))(?![A-Za-z]\.)(?P<space>[ \t]*)"
)
_RULE = re.compile(
    r"\W*(?:you (?:should|must|need|are|will)|please|output|answer|respond|reply|return|give|only|"
    r"do not|don't|never|rank|select|choose|pick|sort|order|provide|separate|use (?:only|commas)|"
    r"list (?:the|only)|which|what|your (?:answer|output|response)|no explanation)\b",
    re.I,
)
_OPTIONS_HEADING = re.compile(r"candidate|option|choice|\blist\b", re.I)
_OTHER_HEADING = re.compile(
    r"rule|guideline|requirement|\bnotes?\b|\bsteps?\b|history|sequence|example|previous|already",
    re.I,
)
_NEXT_SENTENCE = re.compile(r"(?<=[a-z][.?!]) (?=[A-Z])")
_WIDEST_GAP = 3
_MOST_OPEN_LISTS = 4


@dataclass(frozen=True, slots=True)
class OptionList:
    before: str
    options: tuple[Option, ...]
    after: str

    @property
    def heading(self) -> str:
        return self.before.rstrip().rpartition("\n")[2]

    @property
    def around(self) -> str:
        """The other text, without a heading such as "Product List:" that has lost its items."""
        before = self.before.rstrip()
        if re.fullmatch(r"[\w ]{1,30}[:：]", self.heading.strip()):
            before = before.removesuffix(self.heading)
        return f"{before}\n{self.after}"


def find_options(text: str, *, is_choice: bool) -> OptionList | None:
    for pattern in (_ITEM, _LETTER_ITEM, _INLINE_ITEM) if is_choice else (_ITEM,):
        items = _items(pattern, text)
        if runs := [run for run in _runs(items) if len(run) > 1]:
            run = max(runs, key=lambda run: _merit(text, run, is_choice))
            if pattern is _ITEM:
                asides = [each[0].start for each in runs if _is_aside(text, each)]
                run = outer_list(text, items, run, asides)
                run = (is_choice and _letters_around(text, run)) or run
            return _split(text, _with_skipped_letters(text, run))
    if is_choice:
        inline = _inline_letters(text)
    else:
        inline = [run for run in _runs(_items(_INLINE_ITEM, text)) if len(run) > 2]
    return _split(text, inline[-1]) if inline else None


def _letters_around(text: str, run: list[Item]) -> list[Item] | None:
    """Lettered options, one of which holds the numbered list."""
    for letters in _runs(_items(_LETTER_ITEM, text)):
        is_inside = letters[0].start < run[0].start < letters[-1].start
        is_around = is_inside or is_next_line(text, letters[-1], run[0])
        if is_around and len(letters) > 1 and letters[0].number == 0 and run[0].number == 1:
            return letters
    return None


def _inline_letters(text: str) -> list[list[Item]]:
    """Lists that start at A and skip no letter, as an initial or "vitamin C." would."""
    runs: list[list[Item]] = []
    latest: dict[str, list[Item]] = {}
    for item in _items(_INLINE_LETTER_ITEM, text):
        if item.number == 0:
            runs.append([item])
            latest[item.style[0]] = runs[-1]
        elif item.number == len(run := latest.get(item.style[0], [])):
            run.append(item)
    return [run for run in runs if len(run) > 1]


def _with_skipped_letters(text: str, run: list[Item]) -> list[Item]:
    """With two options on each line, only A and C start one."""
    if not run[0].letter or run[-1].number < len(run):
        return run
    starts = {item.text_start for item in run}
    whole = (each for each in _inline_letters(text) if starts <= {i.text_start for i in each})
    return next(whole, run)


def _items(pattern: re.Pattern[str], text: str) -> list[Item]:
    items = []
    for found in pattern.finditer(text):
        label, spaced = found["number"], bool(found["space"])
        letter = "" if label.isdecimal() else label
        number = ord(letter.lower()) - ord("a") if letter else int(label)
        decimal = not (spaced or letter) and text[found.end() : found.end() + 1].isdigit()
        style = (found["mark"] + "A" * letter.isupper(), spaced)
        items.append(Item(number, style, found.start(), found.end(), decimal, letter))
    return items


def _runs(items: list[Item]) -> list[list[Item]]:
    """Group items into lists. A list may open inside an item of another, which then goes on."""
    runs: list[list[Item]] = []
    open_runs: list[list[Item]] = []
    for at, item in enumerate(items):
        follower = items[at + 1] if at + 1 < len(items) else None
        depth = _continued_run(open_runs, item, follower)
        if depth is not None:
            open_runs[depth].append(item)
            del open_runs[depth + 1 :]
        elif item.number <= 2 and not (item.maybe_decimal and _differs(item, follower)):
            runs.append([item])
            open_runs = [*open_runs[-_MOST_OPEN_LISTS:], runs[-1]]
    return runs


def _differs(item: Item, follower: Item | None) -> bool:
    return follower is None or follower.style != item.style or follower.number != item.number + 1


def _continued_run(open_runs: list[list[Item]], item: Item, follower: Item | None) -> int | None:
    innermost_first = list(enumerate(open_runs))[::-1]
    for depth, run in innermost_first:
        if item.number == run[-1].number + 1 and item.style == run[-1].style:
            return depth
    if item.maybe_decimal:
        return None
    for depth, run in innermost_first:
        step = item.number - run[-1].number
        opens_inner_list = item.number == 1 and not _differs(item, follower)
        if step == 1 and item.style[0] == run[-1].style[0] and not opens_inner_list:
            return depth
        if 1 < step <= _WIDEST_GAP + 1 and item.style == run[-1].style:
            return depth
    return None


def _merit(text: str, run: list[Item], is_choice: bool) -> tuple[bool, bool, bool, int]:
    from_zero = is_choice and run[0].number == 0
    return from_zero, not _is_aside(text, run), is_choice or len(run) > 3, run[-1].start


def _is_aside(text: str, run: list[Item]) -> bool:
    heading = text[max(0, run[0].start - 80) : run[0].start].rstrip().rpartition("\n")[2]
    heading = re.split(r"[.?!] ", heading)[-1]
    rules = sum(bool(_RULE.match(text, item.text_start)) for item in run)
    return rules * 2 > len(run) or bool(
        _OTHER_HEADING.search(heading) and not _OPTIONS_HEADING.search(heading)
    )


def _split(text: str, run: list[Item]) -> OptionList:
    run = _with_unmarked_items(text, run)
    texts = [text[a.text_start : b.start] for a, b in itertools.pairwise(run)]
    last, *later = text[run[-1].text_start :].split("\n")
    spans_lines = last.endswith(":") or any("\n" in option.strip() for option in texts)
    own = list(
        itertools.takewhile(
            lambda line: line.strip() and not _is_closing_line(line, spans_lines), later
        )
    )
    later = later[len(own) :]
    if not text[: run[-1].start].endswith("\n") and not own:
        # A list within a sentence ends where the next sentence starts.
        last, *rest = _NEXT_SENTENCE.split(last, maxsplit=1)
        later = rest + later
    texts.append("\n".join([last, *own]))
    options = (
        Option(item.number, words.strip(), item.letter, text.find(words.strip(), item.text_start))
        for item, words in zip(run, texts, strict=True)
    )
    return OptionList(text[: run[0].start], tuple(options), "\n".join(later))


def _with_unmarked_items(text: str, run: list[Item]) -> list[Item]:
    """An item whose dot was left out, as in "2 kettle", fills a gap in the numbers or ends the list."""
    items = []
    for item, follower in itertools.zip_longest(run, run[1:]):
        items.append(item)
        number = item.number + 1
        if (follower is None and not item.letter) or (follower and follower.number > number):
            letter = item.letter and chr(ord(item.letter) + 1)
            unmarked = re.compile(rf"\n[ \t]*{re.escape(letter or str(number))}[ \t]+(?=\S)")
            line_end = text.find("\n", item.text_start)
            if line_end >= 0 and (found := unmarked.match(text, line_end)):
                items.append(Item(number, item.style, line_end + 1, found.end(), False, letter))
    return items


def _is_closing_line(line: str, options_span_lines: bool) -> bool:
    if _RULE.match(line) or line.rstrip().endswith(("?", ":")):
        return True
    return not (options_span_lines or line[0].isspace() or line[0].islower())
