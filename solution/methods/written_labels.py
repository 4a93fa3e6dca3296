"""The labels that a reply names, for a server that gives no log-probabilities."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# Chinese, Japanese and Korean put no space beside a label.
_LETTER = r"[^\W\u3040-\u9fff\uac00-\ud7af]"
# Not a part of a word or of another number, a step's number, or the English "A" or "I".
_LABEL = (
    rf"(?<!{_LETTER})(?<!\w['’])(?<!\d\.)(?<!(?<!\w)-)(?<![Ss]tep )(?![AaI] [a-z])"
    rf"(?:%s)(?!{_LETTER}|\.\d)"
)
_ANSWER_CUE = re.compile(
    r"(?:answer|antwort|réponse|respuesta|risposta|答案|答え|回答|(?<!not )(?<!n't )\b(?:choose|pick))"
    r"(?:[^\w.,;!。]+(?:is|ist|est|es|è|option))*(?:[^\w.,;!。]|[是为は])*\Z",
    re.I,
)
_CLAUSE_END = re.compile(r"[ *)\]\"']*(?:[.,;!。\n](?!\d)|\Z)")


def named_labels(text: str, labels: Sequence[str], count: int) -> tuple[list[int], bool]:
    """Places in `labels`, the chosen ones first; and whether the reply is clear about its choice.

    `count` is how many labels were asked for.
    """
    text = unicodedata.normalize("NFKC", text)
    mentions = list(re.finditer(_LABEL % "|".join(map(re.escape, labels)), text))
    if count == 1:
        chosen, is_clear = _verdict(text, mentions)
        order = _distinct([*chosen, *reversed(mentions)])  # reasoning ends with its conclusion
    else:
        order = _distinct([*(chosen := _listed(text, mentions, count)), *mentions])
        is_clear = bool(chosen) or len(order) == len(mentions) <= count + 1
    return list(map(labels.index, order)), is_clear


def _verdict(text: str, mentions: list[re.Match[str]]) -> tuple[list[re.Match[str]], bool]:
    """The one label that is called the answer, or else opens a line, or else ends a clause.

    It is in doubt if it is only part of a sentence and another label follows: it may be rejected.
    """
    cued = [m for m in mentions if _ANSWER_CUE.search(text, 0, m.start())]
    opening = [
        m for m in mentions if not any(map(str.isalnum, text[: m.start()].rpartition("\n")[2]))
    ]
    closing = [m for m in mentions if _CLAUSE_END.match(text, m.end())]
    found = next((way for way in (cued, opening, closing) if len(_distinct(way)) == 1), [])
    if not found:
        return [], False
    stands_alone = found is opening and any(m in closing for m in found)
    return found, found is cued or stands_alone or found[0][0] == mentions[-1][0]


def _listed(text: str, mentions: list[re.Match[str]], count: int) -> list[re.Match[str]]:
    """The last `count` or more labels that have nothing but separators between them."""
    runs: list[list[re.Match[str]]] = []
    for mention in mentions:
        if runs and _only_separates(text[runs[-1][-1].end() : mention.start()]):
            runs[-1].append(mention)
        else:
            runs.append([mention])
    return next((run for run in reversed(runs) if len(_distinct(run)) >= count), [])


def _only_separates(gap: str) -> bool:
    return set(gap.replace("and", "")) <= set(" \n,、>;*")


def _distinct(mentions: Iterable[re.Match[str]]) -> list[str]:
    return list(dict.fromkeys(mention[0] for mention in mentions))
