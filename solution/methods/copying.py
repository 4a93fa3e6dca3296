"""Values copied from a text. Each is a run of whole tokens of one of its lines.

A token is a word or a number, whole, or one character of a script that has no spaces. The grammar
holds a model to that rule, and `spans_in` checks by it, for engines that take no grammar.
"""

import html
from dataclasses import dataclass
from functools import cached_property

import regex

from solution.engine.grammar import one_of

# Korean has spaces, but its particles join the word before.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_TOKEN = regex.compile(
    rf"(?:(?<![\w.])\.(?=\d)|(?<!\S)[-−](?=[\d.]+ ?°))?{_LETTER}+(?:(?<=\d)[.,/:](?=\d){_LETTER}+)*"
    rf"|(?<={_LETTER})['’]{_LETTER}{{1,2}}(?!{_LETTER})|\X",
    regex.V1,
)
_MAY_START = regex.compile(r"[-−.]\d|[\p{L}\p{N}\p{Sc}#<>≤≥±]")
_MAY_END = regex.compile(r"[\p{L}\p{M}\p{N}\p{S}%#)\"'”’″′]$(?<![|<>=`])")
_ENTITY = regex.compile(r"&(?:amp;)*#?\w+;")
# A comma between digits is part of a number.
_SEPARATOR = regex.compile(r"(?<!\d),|,(?!\d)|[;、，]")
# What a model puts round a value. A point before a digit and a quote after one are the value's own.
_WRAPPING = regex.compile(r"^(?:[\s'\"`*\[]|\.(?!\d))+|(?:[\s`*\].]|(?<!\d)['\"])+$")
_NOTHING = ("none", "None", "n/a")
# A grammar costs time for each token of its source, so longer texts are only checked.
MOST_CONSTRAINED_TOKENS = 1000


@dataclass(frozen=True, slots=True)
class _Token:
    text: str
    is_spaced: bool  # from the one before

    @property
    def may_start(self) -> bool:
        return bool(_MAY_START.match(self.text))

    @property
    def may_end(self) -> bool:
        return bool(_MAY_END.search(self.text))


class SourceText:
    def __init__(self, *texts: str) -> None:
        """The first text decides a value's spelling, and whether "none" is a value."""
        self._first = texts[0]
        lines = (line for text in texts for line in _plain(text).splitlines())
        self._lines = [_tokens(line) for line in dict.fromkeys(lines)]

    def grammar(self, reply: str) -> str:
        """GBNF for a `reply` in terms of `value` (a span or "none") or `values` (several spans)."""
        if sum(map(len, self._lines)) > MOST_CONSTRAINED_TOKENS:
            return ""
        rules, starts = [], []
        for number, line in enumerate(self._lines):
            following = None
            # Backwards, so that each rule comes after the one that it names.
            for at, token in reversed(list(enumerate(line))):
                if following is None and not token.may_end:
                    continue
                name, rule = f"t{number}-{at}", one_of(_spellings(token.text))
                if following:
                    rule += f" ({following}){'?' * token.may_end}"
                rules.append(f"{name} ::= {rule}")
                starts += [name] * token.may_start
                following = f'" " {name}' if token.is_spaced else name
        if not starts:
            return ""
        nothing = one_of(_NOTHING)
        return "\n".join(
            [
                *rules,
                f"span ::= {' | '.join(starts)}",
                f"value ::= span | {nothing}",
                f'values ::= span (", " span)* | {nothing}',
                f'root ::= " "? {reply} "."? "\\n"?',
            ]
        )

    def spans_in(self, written: str, *, several: bool) -> list[str] | None:
        """The spans that the model copied: none if it says so, and None if it made them up."""
        said = _WRAPPING.sub("", written).lower()
        if said in _NOTHING and not SourceText(self._first)._find(said):
            return []
        pieces = _SEPARATOR.split(written) if several else [written]
        return list(dict.fromkeys(filter(None, map(self._find, pieces)))) or None

    def _find(self, written: str) -> str | None:
        bare = _WRAPPING.sub("", _plain(written))
        is_quoted = written.strip()[:1] in ("'", '"')
        trimmed = bare.rstrip("'\",;:!?。")
        for text in (trimmed, bare) if is_quoted else (bare, trimmed):
            wanted = [token.text.casefold() for token in _tokens(text)]
            for line, at in self._starts.get(wanted[0], ()) if wanted else ():
                found = line[at : at + len(wanted)]
                if [token.text.casefold() for token in found] == wanted and found[-1].may_end:
                    return "".join(" " * t.is_spaced + t.text for t in found).lstrip()
        return None

    @cached_property
    def _starts(self) -> dict[str, list[tuple[list[_Token], int]]]:
        starts: dict[str, list[tuple[list[_Token], int]]] = {}
        for line in self._lines:
            for at, token in enumerate(line):
                if token.may_start:
                    starts.setdefault(token.text.casefold(), []).append((line, at))
        return starts


def _plain(text: str) -> str:
    """Exports escape HTML's entities, some of them twice over."""
    return str(_ENTITY.sub(lambda found: html.unescape(html.unescape(found[0])), text))


def _tokens(line: str) -> list[_Token]:
    found = (token for token in _TOKEN.finditer(line) if not token[0].isspace())
    return [_Token(t[0], line[t.start() - 1 : t.start()].isspace()) for t in found]


def _spellings(word: str) -> list[str]:
    """A model that is denied the capitals it prefers may choose another word instead."""
    return [s for s in (word, word.lower(), word.capitalize()) if s.casefold() == word.casefold()]
