"""Each dialogue task's method against --plain, and against itself with a stage taken out.

    python -m benchmarks.dialogue DATA persona reply select judge --model M
    python -m benchmarks.dialogue DATA emotion --model M --second-classifier DIR

A file is split by --seed into a half to develop on and a half to report. A smaller --samples is the
start of a larger one. Outputs are stored, so a second run pays only for what is new: label the replies in
TASK-blind.txt, and run it again for the share that are acceptable. Brackets hold 95% intervals of
the paired difference. Tokens are a sample's mean, counted as if the arm had run alone.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from benchmarks.ablations import ABLATIONS, Arm
from benchmarks.blind_reading import read_labels, reply_id, write_unlabelled
from benchmarks.stored_outputs import STORE, stored_engine
from benchmarks.token_counter import TokenCounter
from solution.api import TASKS
from solution.engine.contract import Deadline, SupervisedEngine
from solution.engine.default_deadline import with_default_deadline
from solution.engine.hub import load_pretrained
from solution.engine.launch import engine_spec
from solution.engine.prompting.tokenising import PromptTokeniser
from solution.methods.encoder import Vector
from solution.methods.model import Model
from solution.multiturn.bleu import bleu
from solution.runs.family import Prediction
from solution.runs.scorecard import SampleScore, mean
from solution.runs.solver import Solver
from solution.settings import Settings

Answered = Sequence[tuple[Any, Prediction]]
Metric = Callable[[Any], float]  # of the samples at the given places


@dataclass(frozen=True)
class Trial:
    file: str
    samples: int
    corpus: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    together: int = 4  # samples that pass through every arm while the KV cache still has them


TRIALS = {
    "persona": Trial("persona/comperdial.json", 70, "persona/convai2_train.txt"),
    "reply": Trial(
        "multiturn/test_with_replies.txt", 30, "multiturn/train.txt", {"with_replies": True}
    ),
    "emotion": Trial("emotion/posts_test.json", 30),
    "select": Trial("multiturn/select_test.jsonl", 100, "multiturn/train.txt"),
    "judge": Trial(
        "social/episodes.jsonl", 40, None, {"dimensions": "goal", "reasoning": False}, together=2
    ),
}
WRITTEN = ("persona", "reply", "emotion")
_RESAMPLES = 500


def half_of(task: str, samples: Sequence[Any], half: str, seed: int) -> list[Any]:
    """In a random order. A conversation stays whole, and a post is asked in one emotion."""
    groups = defaultdict(list)
    for at, sample in enumerate(samples):
        shared = {"persona": "persona", "emotion": "post"}.get(task)
        groups[str(getattr(sample, shared)) if shared else str(at)].append(sample)
    shuffled = random.Random(seed).sample(list(groups.values()), len(groups))
    chosen = shuffled[half == "report" :: 2]
    if task == "emotion":
        return [group[at % len(group)] for at, group in enumerate(chosen)]
    return [sample for group in chosen for sample in group]


def metric_of(task: str, answered: Answered, scores: Sequence[SampleScore]) -> Metric:
    if task == "reply":
        pairs = np.array([(p.output, session.reference) for session, p in answered])
        return lambda at: bleu(pairs[at, 0].tolist(), pairs[at, 1].tolist(), 2, "character")
    if task == "judge":
        goals = np.array([_goals(*pair) for pair in answered], dtype=float)
        return lambda at: float(np.corrcoef(goals[at].reshape(-1, 2).T)[0, 1])
    return _mean_of(np.array([score.score for score in scores], dtype=float))


def _mean_of(values: Vector) -> Metric:
    return lambda at: float(values[at].mean())


def _goals(episode: Any, prediction: Prediction) -> list[tuple[float, float | None]]:
    """A failed judgement counts as the middle of the scale, so that all arms have the same pairs."""
    return [
        (
            verdict["goal"]["score"] if verdict["goal"] else 5,
            mean([rating[agent].get("goal") for rating in episode.ratings]),
        )
        for agent, verdict in enumerate(prediction.output)
    ]


def difference(ours: Metric, theirs: Metric, count: int) -> str:
    resamples = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
    gain, *gains = (ours(at) - theirs(at) for at in (np.arange(count), *resamples))
    low, high = np.nanpercentile(gains, [2.5, 97.5])
    return f"{gain:+.3f} ({low:+.3f} to {high:+.3f})"


def answer(
    task: str,
    samples: Sequence[Any],
    arms: Mapping[str, Arm],
    settings: Settings,
    engines: Mapping[str, TokenCounter],
) -> dict[str, Answered]:
    family, solvers = TASKS[task], {}
    for name, arm in arms.items():
        own = settings.model_copy(update=arm.settings)
        solvers[name] = Solver(family.answerer(own), engines[name], own)
        solvers[name].answerer.prepare(Model(engines[name], Deadline.after(1e6), own.seed))
        engines[name].tokens.clear()
    predictions: dict[str, list[Prediction]] = {name: [] for name in arms}
    together = TRIALS[task].together
    for start in range(0, len(samples), together):
        questions = list(map(family.question, samples[start : start + together]))
        for name, arm in arms.items():
            with arm.applied():
                predictions[name] += solvers[name].solve_in_order(questions)
        print(f"{task}: {start + len(questions)} of {len(samples)}", flush=True)
    return {name: list(zip(samples, found, strict=True)) for name, found in predictions.items()}


def show(
    task: str,
    results: Mapping[str, Answered],
    settings: Settings,
    engines: Mapping[str, TokenCounter],
    folder: Path,
) -> None:
    scores = {name: TASKS[task].score(rows, settings).samples for name, rows in results.items()}
    measures = {"score": {name: metric_of(task, results[name], scores[name]) for name in results}}
    if task in WRITTEN:
        replies = {
            name: [(s.prompt, p.output) for s, (_, p) in zip(scores[name], rows, strict=True)]
            for name, rows in results.items()
        }
        blind, labels = folder / f"{task}-blind.txt", folder / f"{task}-labels.txt"
        if unread := write_unlabelled(blind, labels, (r for own in replies.values() for r in own)):
            print(f"{unread} replies to label are in {blind}")
        else:
            known = read_labels(labels)
            measures["acceptable"] = {
                name: _mean_of(np.array([known[reply_id(*pair)] for pair in own]))
                for name, own in replies.items()
            }
    columns = [part for name in measures for part in (name, "less plain", "less full")]
    print("", task, *columns, "marked", "prefill", "decode", "", sep=" | ")
    for name, rows in results.items():
        count, cells = len(rows), []
        for of in measures.values():
            cells.append(f"{of[name](np.arange(count)):.3f}")
            cells += [
                "" if name in (base, "plain") else difference(of[name], of[base], count)
                for base in ("plain", "full")
            ]
        marks = [p.marks for _, p in rows if p.marks]
        cells.append(" ".join([f"{len(marks) / count:.0%}", *sorted(set().union(*marks))]))
        cells += [f"{engines[name].tokens[kind] / count:.0f}" for kind in ("prefill", "decode")]
        print("", name, *cells, "", sep=" | ")


def measure(
    task: str, arguments: argparse.Namespace, engine: SupervisedEngine, prompts: PromptTokeniser
) -> None:
    trial, family = TRIALS[task], TASKS[task]
    given = {name: getattr(arguments, name) for name in ("model", "backend", "deadline", "encoder")}
    given |= {"corpus": trial.corpus and arguments.data / trial.corpus, **trial.settings}
    if task == "emotion":
        given["second_classifier"] = arguments.second_classifier
    settings = with_default_deadline(family.settings_type.load(**given), engine)
    read = family.read(arguments.data / trial.file, settings)
    samples = half_of(task, read, arguments.half, arguments.seed)
    samples = samples[: arguments.samples or trial.samples]
    arms = {"plain": Arm(settings={"plain": True}), "full": Arm()}
    wanted = ABLATIONS[task] if arguments.ablations is None else arguments.ablations
    arms |= {name: arm for name, arm in ABLATIONS[task].items() if name in wanted}
    arms |= {str(path): Arm(settings={"templates": path}) for path in arguments.templates}
    table = TokenCounter(engine, prompts)
    engines = {name: TokenCounter(table, prompts) for name in arms}
    show(task, answer(task, samples, arms, settings, engines), settings, engines, arguments.out)
    print(
        f"{len(samples)} samples, deadline {settings.deadline:g} s, in all {dict(table.tokens)}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="+", choices=TRIALS)
    for flag in ("--model", "--backend", "--encoder"):
        parser.add_argument(flag)
    parser.add_argument("--tokenizer", help="To count with. Default: the model's.")
    parser.add_argument("--deadline", type=float, help="Default: each command's own.")
    parser.add_argument("--second-classifier", type=Path, help="Scores `emotion`.")
    parser.add_argument("--half", choices=("develop", "report"), default="report")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=int)
    names = sorted({name for arms in ABLATIONS.values() for name in arms})
    parser.add_argument("--ablations", nargs="*", choices=names, help="Default: all.")
    parser.add_argument(
        "--templates", type=Path, nargs="+", default=[], help="Each folder is one more arm."
    )
    parser.add_argument("--store", type=Path, default=STORE)
    parser.add_argument("--out", type=Path, default=Path("runs/dialogue"))
    arguments = parser.parse_args()
    if "emotion" in arguments.tasks and not arguments.second_classifier:
        parser.error("emotion is scored by --second-classifier; give one from `train emotion`")
    arguments.out.mkdir(parents=True, exist_ok=True)
    settings = Settings.load(model=arguments.model, backend=arguments.backend)
    source = arguments.tokenizer or engine_spec(settings).model
    tokenizer = load_pretrained(AutoTokenizer.from_pretrained, source)
    with stored_engine(settings, arguments.store) as engine:
        prompts = PromptTokeniser(tokenizer, engine.capabilities.context_length)
        for task in arguments.tasks:
            measure(task, arguments, engine, prompts)


if __name__ == "__main__":
    main()
