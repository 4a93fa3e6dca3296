"""Fit the weights that `select` ships with, on training sessions that are held out of its corpus.

python -m benchmarks.fit_select train.txt                # writes the matching signals' weights
python -m benchmarks.fit_select train.txt --matcher DIR  # prints the weights beside a matcher
python -m benchmarks.fit_select train.txt --model M      # prints the weight of the model's likelihood

The matcher must not have been trained on the file's last 500 sessions.
"""

import argparse
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import orjson

from benchmarks.stored_outputs import stored_engine
from solution.engine.contract import Deadline
from solution.files.conversations.reader import read_conversations
from solution.files.stored import write_json
from solution.methods.chinese import unspaced
from solution.methods.encoder import Vector, load_encoder
from solution.methods.fusion import Observation, fit_weights, fuse
from solution.methods.model import Model
from solution.methods.specialists import Matcher
from solution.methods.specialists.exchange import by_turns
from solution.multiturn.select_answerer import WEIGHTS_FILE, SelectQuestion, likelihood_gain
from solution.multiturn.signals import MatchingSignals
from solution.multiturn.task import SelectSettings
from solution.settings import MULTILINGUAL_ENCODER
from solution.templates import Templates

HELD_OUT = 3000
READ_BY_THE_MATCHER, READ_BY_THE_MODEL = 500, 80
CANDIDATES = 10
FIRST_IS_TRUE = np.eye(CANDIDATES)[0]


def held_out(sessions: list[list[str]]) -> tuple[MatchingSignals, list[SelectQuestion]]:
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus.txt"
        corpus.write_text("\n\n".join("\n".join(session) for session in sessions[:-HELD_OUT]))
        signals = MatchingSignals(
            SelectSettings(corpus=corpus).open_corpus(), load_encoder(MULTILINGUAL_ENCODER)
        )
    chance = random.Random(0)
    replies = [session[-1] for session in sessions[-HELD_OUT:]]
    return signals, [
        SelectQuestion(context, [reply, *chance.sample(replies, CANDIDATES - 1)])
        for *context, reply in sessions[-HELD_OUT:]
    ]


def fit_matching(signals: MatchingSignals, questions: list[SelectQuestion]) -> None:
    rows = [Observation(signals.signals(q.context, q.candidates), FIRST_IS_TRUE) for q in questions]
    names = sorted({name for row in rows for name in row.signals})
    hits = [
        fuse(row.signals, weights, CANDIDATES).argmax() == 0
        for half in (0, 1)
        for weights in [fit_weights(rows[half::2], names, {}, 4.0)]
        for row in rows[1 - half :: 2]
    ]
    print(f"precision on held-out halves: {np.mean(hits):.3f}")
    write_json(WEIGHTS_FILE, fit_weights(rows, names, {}, 4.0))


def fit_beside(
    signals: MatchingSignals,
    questions: list[SelectQuestion],
    others: dict[str, Callable[[SelectQuestion], Vector]],
) -> None:
    weights, rows = orjson.loads(WEIGHTS_FILE.read_bytes()), []
    for asked in questions:
        matching = fuse(signals.signals(asked.context, asked.candidates), weights, CANDIDATES)
        found = {name: signal(asked) for name, signal in others.items()}
        rows.append(Observation({"matching": matching, **found}, FIRST_IS_TRUE))
    names = ["matching", *others]
    for tried in (
        *({name: 1.0} for name in names),
        fit_weights(rows, names, {"matching": 1.0}, 1.0),
    ):
        hits = [fuse(row.signals, tried, CANDIDATES).argmax() == 0 for row in rows]
        print(f"precision with {tried}: {np.mean(hits):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--matcher", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    read = (list(map(unspaced, r.value.texts)) for r in read_conversations(arguments.sessions))
    signals, questions = held_out([session for session in read if len(session) > 1])
    others: dict[str, Callable[[SelectQuestion], Vector]] = {}
    if arguments.matcher:
        matcher = Matcher.load(arguments.matcher)
        others["specialist"] = lambda q: matcher.scores(by_turns(q.context), q.candidates)
    if arguments.model:
        with stored_engine(SelectSettings(model=arguments.model)) as engine:
            model, templates = Model(engine, Deadline.after(1e6)), Templates()
            others["likelihood"] = lambda q: likelihood_gain(
                q.context, q.candidates, templates, model
            )
            fit_beside(signals, questions[-READ_BY_THE_MODEL:], others)
    elif others:
        fit_beside(signals, questions[-READ_BY_THE_MATCHER:], others)
    else:
        fit_matching(signals, questions)


if __name__ == "__main__":
    main()
