"""A live conversation, in which the history holds our own replies."""

from typing import Self

from solution.persona.files import Turn, Utterance, read_turns
from solution.persona.task import PERSONA, PersonaSettings
from solution.resources import SAMPLES
from solution.runs.family import Prediction
from solution.runs.solver import Solver

_REMEMBERED_UTTERANCES = 24


class Conversation:
    def __init__(self, persona: list[str] | None, settings: PersonaSettings) -> None:
        self.persona = persona or next(read_turns(SAMPLES / "persona.json")).persona
        self._solver = Solver[Turn].start(PERSONA, settings)
        self._history: list[Utterance] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._solver.close()

    def reply_to(self, text: str) -> Prediction:
        self._history.append(Utterance(persona_id="A", text=text))
        turn = Turn.model_validate(
            {"persona": self.persona, "dialogue": self._history[-_REMEMBERED_UTTERANCES:]}
        )
        [prediction] = self._solver.solve_in_order([turn])
        self._history.append(Utterance(persona_id="B", text=prediction.output))
        return prediction
