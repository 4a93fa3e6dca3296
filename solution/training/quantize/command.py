"""The command: check, quantise or resume, and report."""

import os
from pathlib import Path

from solution.engine.contract import Deadline
from solution.engine.hardware.driver import prepare_cuda
from solution.engine.hardware.gpus import find_gpus
from solution.engine.hub import quieten_libraries
from solution.errors import InputError
from solution.files.stored import held_folder, read_versioned, write_json
from solution.notices import log
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.training.capacity import require, require_disk, require_memory
from solution.training.quantize.plan import CONFIG, FORMAT, MANIFEST, QuantizationPlan
from solution.training.scoring import ScoredFile, scores_table, warn_of_falls


def quantize(
    file: Path | None, out: Path, settings: Settings, score_on: Path | None
) -> list[Table]:
    if settings.model is None:
        raise InputError(
            "--model is missing: name the unquantised model, or a folder from `train merge`"
        )
    due = Deadline.after(60 * settings.budget) if settings.budget else None
    scored = ScoredFile(score_on, settings) if score_on else None
    # Each layer takes gigabytes of fresh memory, and the kernel is slow to give that in small pages.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    prepare_cuda(find_gpus())
    with held_folder(out, MANIFEST, "`quantize`"):
        plan = QuantizationPlan.of(settings.model, file, score_on, out, settings)
        _quantize(plan, due)
    tables = [_report(plan, file or score_on)]
    if scored:
        before, after = scored.score_model(settings.model), scored.score_model(str(out))
        warn_of_falls("in 4 bits", after, before)
        cost = {kind: after[kind] - before[kind] for kind in before}
        rows = [("before", before), ("in 4 bits", after), ("difference", cost)]
        tables.append(scores_table(f"Scores on {score_on}", rows))
    return tables


def _quantize(plan: QuantizationPlan, due: Deadline | None) -> None:
    import torch

    from solution.training.quantize.layer_stream import LayerStream
    from solution.training.quantize.layers import quantize_layers

    quieten_libraries()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    is_finished = (plan.out / CONFIG).exists()
    if not is_finished:
        _require_room(plan, device)
    stream = LayerStream(plan.model, plan.prompts, device)
    plan.refuse_another_run()
    if not is_finished:
        write_json(plan.out / MANIFEST, plan.manifest)
        quantize_layers(plan, stream, due)
    del stream
    torch.cuda.empty_cache()  # for the engines that score


def _require_room(plan: QuantizationPlan, device: str) -> None:
    import torch

    job, fix = f"quantising {plan.model}", "stop other programs, or lower --limit"
    written = sum(file.stat().st_size for file in plan.out.iterdir())
    require_disk(job, plan.disk_bytes - written, plan.out)
    require_memory(job, plan.host_bytes + plan.device_bytes * (device == "cpu"), fix)
    if device == "cuda":
        fix = "stop other programs on it, or set CUDA_VISIBLE_DEVICES= to use the CPU"
        require(job, plan.device_bytes, torch.cuda.mem_get_info()[0], "GPU memory", fix)


def _report(plan: QuantizationPlan, prompts_from: Path | None) -> Table:
    from solution.engine.backends.transformers.float16_range import Peak

    peak = Peak(**read_versioned(plan.out / MANIFEST, "a folder of `quantize`", FORMAT)["peak"])
    if peak.warning:
        log.warning("%s", peak.warning)
    source = prompts_from or "the sample questions"
    megabytes = round(sum(path.stat().st_size for path in plan.out.glob("*.safetensors")) / 1e6)
    figures = [
        ("rounding", "GPTQ" if plan.is_calibrated else "to nearest, with no calibration"),
        ("prompts", f"{len(plan.prompts)} of {source}, with {plan.tokens:,} tokens"),
        ("largest activation on them", str(peak)),
        ("group size", plan.group_size),
        ("weights, MB", megabytes),
    ]
    return Table(f"4-bit model in {plan.out}", ("figure", "value"), figures)
