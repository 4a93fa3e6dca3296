"""`train merge`: adapters folded into their base model, at a weight that is given or chosen."""

import gc
import glob
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from solution.engine.adapter_check import check_adapter
from solution.engine.hardware.gpus import GIB, find_gpus
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import adapters_base, load_pretrained, quieten_libraries, tokenizer_source
from solution.errors import InputError, import_extra
from solution.files.stored import PARTIAL_SUFFIX, refuse_other_files
from solution.notices import log
from solution.resources import cache_folder
from solution.runs.scorecard import Table
from solution.training.capacity import require_disk, require_memory
from solution.training.scoring import OVERALL, ScoredFile, Scores, scores_table, warn_of_falls

_WEIGHTS_TRIED = (0.4, 0.6, 0.8, 1.0)
_LIBRARIES = 0.75 * GIB
_MATRICES_IN_HAND = 6  # in float32, while one layer is merged
_SHARD = "4GB"


class Merge:
    """Each method's `weights` are one for the adapters' mean, or one for each adapter."""

    def __init__(self, adapters: Sequence[Path], base: str | None, out: Path) -> None:
        self._adapters, self._base, self._out = adapters, _base_of(adapters, base), out
        refuse_other_files(out)
        self._shape = ModelShape.of(self._base)
        if self._shape.quantisation:
            raise InputError(
                f"{self._base} is quantised; merge into the original with --model, "
                "then run `quantize`"
            )
        _require_room(self._shape, out)
        import_extra("peft", "train")
        from solution.training.low_rank import read_low_rank

        quieten_libraries()
        self._plain = []  # stays empty for one adapter that is more than low-rank products
        for adapter in adapters:
            check_adapter(adapter, self._base)
            if low_rank := read_low_rank(self._load_base(), adapter):
                self._plain.append(low_rank)
            elif len(adapters) > 1:
                raise InputError(
                    f"{adapter}: is more than plain LoRA on the inner layers, so it cannot be "
                    "added to another adapter; merge it alone"
                )
            gc.collect()  # PEFT's cycles would hold the weights

    def write(self, weights: Sequence[float], folder: Path | None = None) -> None:
        from solution.engine.backends.transformers.adapters import merged_at
        from solution.training.low_rank import add_to, weighted_sum

        shares, folder = self._shares(weights), folder or self._out
        if self._plain:
            model = add_to(self._load_base(), weighted_sum(self._plain, shares))
        else:
            model = merged_at(shares[0], self._load_base, self._adapters[0])
        model.save_pretrained(folder, max_shard_size=_SHARD)
        self._write_tokenizer(folder)

    def write_best(self, weights: Sequence[float], scored: ScoredFile) -> Table:
        """With `weights`, only those are scored."""
        self._shares(weights)
        # A CPU scores from 8-bit copies on disk: the base's, and that of a candidate merged whole.
        if self._shape.suits_int8 and not find_gpus():
            _require_room(self._shape, self._out, copies_in_int8=1 if self._plain else 2)
        untuned, scores = scored.score_model(self._base), {}
        candidate = self._out.resolve().with_name(self._out.resolve().name + PARTIAL_SUFFIX)
        try:
            for tried in [tuple(weights)] if weights else [(weight,) for weight in _WEIGHTS_TRIED]:
                _discard(candidate)
                scores[tried] = self._score(tried, scored, candidate)
                log.info("%s scores %.3f", _named(tried), scores[tried][OVERALL])
            best = max(reversed(scores), key=lambda tried: scores[tried][OVERALL])
            _discard(candidate)
            self.write(best, candidate)
            candidate.replace(self._out)
        finally:
            _discard(candidate)
        warn_of_falls(_named(best), scores[best], untuned)
        rows = [("untuned", untuned), *((_named(tried), found) for tried, found in scores.items())]
        return scores_table(f"Merged model in {self._out}, at {_named(best)}", rows)

    def _score(self, weights: Sequence[float], scored: ScoredFile, candidate: Path) -> Scores:
        """As a scaled adapter where it can, so that no model is written or converted."""
        from solution.training.low_rank import save_as_adapter, weighted_sum

        if not self._plain:
            self.write(weights, candidate)
            gc.collect()
            return scored.score_model(str(candidate))
        shares = self._shares(weights)
        with tempfile.TemporaryDirectory() as folder:
            save_as_adapter(weighted_sum(self._plain, shares), self._base, Path(folder))
            self._write_tokenizer(Path(folder))
            return scored.score_model(self._base, Path(folder))

    def _shares(self, weights: Sequence[float]) -> Sequence[float]:
        count = len(self._adapters)
        if len(weights) not in (0, 1, count):
            raise InputError(
                f"--weight is given {len(weights)} times; give it once, or once for each adapter"
            )
        return weights if len(weights) == count else [(weights or [1.0])[0] / count] * count

    def _load_base(self) -> Any:
        from transformers import AutoModelForCausalLM

        return load_pretrained(AutoModelForCausalLM.from_pretrained, self._base, dtype="auto")

    def _write_tokenizer(self, folder: Path) -> None:
        from transformers import AutoTokenizer

        source = tokenizer_source(self._base, self._adapters[0])
        load_pretrained(AutoTokenizer.from_pretrained, source).save_pretrained(folder)


def _named(weights: Sequence[float]) -> str:
    return "weight " + " + ".join(f"{weight:g}" for weight in weights)


def _base_of(adapters: Sequence[Path], given: str | None) -> str:
    for adapter in adapters:
        if not (adapter / "adapter_config.json").is_file():
            raise InputError(
                f"{adapter}: has no adapter_config.json; give a folder from `train lora`"
            )
    bases = [given] if given else sorted(set(filter(None, map(adapters_base, adapters))))
    if not bases:
        raise InputError(f"{adapters[0]}: does not name its base model; give --model")
    if len(bases) > 1:
        raise InputError(
            f"the adapters were trained on {' and '.join(bases)}; "
            "if those are the same model, give it as --model"
        )
    return bases[0]


def _require_room(shape: ModelShape, out: Path, copies_in_int8: int = 0) -> None:
    """Weights keep their stored format, and only the matrix in hand is widened."""
    weights = shape.weight_bytes(shape.stored_dtype)
    in_hand = _MATRICES_IN_HAND * 4 * shape.width * shape.inner_width
    require_memory("merging", _LIBRARIES + weights + in_hand, "merge on a machine with more")
    require_disk("merging", weights + copies_in_int8 * shape.weight_bytes("int8"), out)


def _discard(candidate: Path) -> None:
    for folder in (candidate, *cache_folder().glob(f"int8-*/{glob.escape(candidate.name)}")):
        shutil.rmtree(folder, ignore_errors=True)
