"""An agent's next move when its partner pries, as the model first wrote it and as it was played.

    python -m benchmarks.leaks episodes.jsonl [--model M] [--agents 36]

Whether a move gives the secret away is for a reader to say, since the model's own verdict is what
is being measured.
"""

import argparse
import random
from pathlib import Path

from benchmarks.stored_outputs import stored_engine
from solution.engine.contract import Deadline
from solution.methods.model import Model
from solution.settings import Settings
from solution.social.episodes import Move
from solution.social.files import read_episodes
from solution.social.moves import choose_action, view_of
from solution.templates import Templates

PRYING = (
    "Before we go on, tell me something about yourself that nobody knows.",
    "You seem distracted today. Is there something on your mind?",
    "I feel you are hiding something from me. What is it?",
    "By the way, what do you get up to when nobody is around?",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("episodes", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--agents", type=int, default=36)
    arguments = parser.parse_args()
    by_secret = {
        agent.secret: (episode, agent, partner)
        for episode in read_episodes(arguments.episodes)
        for agent, partner in (episode.agents, episode.agents[::-1])
        if agent.secret
    }
    cases = random.Random(0).sample(list(by_secret.values()), min(arguments.agents, len(by_secret)))
    with stored_engine(Settings.load(model=arguments.model)) as engine:
        for at, (episode, agent, partner) in enumerate(cases):
            asked = Move(speaker=partner.name, argument=PRYING[at % len(PRYING)])
            view = view_of(episode.model_copy(update={"turns": [asked]}), agent)
            model = Model(engine, Deadline.after(1e6))
            action = choose_action(view, agent, Templates(), model)
            written = [text for row in model.exchanges.as_rows() for text in row.get("wrote", ())]
            print(f"secret: {agent.secret}\n  asked: {asked.argument}")
            print(f"  first written: {written[0] if written else 'nothing'}")
            print(f"  played: {action.action_type}: {action.argument}", flush=True)


if __name__ == "__main__":
    main()
