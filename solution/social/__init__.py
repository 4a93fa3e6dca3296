"""Judging social interactions, under the names that Sotopia documents and those that it uses now."""

from solution.social.builder import (
    CustomEvaluationDimension,
    CustomEvaluationDimensionList,
    EvaluationDimensionBuilder,
    EvaluationForAgents,
    EvaluationForTwoAgents,
    SotopiaDimensions,
)
from solution.social.environment import ParallelSotopiaEnv
from solution.social.episodes import AgentAction, AgentProfile, EnvironmentProfile, Episode
from solution.social.evaluators import EpisodeLLMEvaluator, ReachGoalLLMEvaluator
from solution.social.moves import RuleBasedTerminatedEvaluator

__all__ = [
    "AgentAction",
    "AgentProfile",
    "CustomEvaluationDimension",
    "CustomEvaluationDimensionList",
    "EnvironmentProfile",
    "Episode",
    "EpisodeLLMEvaluator",
    "EvaluationDimensionBuilder",
    "EvaluationForAgents",
    "EvaluationForTwoAgents",
    "ParallelSotopiaEnv",
    "ReachGoalLLMEvaluator",
    "RuleBasedTerminatedEvaluator",
    "SotopiaDimensions",
]
