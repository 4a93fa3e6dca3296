"""What every way of answering is given beside the question and the model."""

from dataclasses import dataclass, field

from solution.methods.encoder import EncoderPair
from solution.methods.fusion import Weights
from solution.shop.answers.weights import LIST
from solution.shop.prompts import ShopPrompts


@dataclass(frozen=True, slots=True)
class ShopContext:
    prompts: ShopPrompts
    encoders: EncoderPair | None
    list_weights: Weights = field(default_factory=lambda: LIST)
    # The reasoning prompt has none of what examples or an adapter have taught.
    reasons: bool = True
