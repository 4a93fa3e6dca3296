"""`train merge`: an adapter folded into its base model, at an adjustable weight."""

from pathlib import Path

from solution.engine.hub import adapters_base, load_pretrained, quieten_libraries
from solution.errors import InputError, import_extra
from solution.files.stored import refuse_other_files


def merge_adapter(adapter: Path, out: Path, weight: float, base: str | None) -> None:
    if not (adapter / "adapter_config.json").is_file():
        raise InputError(f"{adapter}: has no adapter_config.json; give a folder from `train lora`")
    refuse_other_files(out)
    base = base or adapters_base(adapter)
    if base is None:
        raise InputError(f"{adapter}: does not name its base model; give --model")
    peft = import_extra("peft", "train")
    from transformers import AutoModelForCausalLM, AutoTokenizer

    quieten_libraries()
    model = load_pretrained(AutoModelForCausalLM.from_pretrained, base)
    if getattr(model.config, "quantization_config", None):
        raise InputError(
            f"{base} is quantised; merge into the original with --model, then run `quantize`"
        )
    adapted = peft.PeftModel.from_pretrained(model, adapter)
    for layer in adapted.modules():
        if isinstance(layer, peft.tuners.lora.LoraLayer):
            layer.set_scale("default", weight)
    adapted.merge_and_unload().save_pretrained(out)
    load_pretrained(AutoTokenizer.from_pretrained, base).save_pretrained(out)
