"""What a conversation's text holds. No other module reads a reply.

A client sends back only the messages. Our replies put names in “quotes”, number their lists, and
end a heading with the search and its limits in brackets, which is all the state that is needed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import shorten

from solution.chatbot.catalog import PRICE, Catalog, one_line
from solution.chatbot.conditions import BUDGET, SEPARATOR, read_condition
from solution.chatbot.cues import cued_limits
from solution.chatbot.limits import Limits
from solution.chatbot.search.index import ProductSearch
from solution.chatbot.search.terms import content_words, stems
from solution.engine.contract import Message

GONE = -1  # in place of a product that has left the feed, or of a place that the list does not have
_MESSAGES, _MESSAGE_CHARACTERS = 80, 1000
# The model reads this many of the shopper's messages, or up to twice as many: the start moves in
# steps, so that most turns find the earlier ones in the KV cache.
_READ_EXCHANGES = 2
_READ_CHARACTERS, _NAME_CHARACTERS = 130, 45
_LOOSELY_READ_REPLIES, _MOST_NAMED = 6, 5
_NAMED = re.compile(r"“([^“”]+)”")
_LISTED = re.compile(r"^\W{0,3}\d[.)][^“\n]{0,4}“([^“”]+)”", re.M)
_SEARCHED = re.compile(r"^[^“\n(]*\((.+)\)[:.]$", re.M)


@dataclass(frozen=True, slots=True)
class Searched:
    words: str
    limits: Limits


@dataclass
class History:
    asked: list[str]  # the shopper's messages, the latest last
    transcript: list[Message]  # the last few of both sides, in brief
    listed: list[int] = field(default_factory=list)  # the latest list
    last_named: list[int] = field(default_factory=list)
    numbers: dict[int, int] = field(default_factory=dict)  # every product shown, as last listed
    searches: list[Searched] = field(default_factory=list)  # of the latest reply that had any
    lasting: Limits = field(default_factory=Limits)  # the budget and the exclusions
    price_caps: list[Searched] = field(default_factory=list)  # where no reply has a search

    def at(self, place: int) -> int:
        """From 1."""
        return self.listed[place - 1] if 0 < place <= len(self.listed) else GONE

    @property
    def limits(self) -> Limits:
        """Those under which the latest products were shown."""
        return self.searches[0].limits if len(self.searches) == 1 else self.lasting


def read_history(messages: Sequence[Message], search: ProductSearch) -> History:
    latest, catalog = messages[-_MESSAGES:], search.catalog
    asked = [m.content[:_MESSAGE_CHARACTERS] for m in latest if m.role == "user"]
    history = History(asked, _transcript(latest))
    replies = [message.content for message in latest if message.role == "assistant"]
    recent = replies[-_LOOSELY_READ_REPLIES:]
    for reply in replies:
        if searches := [_searched(text, catalog) for text in _SEARCHED.findall(reply)]:
            history.searches, history.lasting = searches, Limits()
            for each in searches:
                history.lasting = history.lasting.then(each.limits.lasting())
        names = dict.fromkeys(_LISTED.findall(reply) or _NAMED.findall(reply))
        named = [catalog.by_name.get(name, GONE) for name in names]
        if not (named or searches or '"' in reply) and reply in recent:
            named = _named_loosely(reply[:_MESSAGE_CHARACTERS], search)
        if named:
            history.last_named = named
            # A shop's own template may list without numbers.
            is_new = len(named) > 1 and not set(history.last_named) <= set(history.numbers)
            if _LISTED.search(reply) or is_new or not history.listed:
                history.listed = history.last_named
                history.numbers |= {product: n for n, product in enumerate(history.listed, 1)}
    for message in () if history.searches else asked[:-1]:  # a person has replied, with no headings
        cued = cued_limits(message, search)
        if BUDGET in message.lower():
            history.lasting = history.lasting.then(cued.lasting())
        if caps := tuple(b for b in cued.bounds if b.subject == PRICE and b.is_upper):
            history.price_caps.append(Searched(message, Limits(caps)))
    return history


def _named_loosely(reply: str, search: ProductSearch) -> list[int]:
    """By the start of a title, as a person who has taken over writes it. In the reply's order."""
    said, places = stems(" ".join(content_words(reply))), {}
    for product in search.by_words(reply, _MOST_NAMED):
        title = stems(" ".join(content_words(search.catalog.products[product].title)))
        for pair in pairwise(title[:3]):
            if pair in pairwise(said) and title[0] in said:
                places[product] = said.index(title[0])
    return sorted(places, key=places.__getitem__)


def _searched(text: str, catalog: Catalog) -> Searched:
    words, limits = "", Limits()
    for at, part in enumerate(text[:_MESSAGE_CHARACTERS].split(SEPARATOR)):
        limit = read_condition(part, catalog)
        words, limits = words if limit or at else part, limits.then(limit)
    return Searched(words, limits)


def _transcript(messages: Sequence[Message]) -> list[Message]:
    turns = [at for at, message in enumerate(messages) if message.role == "user"]
    first = max(0, (len(turns) - 1) // _READ_EXCHANGES - 1) * _READ_EXCHANGES
    *earlier, last = messages[turns[first] :][-6 * _READ_EXCHANGES :]
    brief = [Message(message.role, _in_brief(message)) for message in earlier]
    return [*brief, Message(last.role, one_line(last.content[:_MESSAGE_CHARACTERS]))]


def _in_brief(message: Message) -> str:
    text = message.content[: 4 * _MESSAGE_CHARACTERS]
    if message.role == "user":
        return one_line(text[: 2 * _READ_CHARACTERS])
    if names := _LISTED.findall(text):
        searches = [f"({search})" for search in _SEARCHED.findall(text)]
        return " ".join(searches + [f"{n}. {_short(name)}" for n, name in enumerate(names, 1)])
    kept = one_line(" ".join(word for word in _NAMED.sub("", text).split() if "://" not in word))
    if names := list(dict.fromkeys(_NAMED.findall(text))):
        last = shorten(
            kept.rpartition(": ")[2].strip(",. "), _READ_CHARACTERS // 2, placeholder="…"
        )
        return f"About {', '.join(map(_short, names))}: {last}"
    return shorten(kept, _READ_CHARACTERS, placeholder="…")


def _short(name: str) -> str:
    return shorten(name, _NAME_CHARACTERS, placeholder="") or name[:_NAME_CHARACTERS]
