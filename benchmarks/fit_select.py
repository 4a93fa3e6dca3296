"""Fit the weights that `select` ships with, on training sessions that are held out of its corpus.

python -m benchmarks.fit_select train.txt
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np

from solution.files.conversations.reading import read_conversations
from solution.files.stored import write_json
from solution.methods.chinese import unspaced
from solution.methods.encoder import load_encoder
from solution.methods.fusion import Observation, fit_weights, fuse
from solution.multiturn.matching import Matcher
from solution.multiturn.selecting import WEIGHTS_FILE
from solution.multiturn.task import SelectSettings
from solution.settings import MULTILINGUAL_ENCODER

HELD_OUT = 3000
CANDIDATES = 10


def observe(sessions: list[list[str]]) -> list[Observation]:
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus.txt"
        corpus.write_text("\n\n".join("\n".join(session) for session in sessions[:-HELD_OUT]))
        matcher = Matcher(
            SelectSettings(corpus=corpus).open_corpus(), load_encoder(MULTILINGUAL_ENCODER)
        )
    chance = random.Random(0)
    replies = [session[-1] for session in sessions[-HELD_OUT:]]
    return [
        Observation(
            matcher.signals(context, [reply, *chance.sample(replies, CANDIDATES - 1)]),
            np.eye(CANDIDATES)[0],
        )
        for *context, reply in sessions[-HELD_OUT:]
    ]


if __name__ == "__main__":
    read = [
        list(map(unspaced, record.value.texts)) for record in read_conversations(Path(sys.argv[1]))
    ]
    rows = observe([session for session in read if len(session) > 1])
    names = sorted({name for row in rows for name in row.signals})
    hits = [
        fuse(row.signals, weights, CANDIDATES).argmax() == 0
        for half in (0, 1)
        for weights in [fit_weights(rows[half::2], names, {}, 4.0)]
        for row in rows[1 - half :: 2]
    ]
    print(f"precision on held-out halves: {np.mean(hits):.3f}")
    write_json(WEIGHTS_FILE, fit_weights(rows, names, {}, 4.0))
