"""Checkpoints in the two 4-bit formats, each beside the same weights dequantised."""

import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file


def words(levels):
    """Eight values of a row to an int32, the first in its lowest bits."""
    return (levels.long().unflatten(1, (-1, 8)) << 4 * torch.arange(8)).sum(-1).int().contiguous()


def pack(source, layout, *, group=64, symmetric=True, desc_act=False):
    """Write the folders "packed" and "dequantised"."""
    plain = load_file(Path(source, "model.safetensors"))
    packed = dict(plain)
    for layer in [name.removesuffix("weight") for name in plain if name.endswith("_proj.weight")]:
        weight = packed.pop(f"{layer}weight").float()
        inputs = weight.shape[1]
        size = group if group > 0 else inputs
        order = torch.randperm(inputs) if desc_act else torch.arange(inputs)
        groups = order.argsort() // size
        scales = (weight[:, order].unflatten(1, (-1, size)).abs().amax(2) / 7.5).clamp(1e-5).half()
        zeros = torch.full(scales.shape, 8) if symmetric else torch.randint(6, 11, scales.shape)
        levels = (weight / scales[:, groups] + zeros[:, groups]).round().clamp(0, 15)
        plain[f"{layer}weight"] = (levels - zeros[:, groups]) * scales[:, groups].float()
        if layout == "compressed-tensors":
            parts = {"weight_packed": words(levels), "weight_scale": scales}
            parts["weight_shape"] = torch.tensor(weight.shape)
            parts |= {} if symmetric else {"weight_zero_point": words(zeros.T).T}
            parts |= {"weight_g_idx": groups.int()} if desc_act else {}
        else:
            parts = {"qweight": words(levels).T, "scales": scales.T, "g_idx": groups.int()}
            parts["qzeros"] = words(zeros.T - int(layout == "gptq"))
        packed |= {layer + name: tensor.contiguous() for name, tensor in parts.items()}
    if layout == "compressed-tensors":
        weights = {"num_bits": 4, "group_size": group, "symmetric": symmetric, "type": "int"}
        settings = {"quant_method": layout, "format": "pack-quantized"}
        settings["config_groups"] = {"linear": {"weights": weights}}
    else:
        settings = {"quant_method": "gptq", "checkpoint_format": layout, "bits": 4}
        settings |= {"group_size": group, "sym": symmetric, "desc_act": desc_act}
    for name, tensors in (("packed", packed), ("dequantised", plain)):
        shutil.copytree(source, name, ignore=shutil.ignore_patterns("*.safetensors"))
        save_file(tensors, Path(name, "model.safetensors"), {"format": "pt"})
    config = Path("packed", "config.json")
    config.write_text(
        json.dumps(json.loads(config.read_text()) | {"quantization_config": settings})
    )
