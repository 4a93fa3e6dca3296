"""What every specialist's network is built on: a transformer encoder and its tokenizer."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import nn
from transformers import AutoModel, AutoTokenizer

from solution.engine.backends.transformers.loader import best_device, best_dtype
from solution.engine.hub import load_pretrained, quieten_libraries
from solution.errors import InputError
from solution.files.stored import write_atomically

_TOKENIZER = "tokenizer.json"
_ENCODER = "model.safetensors"
_HEAD = "head.safetensors"
_BATCH_TOKENS = 1024
_WORTH_A_PASS = 48  # tokens


class Backbone(nn.Module):
    def __init__(self, encoder: Any, tokenizer: Tokenizer, mask_id: int = 0) -> None:
        super().__init__()
        self.encoder, self.tokenizer = encoder, tokenizer
        self.mask_id = mask_id  # for training
        self.width: int = encoder.config.hidden_size
        self.device = best_device()
        # float16 would need its gradients scaled, so it is bfloat16 or full precision.
        self.in_bfloat16 = best_dtype(self.device) == torch.bfloat16
        tokenizer.no_padding()

    @classmethod
    def pretrained(cls, name: str) -> Self:
        quieten_libraries()
        tokenizer = load_pretrained(AutoTokenizer.from_pretrained, name)
        # On a CPU, plain attention has the faster backward pass.
        encoder = load_pretrained(
            AutoModel.from_pretrained, name, dtype=torch.float32, attn_implementation="eager"
        )
        if not hasattr(tokenizer, "backend_tokenizer") or tokenizer.mask_token_id is None:
            raise InputError(f"--base {name}: is not an encoder of BERT's kind; give one that is")
        # Words that training never sees stay comparable with those that it does.
        encoder.get_input_embeddings().requires_grad_(False)
        return cls(encoder, tokenizer.backend_tokenizer, tokenizer.mask_token_id)

    @classmethod
    def stored(cls, folder: Path) -> Self:
        quieten_libraries()
        encoder = AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            local_files_only=True,
            trust_remote_code=False,
        )
        backbone = cls(encoder, Tokenizer.from_file(str(folder / _TOKENIZER)))
        for layer in encoder.modules():
            if backbone.in_bfloat16 and isinstance(layer, nn.Linear):
                layer.bfloat16()  # or autocast would convert it for every batch
        return backbone

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch(list(texts))]

    def padded(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        longest = max(map(len, rows))
        return torch.tensor(
            [[*row, *[0] * (longest - len(row))] for row in rows], device=self.device
        )

    def forward(self, ids: Sequence[Sequence[int]], added: Any = 0) -> torch.Tensor:
        """A vector for each token, zero for padding. `added` goes onto the tokens' embeddings."""
        mask = self.padded([[1] * len(row) for row in ids])
        embeddings = self.encoder.get_input_embeddings()(self.padded(ids)) + added
        with torch.autocast(self.device, torch.bfloat16, enabled=self.in_bfloat16):
            states = self.encoder(inputs_embeds=embeddings, attention_mask=mask).last_hidden_state
        return states.float() * mask[..., None]

    def embed(self, ids: Sequence[Sequence[int]]) -> torch.Tensor:
        """A unit vector for each text, by mean pooling."""
        return nn.functional.normalize(self(ids).sum(1))

    def embed_in_batches(self, ids: Sequence[Sequence[int]], padding: float = 1.0) -> torch.Tensor:
        embeddings = torch.zeros(len(ids), self.width, device=self.device)
        for places in batches_by_length(list(map(len, ids)), padding):
            embeddings[places] = self.embed([ids[place] for place in places])
        return embeddings


class Network(nn.Module):
    """A backbone and a head. The head is whatever a subclass adds."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def save(self, folder: Path) -> None:
        encoder = self.backbone.encoder
        halved = {
            name: weight.half() if weight.is_floating_point() else weight
            for name, weight in encoder.state_dict().items()
        }
        encoder.config.save_pretrained(folder)
        write_atomically(folder / _ENCODER, save(halved, {"format": "pt"}))
        self.backbone.tokenizer.save(str(folder / _TOKENIZER), pretty=False)
        write_atomically(folder / _HEAD, save(self._head()))

    def restore_head(self, folder: Path) -> Self:
        stored = load_file(folder / _HEAD)
        self.load_state_dict({name: stored[name] for name in self._head()}, strict=False)
        self.to(self.backbone.device).eval()
        return self

    def _head(self) -> dict[str, torch.Tensor]:
        weights = self.state_dict().items()
        return {name: weight for name, weight in weights if not name.startswith("backbone.")}


def batches_by_length(lengths: Sequence[int], padding: float = 1.0) -> Iterator[list[int]]:
    """The places of inputs, in batches that bound the memory and the share of `padding`."""
    batch: list[int] = []
    tokens = 0
    for place in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = (len(batch) + 1) * lengths[place]
        wasted = padded - tokens - lengths[place]
        if batch and (padded > _BATCH_TOKENS or wasted > max(padding * padded, _WORTH_A_PASS)):
            yield batch
            batch, tokens = [], 0
        batch.append(place)
        tokens += lengths[place]
    if batch:
        yield batch
