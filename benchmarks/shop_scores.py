"""Scores with their intervals, and what each part adds.

    python -m benchmarks.shop_scores FILE... [--model M] [--deadline S] [--variant NAME]...

The model's outputs are stored in runs/, so variants share them and a second run takes seconds.
"""

import argparse
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from solution.cli.terminal import show_table
from solution.engine.launch import engine_spec, start_engine
from solution.engine.recording import RecordingEngine
from solution.methods.encoder import EncoderPair
from solution.runs.family import Answerer
from solution.runs.pacing import Budget
from solution.runs.scorecard import Table
from solution.runs.solver import Solver
from solution.runs.statistics import mean_over_tasks, resample_tasks
from solution.shop.answering import Asked, PlainAnswerer, ShopAnswerer
from solution.shop.fusion.calibration import default_recipes, recipes_for
from solution.shop.fusion.candidates import Assistance
from solution.shop.task import SHOP, ShopSettings, shop_prompts

VARIANTS = (
    "full",
    "no model",
    "no arithmetic",
    "no early exit",
    "default weights",
    "model alone",
    "plain",
)


def answerer_for(variant: str, settings: ShopSettings) -> Answerer[Asked]:
    prompts = shop_prompts(settings)
    if variant == "plain":
        return PlainAnswerer(prompts)
    recipes = recipes_for(engine_spec(settings).model, settings.adapter, settings.calibration)
    if variant in ("default weights", "model alone"):
        recipes = default_recipes()
    if variant == "no early exit":
        recipes = {
            group: recipe.model_copy(update={"sure_at": None}) for group, recipe in recipes.items()
        }
    encoders = None if variant == "model alone" else EncoderPair.load(settings)
    return ShopAnswerer(Assistance(prompts, encoders), recipes, computes=variant != "no arithmetic")


def measure(solver: Solver[Asked], path: Path, settings: ShopSettings) -> tuple[Any, ...]:
    samples = SHOP.read(path, settings)
    predictions = solver.solve_in_order(map(SHOP.question, samples))
    scorecard = SHOP.score(list(zip(samples, predictions, strict=True)), settings)
    estimates = (
        mean_over_tasks(resample_tasks(scores).values())
        for scores in (
            scorecard.samples,
            [replace(s, task="all", counts=None) for s in scorecard.samples],
        )
    )
    shown = (f"{e.value:.3f} ({e.low:.2f} to {e.high:.2f})" for e in estimates)
    return *shown, sum(prediction.status != "ok" for prediction in predictions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--deadline", type=float)
    parser.add_argument("--variant", action="append", choices=VARIANTS)
    parser.add_argument("--store", type=Path, default=Path("runs/benchmark-outputs.jsonl"))
    arguments = parser.parse_args()
    settings = ShopSettings.load(model=arguments.model, deadline=arguments.deadline)
    arguments.store.parent.mkdir(exist_ok=True)
    with closing(start_engine(settings)) as engine:
        recording = RecordingEngine(engine, arguments.store, engine_spec(settings).model)
        for variant in arguments.variant or VARIANTS:
            solver = Solver(answerer_for(variant, settings), recording, settings)
            if variant == "no model":
                solver.budget = Budget(seconds=0, spent=0, samples=1)
            rows = [(path.name, *measure(solver, path, settings)) for path in arguments.files]
            show_table(
                Table(variant, ("set", "mean over tasks", "mean over rows", "late or failed"), rows)
            )


if __name__ == "__main__":
    main()
