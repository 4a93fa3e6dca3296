"""The questions that each kind of column gives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from solution.methods.copying import SourceText
from solution.shop.evaluation.samples import ShopSample
from solution.training.convert.rows import RANKED
from solution.training.convert.table.wordings import CANDIDATES, SELECTED, WRONG_CHOICES, Asker

Questions = Iterator[ShopSample]

_SHARE_OF_ABSENT_FIELDS = 0.15
_LONGEST_VALUE_LIST = 8


def from_labels(ask: Asker, name: str, texts: Sequence[str], labels: Sequence[str]) -> Questions:
    by_label, by_text = _grouped(labels, texts), _grouped(texts, labels)
    other_labels, other_texts = ask.distractors(by_label), ask.distractors(by_text)
    for text, own in ask.some(by_text.items()):
        label = own[0]
        wrong = other_labels.draw(text, WRONG_CHOICES, own)
        yield from ask.choice("label", label, wrong, text=text, name=name)
        if ">" in label:
            steps = ", ".join(step.strip() for step in label.split(">"))
            yield from ask.generation("path", steps, text=text)
    for label, own in ask.some(by_label.items()):
        wrong = other_texts.draw(label, CANDIDATES - SELECTED, own)
        right = ask.chance.choice(own)
        yield from ask.choice("text_with_label", right, wrong, label=label, name=name)
        yield from ask.retrieval("texts_with_label", own, wrong, label=label, name=name)


def from_fields(ask: Asker, texts: Sequence[str], fields: dict[str, list[str]]) -> Questions:
    other_values = {name: ask.distractors(values) for name, values in fields.items()}
    for row, text in ask.some(enumerate(texts)):
        given = {name: values[row] for name, values in fields.items() if values[row]}
        absent = [name for name in fields if name not in given]
        if text and absent and ask.chance.random() < _SHARE_OF_ABSENT_FIELDS:
            yield from ask.entities("value", [], text=text, name=ask.chance.choice(absent))
        if not (text and given):
            continue
        name, source = ask.chance.choice(list(given)), SourceText(text)
        if spans := source.spans_in(given[name], several=False):
            yield from ask.entities("value", spans, text=text, name=name)
            others = [other for other in fields if given.get(other) != given[name]]
            wrong = ask.chance.sample(others, len(others))
            yield from ask.choice("field_of_value", name, wrong, text=text, value=spans[0])
        # A value that the text also holds may be just as right.
        drawn = other_values[name].draw(given[name], _LONGEST_VALUE_LIST, [given[name]])
        wrong = [value for value in drawn if not source.spans_in(value, several=False)]
        yield from ask.choice("value_of_field", given[name], wrong, text=text, name=name)


def from_searches(ask: Asker, judged: Iterable[tuple[str, str, float]]) -> Questions:
    """`judged` has a query, a text and its gain."""
    by_query: dict[str, dict[str, float]] = defaultdict(dict)
    for query, text, gain in judged:
        by_query[query][text] = gain
    for query, gains in ask.some(by_query.items()):
        texts = ask.chance.sample(list(gains), len(gains))
        best = [text for text in texts if gains[text] == max(gains.values())]
        worse = [text for text in texts if text not in best]
        yield from ask.choice("best_result", best[0], worse, query=query)
        yield from ask.retrieval("best_results", best, worse, query=query)
        # One text of each gain first, or most rankings would be five exact matches.
        graded = list({gains[text]: text for text in texts}.values())
        ranked = list(dict.fromkeys(graded + texts))[:RANKED]
        yield from ask.ranking("results", {text: gains[text] for text in ranked}, query=query)


def from_baskets(ask: Asker, texts: Sequence[str], baskets: Sequence[str]) -> Questions:
    items, baskets_of = _grouped(baskets, texts), _grouped(texts, baskets)
    other_items = ask.distractors(baskets_of)
    for first, *rest in ask.some(items.values()):
        if rest:
            ever_together = {item for basket in baskets_of[first] for item in items[basket]}
            wrong = other_items.draw(first, CANDIDATES - SELECTED, ever_together)
            yield from ask.choice("next_item", rest[-1], wrong, items=[first, *rest[:-1]][:RANKED])
            yield from ask.retrieval("other_items", rest, wrong, items=[first])


def from_translations(
    ask: Asker, texts: Sequence[str], translations: Sequence[str], language: str
) -> Questions:
    others = ask.distractors(translations)
    for text, own in ask.some(_grouped(texts, translations).items()):
        yield from ask.generation("translation", own[0], text=text, language=language)
        wrong = others.draw(own[0], WRONG_CHOICES, own)
        yield from ask.choice("same_product", own[0], wrong, text=text, language=language)


def _grouped(keys: Sequence[str], values: Sequence[str]) -> dict[str, list[str]]:
    """Each key's distinct values, in order, from the rows that have both."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for key, value in zip(keys, values, strict=True):
        if key and value:
            groups[key][value] = None
    return {key: list(group) for key, group in groups.items()}
