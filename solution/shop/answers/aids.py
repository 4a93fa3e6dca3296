"""What every way of answering is given beside the question and the model."""

from dataclasses import dataclass

from solution.methods.encoder import EncoderPair
from solution.shop.prompts import ShopPrompts


@dataclass(frozen=True, slots=True)
class Aids:
    prompts: ShopPrompts
    encoders: EncoderPair | None
