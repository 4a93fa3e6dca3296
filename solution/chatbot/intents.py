"""What a message asks for, by its similarity to example messages. It adds to the model's opinion."""

import numpy as np

from solution.chatbot.plan import ACTIONS
from solution.errors import InputError
from solution.methods.encoder import Encoder, Vector
from solution.methods.sentences import sentences_of
from solution.templates import Templates

_WEAK_REGULARISATION = 20.0
_MOST_SENTENCES = 6


class Intents:
    def __init__(self, templates: Templates, encoder: Encoder) -> None:
        from sklearn.linear_model import LogisticRegression

        lines = dict(line.partition(": ")[::2] for line in templates.lines("chatbot/intents"))
        if set(lines) != set(ACTIONS):
            raise InputError(
                f"template chatbot/intents.jinja: needs lines for {', '.join(ACTIONS)}"
            )
        examples = [
            (text, at) for at, name in enumerate(ACTIONS) for text in lines[name].split(" | ")
        ]
        texts, actions = zip(*examples, strict=True)
        self._encoder = encoder
        self._classifier = LogisticRegression(C=_WEAK_REGULARISATION, max_iter=500)
        self._classifier.fit(encoder.embed(texts), actions)

    def logprobs(self, message: str) -> Vector:
        """In the order of ACTIONS. Each sentence has a say, since one may be thanks and one a request."""
        texts = [message, *sentences_of(message)[-_MOST_SENTENCES:]]
        return np.asarray(
            np.log(self._classifier.predict_proba(self._encoder.embed(texts)).mean(0))
        )
