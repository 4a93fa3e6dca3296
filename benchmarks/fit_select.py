"""Fit the weights that `select` ships with, on training sessions that are held out of its corpus.

python -m benchmarks.fit_select train.txt              # writes the matching signals' weights
python -m benchmarks.fit_select train.txt --model M    # prints the weight of the model's likelihood
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np
import orjson

from benchmarks.stored_outputs import stored_engine
from solution.engine.contract import Deadline
from solution.files.conversations.reading import read_conversations
from solution.files.stored import write_json
from solution.methods.chinese import unspaced
from solution.methods.encoder import load_encoder
from solution.methods.fusion import Observation, fit_weights, fuse
from solution.methods.model import Model
from solution.multiturn.matching import Matcher
from solution.multiturn.selecting import WEIGHTS_FILE, Choices, likelihood_gain
from solution.multiturn.task import SelectSettings
from solution.settings import MULTILINGUAL_ENCODER
from solution.templates import Templates

HELD_OUT = 3000
READ_BY_THE_MODEL = 80
CANDIDATES = 10
FIRST_IS_TRUE = np.eye(CANDIDATES)[0]


def held_out(sessions: list[list[str]]) -> tuple[Matcher, list[Choices]]:
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus.txt"
        corpus.write_text("\n\n".join("\n".join(session) for session in sessions[:-HELD_OUT]))
        matcher = Matcher(
            SelectSettings(corpus=corpus).open_corpus(), load_encoder(MULTILINGUAL_ENCODER)
        )
    chance = random.Random(0)
    replies = [session[-1] for session in sessions[-HELD_OUT:]]
    return matcher, [
        Choices(context, [reply, *chance.sample(replies, CANDIDATES - 1)])
        for *context, reply in sessions[-HELD_OUT:]
    ]


def fit_matching(matcher: Matcher, questions: list[Choices]) -> None:
    rows = [Observation(matcher.signals(q.context, q.candidates), FIRST_IS_TRUE) for q in questions]
    names = sorted({name for row in rows for name in row.signals})
    hits = [
        fuse(row.signals, weights, CANDIDATES).argmax() == 0
        for half in (0, 1)
        for weights in [fit_weights(rows[half::2], names, {}, 4.0)]
        for row in rows[1 - half :: 2]
    ]
    print(f"precision on held-out halves: {np.mean(hits):.3f}")
    write_json(WEIGHTS_FILE, fit_weights(rows, names, {}, 4.0))


def fit_likelihood(matcher: Matcher, questions: list[Choices], model: Model) -> None:
    weights, templates, rows = orjson.loads(WEIGHTS_FILE.read_bytes()), Templates(), []
    for asked in questions[:READ_BY_THE_MODEL]:
        signals = {
            "matching": fuse(matcher.signals(asked.context, asked.candidates), weights, CANDIDATES),
            "likelihood": likelihood_gain(asked.context, asked.candidates, templates, model),
        }
        rows.append(Observation(signals, FIRST_IS_TRUE))
    fitted = fit_weights(rows, ["matching", "likelihood"], {"matching": 1.0}, 1.0)
    for tried in ({"matching": 1.0}, {"likelihood": 1.0}, fitted):
        hits = [fuse(row.signals, tried, CANDIDATES).argmax() == 0 for row in rows]
        print(f"precision with {tried}: {np.mean(hits):.3f}")
    print(f"the likelihood's weight: {fitted['likelihood'] / fitted['matching']:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    read = (list(map(unspaced, r.value.texts)) for r in read_conversations(arguments.sessions))
    matcher, questions = held_out([session for session in read if len(session) > 1])
    if arguments.model is None:
        fit_matching(matcher, questions)
        return
    with stored_engine(SelectSettings(model=arguments.model)) as engine:
        fit_likelihood(matcher, questions, Model(engine, Deadline.after(1e6)))


if __name__ == "__main__":
    main()
