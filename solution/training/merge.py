"""`train merge`: an adapter folded into its base model, at an adjustable weight."""

from pathlib import Path

from solution.engine.hub import adapters_base, load_pretrained, quieten_libraries, tokenizer_source
from solution.errors import InputError, import_extra
from solution.files.stored import refuse_other_files


def merge_adapter(adapter: Path, out: Path, weight: float, base: str | None) -> None:
    if not (adapter / "adapter_config.json").is_file():
        raise InputError(f"{adapter}: has no adapter_config.json; give a folder from `train lora`")
    refuse_other_files(out)
    base = base or adapters_base(adapter)
    if base is None:
        raise InputError(f"{adapter}: does not name its base model; give --model")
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
    load_pretrained(AutoTokenizer.from_pretrained, tokenizer_source(base, adapter)).save_pretrained(
        out
    )
