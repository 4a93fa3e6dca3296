"""A reply's similarity to its own post, beside its similarity to another's."""

from collections.abc import Sequence

import numpy as np

from solution.methods.chinese import unspaced
from solution.methods.encoder import Encoder
from solution.methods.words import share_of, words_of
from solution.runs.scorecard import mean


def relevance(
    posts: Sequence[str], replies: Sequence[str], encoder: Encoder | None
) -> dict[str, float | None]:
    posts, replies = list(map(unspaced, posts)), list(map(unspaced, replies))
    metrics = {}
    for name, texts in (("own_post", posts), ("random_post", _other_posts(posts))):
        pairs = zip(replies, texts, strict=False)
        metrics[f"characters_shared_with_{name}"] = mean(
            [share_of(set(words_of(reply)), set(words_of(text))) for reply, text in pairs]
        )
        if encoder and texts:
            cosines = (encoder.embed(replies) * encoder.embed(texts)).sum(axis=1)
            metrics[f"cosine_to_{name}"] = float(cosines.mean())
    return metrics


def _other_posts(posts: Sequence[str]) -> list[str]:
    """A different one for each, or none if all are the same."""
    distinct = list(dict.fromkeys(posts))
    shuffled = [distinct[at] for at in np.random.default_rng(0).permutation(len(distinct))]
    other_of = {post: shuffled[at - 1] for at, post in enumerate(shuffled)}
    return [other_of[post] for post in posts] if len(distinct) > 1 else []
