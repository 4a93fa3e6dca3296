"""Commands that fit things, and that prepare data for them."""

from pathlib import Path
from typing import Annotated

import typer

from solution.cli.options import RUN_ONLY, with_settings
from solution.cli.terminal import progress_bar, show_table
from solution.emotion.labeller import classify_file
from solution.settings import Settings
from solution.shop.fusion.question_groups import Pass
from solution.shop.task import ShopSettings
from solution.training.calibrate import calibrate
from solution.training.convert import command as converting
from solution.training.convert.source import ECINSTRUCT_SETTING, PublishedDataset
from solution.training.convert.table.settings import TableColumns
from solution.training.emotion.command import EmotionTraining, train_emotion
from solution.training.lora.command import train_lora
from solution.training.lora.settings import LoraSettings
from solution.training.merge import Merge
from solution.training.quantize import command as quantizing
from solution.training.recipe import fetch_recipe
from solution.training.scoring import ScoredFile
from solution.training.specialists.categorize import train_categorize
from solution.training.specialists.extract import train_extract
from solution.training.specialists.matcher import train_matcher
from solution.training.specialists.settings import (
    ClassifierTraining,
    SpecialistTraining,
    TaggerTraining,
)

commands = typer.Typer()
train = typer.Typer(
    help="Fit a specialist, an adapter, a classifier or a calibration.", no_args_is_help=True
)
OutFolder = Annotated[Path, typer.Option(help="The folder to write.")]
_READING = ("model", "templates", "limit", "seed", "context_length", "encoding")
_ENCODERS = ("encoder", "multilingual_encoder")
_ANSWERING = ("backend", "templates", "encoding", *_ENCODERS)
_TRAINING = LoraSettings.model_fields.keys() - Settings.model_fields.keys()


def _own_flags(settings: type[Settings]) -> set[str]:
    return settings.model_fields.keys() - Settings.model_fields.keys() | {
        "limit",
        "seed",
        "encoding",
    }


@train.command()
@with_settings(
    without=(
        "out",
        "budget",
        "retry_failed",
        "track",
        "task",
        "sample",
        "protocol",
        "preamble",
        "scoring",
        "plain",
        "calibration",
    )
)
def calibration(
    file: Path,
    out: OutFolder,
    settings: ShopSettings,
    passes: Annotated[
        list[Pass] | None, typer.Option("--pass", help="Repeatable. Default: try all.")
    ] = None,
) -> None:
    """Fit the weights of fused picking for a model, from labelled shopping questions."""
    with progress_bar("calibration") as progress:
        table = calibrate(file, out, settings, passes or list(Pass), progress)
    show_table(table)


@train.command()
@with_settings(only=(*_READING, *_TRAINING, *_ENCODERS, "budget", "dtype"))
def lora(files: list[Path], out: OutFolder, settings: LoraSettings) -> None:
    """Fine-tune an adapter on labelled files, or by a .toml recipe. The same command resumes."""
    for table in train_lora(files, out, settings):
        show_table(table)


@train.command()
@with_settings(only=_ANSWERING)
def merge(
    adapters: list[Path],
    out: OutFolder,
    settings: Settings,
    weight: Annotated[
        list[float] | None,
        typer.Option(
            min=0,
            max=4,
            help="0 is the base model, and 1, the default, the adapters' mean. Or give one for each.",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The base model. Default: the adapter's own.")
    ] = None,
    score_on: Annotated[
        Path | None, typer.Option(help="ShopBench questions by which to choose the weight.")
    ] = None,
) -> None:
    """Fold adapters into their base model, for `quantize` or `submit`."""
    scored = ScoredFile(score_on, settings) if score_on else None
    merging = Merge(adapters, model, out)
    if scored:
        show_table(merging.write_best(weight or [], scored))
    else:
        merging.write(weight or [])
        print(f"Merged model in {out}")


@train.command()
@with_settings(only=(*_own_flags(EmotionTraining), "plain", "encoder", "multilingual_encoder"))
def emotion(file: Path, out: OutFolder, settings: EmotionTraining) -> None:
    """Train the six-way emotion classifier from TSV or a pairs file. --plain trains the n-gram baseline."""
    for table in train_emotion(file, out, settings, progress_bar):
        show_table(table)


@train.command()
@with_settings(only=_own_flags(TaggerTraining))
def extract(file: Path, out: OutFolder, settings: TaggerTraining) -> None:
    """Fit a specialist for `extract`, from a table with true_ columns or a run folder."""
    show_table(train_extract(file, out, settings, progress_bar))


@train.command()
@with_settings(only=_own_flags(ClassifierTraining))
def categorize(file: Path, out: OutFolder, settings: ClassifierTraining) -> None:
    """Fit a specialist for `categorize`, from a table with true_category or a run folder."""
    show_table(train_categorize(file, out, settings, progress_bar))


@train.command()
@with_settings(only=_own_flags(SpecialistTraining))
def matcher(file: Path, out: OutFolder, settings: SpecialistTraining) -> None:
    """Fit a specialist that scores how well a reply follows, from a file or folder of conversations."""
    show_table(train_matcher(file, out, settings, progress_bar))


@commands.command()
@with_settings(
    without={*RUN_ONLY, "plain", "calibration", "encoder", "multilingual_encoder"} - {"limit"}
)
def classify(
    file: Path,
    settings: Settings,
    classifier: Annotated[
        Path | None, typer.Option(help="From `train emotion`. Default: ask the model.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write the file again here, relabelled.")] = None,
) -> None:
    """Label the emotion of each text in a TSV, posts or pairs file."""
    show_table(classify_file(file, out, classifier, settings))


@commands.command()
@with_settings(only=(*_READING, *_ANSWERING, "budget"))
def quantize(
    out: OutFolder,
    settings: Settings,
    file: Annotated[Path | None, typer.Argument(help="Prompts to calibrate on.")] = None,
    score_on: Annotated[
        Path | None, typer.Option(help="ShopBench questions to score before and after.")
    ] = None,
) -> None:
    """Quantise a model to 4 bits: by GPTQ on the prompts of FILE, or else to nearest. Resumes."""
    for table in quantizing.quantize(file, out, settings, score_on):
        show_table(table)


@commands.command()
@with_settings(only=("templates", *_ENCODERS))
def fetch(recipe: Path, settings: Settings) -> None:
    """Download and convert a recipe's data ahead of `train lora`, which otherwise does so itself."""
    show_table(fetch_recipe(recipe, settings))


@commands.command()
@with_settings(only={*_own_flags(TableColumns), "templates", "encoder", "multilingual_encoder"})
def convert(
    data_set: converting.DataSet,
    file: Path,
    out: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
    settings: TableColumns,
    products: Annotated[
        Path | None, typer.Option(help="ESCI's products, unless FILE has titles.")
    ] = None,
    split: Annotated[str, typer.Option(help="train, test, or all.")] = "train",
    setting: Annotated[
        str,
        typer.Option(help="ECInstruct repeats its rows for each setting: the one to keep, or all."),
    ] = ECINSTRUCT_SETTING,
) -> None:
    """Turn a labelled table, or your copy of Amazon ESCI or ECInstruct, into ShopBench rows."""
    source = PublishedDataset(file, products, split, setting, settings.encoding)
    show_table(converting.convert(data_set, source, out, settings))
