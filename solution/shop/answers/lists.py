"""Rankings and selections: the model writes the list, and can write only labels that are unused."""

from collections.abc import Iterator

from solution.methods.fusion import fuse
from solution.methods.model import Model
from solution.methods.pick import best_first, pick_in_turn
from solution.runs.family import Answer
from solution.shop.answers.aids import Aids
from solution.shop.answers.outputs import write_picks
from solution.shop.likeness import likeness_signals
from solution.shop.question import Question

# Each place is one call. Later places keep the order of the last call's scores.
MOST_PLACES = 20


def answer_list(question: Question, aids: Aids, model: Model) -> Iterator[Answer]:
    signals = likeness_signals(question, aids.encoders)
    evidence = fuse(signals, aids.list_weights, len(question.options))
    details = {"signals": {"evidence": evidence.round(3).tolist()}}
    yield Answer(write_picks(question, best_first(evidence)), {"method": "evidence", **details})

    labels = [option.shown_label for option in question.options]
    places = 1 if model.hurried else min(question.count, MOST_PLACES)
    for order in pick_in_turn(model, aids.prompts.label(question), labels, places, evidence):
        yield Answer(write_picks(question, order), {"method": "listed", **details})
