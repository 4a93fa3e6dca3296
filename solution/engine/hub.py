"""Loading from a hub or a folder, with failures put in one line."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from solution.engine.prompting.chat_format import missing_template
from solution.errors import InputError, ShoptalkError, first_line

Loaded = TypeVar("Loaded")
MISTRALS_COPY = "consolidated*.safetensors"  # the same weights again, in a format that is not read
_MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.tiktoken", "LICENSE*"]
_NOT_NEEDED = ["onnx/*", "openvino/*", "original/*", "runs/*", MISTRALS_COPY]
_UNREACHABLE = ("ConnectError", "ConnectTimeout", "LocalEntryNotFound", "OfflineMode", "ProxyError")


def load_pretrained(loader: Callable[..., Loaded], name: str, **options: Any) -> Loaded:
    """Call a `from_pretrained`, on the cache first: a cached model must not wait for the network."""
    refuse_gguf(name)
    if not Path(name).is_dir() and (name.startswith((".", "/", "~")) or name.count("/") > 1):
        raise InputError(f"model folder {name} does not exist; check the path")
    try:
        return loader(name, local_files_only=True, **options)
    except Exception as error:
        if Path(name).is_dir():
            refuse_adapter(name)
            raise InputError(
                f"cannot load the model in {name}: {first_line(error)}; "
                "give a folder with config.json, weights and a tokenizer"
            ) from error
    try:
        return loader(name, **options)
    except Exception as error:
        raise _explain(name, options.get("revision"), error) from error


def weights_folder(model: str, revision: str | None = None) -> Path:
    is_folder = Path(model).is_dir()
    return Path(model) if is_folder else load_pretrained(_snapshot, model, revision=revision)


def checkpoint_folder(model: str) -> Path:
    """Where a model that has been loaded lies, without fetching anything that it did not need."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, "config.json", local_files_only=True)).parent


def cached_revision(model: str, revision: str | None) -> str | None:
    """The commit that a hub name stands for here, once it has been loaded."""
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, f"models--{model.replace('/', '--')}")
    named = repository / "refs" / (revision or "main")
    return named.read_text().strip() if not Path(model).exists() and named.is_file() else revision


def _snapshot(model: str, **options: Any) -> Path:
    from huggingface_hub import snapshot_download

    wanted = {"allow_patterns": _MODEL_FILES, "ignore_patterns": _NOT_NEEDED}
    folder = Path(snapshot_download(model, **wanted, **options))
    if not any(folder.glob("*.safetensors")):
        raise FileNotFoundError(
            "it has no safetensors weights; download it to a folder and give that"
        )
    return folder


def refuse_gguf(name: str) -> None:
    """A file, a folder of them, or a hub repository that is named for them."""
    path = Path(name)
    if path.is_dir():
        files = [] if (path / "config.json").exists() else sorted(path.glob("*.gguf"))
        source = f"-m {files[0]}" if files else None
    elif path.suffix.lower() == ".gguf":
        source = f"-m {name}"
    else:
        source = f"-hf {name}" if name.partition(":")[0].lower().endswith("-gguf") else None
    if source:
        raise InputError(
            f"{name} is in the GGUF format, which Shoptalk does not load: serve it with "
            f"`llama-server {source}`, and give --base-url http://127.0.0.1:8080/v1 instead"
        )


def refuse_adapter(name: str) -> None:
    folder = Path(name)
    if (folder / "adapter_config.json").is_file() and not (folder / "config.json").exists():
        raise InputError(
            f"{name} is a LoRA adapter, not a whole model: "
            f"give --model {adapters_base(folder) or 'ITS_BASE_MODEL'} --adapter {name}"
        )


def tokenizer_source(model: str, adapter: Path | None) -> str:
    """An adapter that was saved with a tokenizer may have added tokens, or its own chat template."""
    is_own = adapter and any((adapter / n).is_file() for n in ("tokenizer.json", "tokenizer.model"))
    return str(adapter) if is_own and not missing_template(model) else model


def adapters_base(adapter: Path) -> str | None:
    config = adapter / "adapter_config.json"
    try:
        base: str | None = json.loads(config.read_bytes()).get("base_model_name_or_path")
    except (ValueError, AttributeError):
        raise InputError(f"{config}: not a JSON object; give a folder from `train lora`") from None
    return base


def _explain(name: str, revision: str | None, error: BaseException) -> ShoptalkError:
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    statuses = {getattr(getattr(cause, "response", None), "status_code", None) for cause in causes}
    kinds = " ".join(type(cause).__name__ for cause in causes)
    if revision and 404 in statuses:
        return InputError(f"the hub does not offer {name} at --revision {revision}; check both")
    if statuses & {401, 403, 404} or "HFValidationError" in kinds:
        return InputError(
            f"model {name} is not a folder, and the hub does not offer it: check the name, "
            "or set HF_TOKEN if it is private or gated"
        )
    if any(kind in kinds for kind in _UNREACHABLE) or "client has been closed" in str(error):
        return ShoptalkError(
            f"model {name} is not in the cache and the hub cannot be reached: "
            "connect to the network, or give a local folder"
        )
    return ShoptalkError(f"cannot load model {name}: {first_line(error)}")


def quieten_libraries() -> None:
    """Keep download bars, but not the libraries' advice or their bar for loading weights."""
    import logging

    from huggingface_hub.utils import enable_progress_bars
    from transformers.utils import logging as transformers_logging

    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    enable_progress_bars()
    for library in ("huggingface_hub", "sentence_transformers"):
        logging.getLogger(library).setLevel(logging.ERROR)
