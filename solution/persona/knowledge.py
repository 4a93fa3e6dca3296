"""Commonsense facts about a persona, linked from a PeaCoK-style graph."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from solution.notices import say_once
from solution.persona.facts import Fact, read_facts
from solution.persona.metrics import topics_of
from solution.resources import SAMPLES

_MOST_FACTS = 5
_SHIPPED_GRAPH = SAMPLES / "persona_knowledge.jsonl"
# "my brother is a nurse" and "i do not cook" say nothing of the kind about us.
_NOT_ABOUT_US = re.compile(
    r"\b(?:not|never|no|hate|allergic|afraid|want to be)\b|n't|^my (?:\w+ )?(?:mo[mt]|dad|fath|par|bro|sis|son|dau|wife|husb|friend)",
    re.I,
)


class KnowledgeGraph:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self._facts: dict[frozenset[str], list[Fact]] = defaultdict(list)
        for fact in read_facts(path, encoding):
            if topics := topics_of(fact.head):
                self._facts[frozenset(topics)].append(fact)
            else:
                say_once(f"{path} has heads with no content word, whose facts can never link")
        self._heads_with: dict[str, list[frozenset[str]]] = defaultdict(list)
        for head in self._facts:
            self._heads_with[min(head)].append(head)

    def facts_for(self, statements: Sequence[str]) -> list[Fact]:
        """Facts whose head a statement says in full, shared out among the statements in order."""
        linked = []
        for statement in statements:
            topics = set() if _NOT_ABOUT_US.search(statement) else topics_of(statement)
            heads = [
                head
                for topic in sorted(topics)
                for head in self._heads_with.get(topic, ())
                if head <= topics
            ]
            if heads:
                linked.append(self._facts[max(heads, key=len)][:_MOST_FACTS])
        by_tail = {fact.tail: fact for facts in zip_longest(*linked) for fact in facts if fact}
        return list(by_tail.values())[:_MOST_FACTS]


def open_graph(path: Path | None, encoding: str | None) -> KnowledgeGraph:
    return KnowledgeGraph(path, encoding) if path else KnowledgeGraph(_SHIPPED_GRAPH)
