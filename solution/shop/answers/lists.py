"""Rankings and selections: the model writes the list, and can write only labels that are unused.

An example with an instruction gains nothing here, and a second order loses with the 8B model.
"""

from collections.abc import Iterator

from solution.methods.fusion import fuse
from solution.methods.model import Model
from solution.methods.pick import best_first, pick_in_turn
from solution.runs.family import Answer
from solution.shop.answers.context import ShopContext
from solution.shop.answers.outputs import write_picks
from solution.shop.question import Question
from solution.shop.similarity import similarity_signals

# Each place is one call. Later places keep the order of the last call's scores.
MOST_PLACES = 20


def answer_list(question: Question, context: ShopContext, model: Model) -> Iterator[Answer]:
    signals = similarity_signals(question, context.encoders)
    evidence = fuse(signals, context.list_weights, len(question.options))
    details = {"signals": {"evidence": evidence.round(3).tolist()}}
    yield Answer(write_picks(question, best_first(evidence)), {"method": "evidence", **details})

    labels = [option.shown_label for option in question.options]
    places = 1 if model.hurried else min(question.count, MOST_PLACES)
    for order in pick_in_turn(model, context.prompts.label(question), labels, places, evidence):
        yield Answer(write_picks(question, order), {"method": "listed", **details})
