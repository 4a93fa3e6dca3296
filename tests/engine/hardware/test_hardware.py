"""Layout on GPUs, against a mock of nvidia-smi."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from solution.engine import launch
from solution.engine.contract import EngineSpec
from solution.engine.hardware import driver, planning
from solution.engine.hardware.gpus import MIB, find_gpus
from solution.engine.hardware.planning import ModelShape, plan_for
from solution.errors import InputError, ShoptalkError
from solution.settings import Settings
from tests.support import SAMPLES, refusal, shoptalk

GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "sym": True, "desc_act": False}
SEVEN_B = {
    "model_type": "qwen2",
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
}
SEVEN_B |= {
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "vocab_size": 152064,
    "max_position_embeddings": 32768,
}


def list_t4s(free=(15000,) * 4, version="580.1"):
    listing = "".join(
        f"echo '{n}, GPU-{n}x, Tesla T4, 15360, {mib}, 7.5, {version}'\n"
        for n, mib in enumerate(free)
    )
    Path("nvidia-smi").write_text(f"#!/bin/sh\n{listing}")
    Path("nvidia-smi").chmod(0o755)


def compatibility_libraries(monkeypatch, status):
    """A stand-in for NVIDIA's, whose cuInit gives `status`."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    Path("compat").mkdir()
    source = f"int cuInit(unsigned flags) {{ return {status}; }}"
    command = ["cc", "-shared", "-Wl,-soname,libcuda.so.1", "-xc", "-", "-o", "compat/libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    monkeypatch.setenv("VLLM_CUDA_COMPATIBILITY_PATH", "compat")


@pytest.fixture(autouse=True)
def four_t4s(monkeypatch):
    list_t4s()
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(planning, "shared_memory", lambda: 1000 * MIB)


def model(quantisation=GPTQ, **config):
    Path("model").mkdir(exist_ok=True)
    Path("model/config.json").write_text(
        json.dumps(SEVEN_B | {"quantization_config": quantisation} | config)
    )
    return "model"


def plan(name, **spec):
    return plan_for(EngineSpec("vllm", name, **spec), ModelShape.of(name), find_gpus())


def gpus_of_replicas(monkeypatch, **settings):
    started = []
    monkeypatch.setattr(
        launch,
        "Watchdog",
        lambda _, environment, **__: started.append(environment["CUDA_VISIBLE_DEVICES"]),
    )
    launch.start_engine(Settings(**{"backend": "vllm"} | settings))
    return started


def test_vllm_and_the_7b_model_are_chosen_where_they_can_run(monkeypatch):
    monkeypatch.setattr(launch, "find_spec", lambda _: True)
    assert launch.engine_spec(Settings()).model == "Qwen/Qwen2.5-7B-Instruct-GPTQ-Int4"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert launch.engine_spec(Settings()).backend == "transformers"


@pytest.mark.parametrize(
    "quantisation", [GPTQ, {"quant_method": "awq", "bits": 4, "group_size": 128}]
)
def test_a_4_bit_model_gets_a_replica_on_each_gpu(monkeypatch, quantisation):
    assert plan(model(quantisation)) == planning.MemoryPlan("float16", 4096, 1024, 1)
    assert gpus_of_replicas(monkeypatch, model="model") == ["0", "1", "2", "3"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,GPU-1x")
    assert gpus_of_replicas(monkeypatch, model="model") == ["3", "1"]


def test_transformers_keeps_4_bits_packed_and_widens_other_formats(monkeypatch):
    def packed(bits):
        groups = {"0": {"weights": {"num_bits": bits, "group_size": 128}}}
        return model({"quant_method": "compressed-tensors", "config_groups": groups})

    def layout(name, **settings):
        return gpus_of_replicas(monkeypatch, backend="transformers", model=name, **settings)

    assert layout(model()) == layout(packed(4)) == ["0", "1", "2", "3"]
    assert layout(packed(8)) == ["0,1", "2,3"]
    assert layout(model(), tensor_parallel=3) == ["0,1,2"]


def test_without_vllm_gpus_default_to_the_3b_model():
    assert "3B" in launch.engine_spec(Settings(backend="transformers")).model


def test_a_model_too_large_for_a_gpu_is_split(monkeypatch):
    assert gpus_of_replicas(monkeypatch, model=model(None)) == ["0,1", "2,3"]
    assert plan(model(None, model_type="gemma3")).dtype == "float32"


@pytest.mark.parametrize(
    ("config", "spec", "cause"),
    [
        ({}, {"tensor_parallel": 3}, "28 attention heads.*use 1 or 2 or 4"),
        ({"intermediate_size": 128 * 37}, {"tensor_parallel": 2}, "128-weight groups"),
        ({}, {"dtype": "bfloat16"}, "no bfloat16"),
        ({}, {"dtype": "float32"}, "no quantised kernels: leave --dtype out"),
        ({"model_type": "gemma3"}, {}, "no quantised kernels: use another model"),
        ({"num_hidden_layers": 900}, {}, "does not fit"),
        ({"quantisation": GPTQ | {"desc_act": True}}, {}, "desc_act=true"),
        ({"quantisation": GPTQ | {"sym": False}}, {}, "sym=false"),
        ({"quantisation": GPTQ | {"bits": 3}}, {}, "bits=3"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(config, spec, cause):
    with pytest.raises(InputError, match=cause):
        plan(model(**config), **spec)


def test_a_container_with_little_shared_memory_is_refused(monkeypatch):
    monkeypatch.setattr(planning, "shared_memory", lambda: 64 * MIB)
    with pytest.raises(InputError, match="--shm-size"):
        plan(model(), tensor_parallel=2)


def test_an_impossible_split_is_refused_before_loading():
    assert "do not divide by 3" in refusal(
        "shop",
        SAMPLES / "shop.jsonl",
        "--model",
        model(),
        "--backend",
        "vllm",
        "--tensor-parallel",
        3,
    )


def test_a_gpu_that_is_partly_taken_is_planned_from_what_is_free():
    list_t4s(free=[15000, 10000])
    asked = plan(model()).memory_share * 15360
    assert 9000 < asked < 10000 - 500  # room for the CUDA context, which vLLM makes first
    list_t4s(free=[15000, 3000])
    with pytest.raises(InputError, match=r"GPU 1 has only 2\.9 GiB free.*CUDA_VISIBLE_DEVICES"):
        plan("model")


def test_an_old_driver_is_refused_before_loading(monkeypatch):
    list_t4s(version="535.1")
    monkeypatch.setenv("VLLM_ENABLE_CUDA_COMPATIBILITY", "1")  # no use without the libraries
    monkeypatch.setattr(driver, "_compatibility_folder", lambda: None)
    with pytest.raises(ShoptalkError, match=r"535\.1 is too old.*cuda-compat"):
        launch.start_engine(Settings(backend="vllm", model=model()))


def test_an_old_driver_is_bridged_where_the_libraries_work(monkeypatch):
    list_t4s(free=[15000], version="535.1")
    compatibility_libraries(monkeypatch, 0)
    started = []
    monkeypatch.setattr(
        launch, "Watchdog", lambda _, environment, **__: started.append(environment)
    )
    launch.start_engine(Settings(backend="vllm", model=model()))
    assert started[0]["LD_LIBRARY_PATH"].startswith(str(Path("compat").resolve()))


def test_a_process_that_is_already_running_gets_the_libraries_and_no_peer_access(monkeypatch):
    list_t4s(version="535.1")
    compatibility_libraries(monkeypatch, 0)
    program = (
        "import ctypes, os; from solution.engine.hardware.driver import *; "
        "prepare_cuda(find_gpus()); "
        "print(ctypes.CDLL('libcuda.so.1').cuInit(0), os.environ['NCCL_P2P_DISABLE'])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0 1\n"


def test_training_on_an_old_driver_is_refused_before_loading(monkeypatch):
    list_t4s(version="535.1")
    compatibility_libraries(monkeypatch, 803)
    command = "train", "lora", SAMPLES / "shop.jsonl", "--model", model(None), "--out", "out"
    assert "535.1 is too old" in refusal(*command, code=1)


def test_libraries_that_refuse_the_driver_are_not_trusted(monkeypatch):
    list_t4s(version="470.1")
    compatibility_libraries(monkeypatch, 803)
    with pytest.raises(ShoptalkError, match="do not work with it on a Tesla T4"):
        launch.start_engine(Settings(backend="vllm", model=model()))


def test_doctor_reports_the_fit_and_an_old_driver(monkeypatch):
    compatibility_libraries(monkeypatch, 803)
    list_t4s(version="535.1")
    shown = shoptalk("doctor", "--model", model(), "--backend", "vllm", code=1).stdout
    assert all(
        words in shown
        for words in ("Tesla T4", "too old", "model fits", "4 replicas", "NCCL_P2P_DISABLE")
    )


def shape_of(**config):
    Path("config.json").write_text(json.dumps(config))
    return ModelShape.of(".")


def test_a_mixture_of_experts_is_sized_with_all_of_its_experts():
    shape = shape_of(  # Qwen3-30B-A3B
        **{"hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 48},
        **{"num_attention_heads": 32, "num_key_value_heads": 4, "head_dim": 128},
        **{"num_experts": 128, "moe_intermediate_size": 768, "vocab_size": 151936},
    )
    assert shape.weight_bytes("bfloat16") / 2**30 == pytest.approx(57, abs=0.5)
    with pytest.raises(InputError, match="needs about 57 GiB"):
        plan_for(EngineSpec("vllm", "moe"), shape, find_gpus())


@pytest.mark.parametrize(("family", "is_warned"), [("gemma2", True), ("gemma", False)])
def test_wide_heads_in_float32_get_a_warning_on_a_t4(caplog, family, is_warned):
    shape = shape_of(model_type=family, hidden_size=2304, num_attention_heads=8, head_dim=256)
    plan_for(EngineSpec("vllm", family), shape, find_gpus())
    assert ("81,920 bytes of shared memory" in caplog.text) is is_warned
