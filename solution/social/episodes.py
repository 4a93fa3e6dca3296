"""Scenarios, agents, and what they did."""

from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

ActionType = Literal["speak", "non-verbal communication", "action", "none", "leave"]
ACTION_TYPES: tuple[ActionType, ...] = get_args(ActionType)
Scores = dict[str, float | None]


class AgentProfile(BaseModel):
    name: str = Field(min_length=1)
    background: str = ""
    secret: str = ""
    goal: str = ""
    hints: str = ""  # what else only this agent knows about its goal

    @model_validator(mode="before")
    @classmethod
    def _from_sotopia(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        values = {key: value for key, value in given.items() if value is not None}
        if isinstance(values.get("goal"), str) and "hints" not in values:
            goal, opening, rest = values["goal"].partition("(Extra")
            values |= {"goal": goal.strip(), "hints": opening + rest} if goal.strip() else {}
        if "name" not in values and "first_name" in values:
            values["name"] = f"{values['first_name']} {values.get('last_name', '')}".strip()
            about = (
                values.get(key)
                for key in ("age", "occupation", "public_info", "personality_and_values")
            )
            values.setdefault("background", ". ".join(str(part) for part in about if part))
        return values


class EnvironmentProfile(BaseModel):
    scenario: str
    agent_goals: list[str] = Field(min_length=2, max_length=2)


class AgentAction(BaseModel):
    action_type: ActionType = "speak"
    argument: str = ""

    @field_validator("action_type", mode="before")
    @classmethod
    def _in_any_case(cls, name: Any) -> Any:
        return name.strip().lower() if isinstance(name, str) else name


class Move(AgentAction):
    speaker: str
    turn: int | None = None  # simultaneous moves share one


class Episode(BaseModel):
    scenario: str
    agents: list[AgentProfile] = Field(min_length=1)
    turns: list[Move] = []

    @model_validator(mode="after")
    def _speakers_are_agents(self) -> Self:
        names = [agent.name for agent in self.agents]
        if len(set(names)) < len(names):
            raise ValueError("field 'agents': two agents have one name; rename one")
        if strangers := [move.speaker for move in self.turns if move.speaker not in names]:
            raise ValueError(
                f"field 'turns': speaker {strangers[0]!r} is not one of {', '.join(names)}"
            )
        return self

    def bare(self) -> "Episode":
        """Without whatever a subclass adds, such as people's ratings."""
        return Episode.model_construct(scenario=self.scenario, agents=self.agents, turns=self.turns)


class RatedEpisode(Episode):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = None
    turns: list[Move] = Field(min_length=1)
    ratings: list[list[Scores]] | None = None  # for each rater, each agent's scores
    gpt4: list[Scores] | None = None

    @model_validator(mode="after")
    def _rates_every_agent(self) -> Self:
        if any(
            len(scores) != len(self.agents)
            for scores in [*(self.ratings or []), self.gpt4 or self.agents]
        ):
            raise ValueError(
                "field 'ratings' or 'gpt4': each rating needs one entry for each agent"
            )
        return self


class Scenario(Episode):
    """An episode that has not been played. Goals stand with the agents or in `agent_goals`."""

    agents: list[AgentProfile] = Field(
        [AgentProfile(name="Agent 1"), AgentProfile(name="Agent 2")], min_length=2, max_length=2
    )
    agent_goals: list[str] | None = Field(None, min_length=2, max_length=2)

    @model_validator(mode="after")
    def _has_goals(self) -> Self:
        if self.agent_goals:
            self.agents = [
                AgentProfile(**a.model_dump(exclude={"goal", "hints"}), goal=g)
                for a, g in zip(self.agents, self.agent_goals, strict=True)
            ]
        if not all(agent.goal for agent in self.agents):
            raise ValueError(
                "field 'agents': each agent needs a 'goal'; add them, or give 'agent_goals'"
            )
        self.turns = []
        return self
