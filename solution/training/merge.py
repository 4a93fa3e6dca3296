"""`train merge`: an adapter folded into its base model, at a weight that is given or chosen."""

import shutil
from pathlib import Path

from solution.engine.hub import adapters_base, load_pretrained, quieten_libraries, tokenizer_source
from solution.errors import InputError, import_extra
from solution.files.stored import PARTIAL_SUFFIX, refuse_other_files
from solution.notices import log
from solution.runs.scorecard import Table
from solution.shop.tuned_weights import mixed, read_weights, write_weights
from solution.training.scoring import OVERALL, ScoredFile, Scores, scores_table, warn_of_falls

_WEIGHTS_TRIED = (0.4, 0.6, 0.8, 1.0)


def merge_adapter(adapter: Path, out: Path, weight: float, base: str | None) -> None:
    base = _checked_base(adapter, out, base)
    import_extra("peft", "train")
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from solution.engine.backends.transformers.adapters import merged

    quieten_libraries()
    model = load_pretrained(AutoModelForCausalLM.from_pretrained, base)
    if getattr(model.config, "quantization_config", None):
        raise InputError(
            f"{base} is quantised; merge into the original with --model, then run `quantize`"
        )
    merged(model, adapter, weight).save_pretrained(out)
    tokenizer = load_pretrained(AutoTokenizer.from_pretrained, tokenizer_source(base, adapter))
    tokenizer.save_pretrained(out)
    write_weights(out, mixed(read_weights(adapter), weight))


def merge_at_best_weight(
    adapter: Path, out: Path, weight: float | None, base: str | None, scored: ScoredFile
) -> Table:
    """With a `weight`, that one is scored. One merged model is on the disk at a time."""
    base = _checked_base(adapter, out, base)
    candidate = out.resolve().with_name(out.resolve().name + PARTIAL_SUFFIX)
    untuned = scored.score_model(base)
    scores: dict[float, Scores] = {}
    try:
        for tried in _WEIGHTS_TRIED if weight is None else (weight,):
            shutil.rmtree(candidate, ignore_errors=True)
            merge_adapter(adapter, candidate, tried, base)
            scores[tried] = scored.score_model(str(candidate))
            log.info("weight %g scores %.3f", tried, scores[tried][OVERALL])
        best = max(reversed(scores), key=lambda tried: scores[tried][OVERALL])
        if best != tried:
            shutil.rmtree(candidate)
            merge_adapter(adapter, candidate, best, base)
        candidate.replace(out)
    finally:
        shutil.rmtree(candidate, ignore_errors=True)
    warn_of_falls(f"weight {best:g}", scores[best], untuned)
    rows = [("untuned", untuned), *((f"weight {w:g}", found) for w, found in scores.items())]
    return scores_table(f"Merged model in {out}, at weight {best:g}", rows)


def _checked_base(adapter: Path, out: Path, base: str | None) -> str:
    if not (adapter / "adapter_config.json").is_file():
        raise InputError(f"{adapter}: has no adapter_config.json; give a folder from `train lora`")
    refuse_other_files(out)
    base = base or adapters_base(adapter)
    if base is None:
        raise InputError(f"{adapter}: does not name its base model; give --model")
    return base
