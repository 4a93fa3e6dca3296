"""`train calibration`: fit a model's fusion weights from a labelled file."""

import random
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from solution.engine.contract import Deadline, EngineError
from solution.engine.launch import engine_spec, start_engine
from solution.engine.recording import RecordingEngine
from solution.errors import InputError, ShoptalkError
from solution.files.stored import refuse_other_files, sha256_of
from solution.methods.encoder import EncoderPair
from solution.methods.model import Model
from solution.runs.admission.dispatcher import Dispatcher, SampleJob
from solution.runs.scorecard import Table
from solution.shop.evaluation.files import read_shop
from solution.shop.examples import Example, labelled_examples
from solution.shop.fusion.calibration import Calibration
from solution.shop.fusion.candidates import SignalContext, has_candidates
from solution.shop.fusion.fitting import FEWEST_ROWS, FittingRow, fit_recipes, observe
from solution.shop.fusion.prompts import SignalPrompts
from solution.shop.fusion.question_groups import Pass
from solution.shop.task import ShopSettings, shop_prompts

_STORED_SCORES = "scores.cache"
_SECONDS_A_ROW = 600.0


def calibrate(
    source: Path,
    out: Path,
    settings: ShopSettings,
    passes: Sequence[Pass],
    progress: Callable[[int, int], None],
) -> Table:
    """The model's scores stay in `out`, so the same command resumes, and a refit is quick."""
    labelled = labelled_examples(read_shop(source, settings.encoding))
    examples = [example for example in labelled if has_candidates(example.question)]
    if settings.limit and settings.limit < len(examples):
        # Files are often sorted by task, so the first rows would show only one group.
        examples = random.Random(settings.seed).sample(examples, settings.limit)
    if len(examples) < FEWEST_ROWS:
        raise InputError(
            f"{source}: {len(examples)} labelled rows have options or spans to pick; give {FEWEST_ROWS} or more"
        )
    refuse_other_files(out, _STORED_SCORES)
    spec = engine_spec(settings)
    prompts = SignalPrompts(shop_prompts(settings))
    with closing(start_engine(settings)) as engine:
        context = SignalContext(prompts, EncoderPair.load(settings))
        engine.wait_ready()
        out.mkdir(parents=True, exist_ok=True)
        (out / _STORED_SCORES).touch()
        identity = spec.model + (sha256_of(spec.adapter) if spec.adapter else "")
        recording = RecordingEngine(engine, out / _STORED_SCORES, identity)

        def row_for(example: Example) -> FittingRow | None:
            model = Model(recording, Deadline.after(_SECONDS_A_ROW))
            return observe(example, context, model, passes)

        jobs = (
            SampleJob(partial(row_for, e), len(e.question.text), _SECONDS_A_ROW) for e in examples
        )
        rows = []
        try:
            for row in Dispatcher().in_order(jobs, engine.capabilities, engine.wait_ready):
                rows.append(row)
                progress(len(rows), len(examples))
        except EngineError as error:
            raise ShoptalkError(
                f"the model failed: {error}; run the same command to resume"
            ) from error
    fitted = fit_recipes([row for row in rows if row])
    if not fitted:
        raise InputError(f"{source}: no one kind of question has {FEWEST_ROWS} rows; give more")
    Calibration(
        model=spec.model, recipes={group: recipe for group, (recipe, _) in fitted.items()}
    ).save(out)
    lines = [
        (
            group.value,
            len(trials[0].earned),
            next(float(trial.earned.mean()) for trial in trials if not trial.stage.passes),
            "+".join(trials[0].stage.passes) or "none",
            float(trials[0].earned.mean()),
        )
        for group, (_, trials) in fitted.items()
    ]
    return Table(
        "Cross-validated scores", ("group", "rows", "no model", "passes", "with them"), lines
    )
