"""What a server's back end is built from."""

from dataclasses import dataclass

from solution.engine.contract import EngineSpec


@dataclass(frozen=True, slots=True)
class ServerSpec(EngineSpec):
    deadline: float = 15.0  # a sample's seconds, which bound the wait for the server at start-up
