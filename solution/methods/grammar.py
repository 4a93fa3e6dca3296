"""Pieces of a GBNF grammar, for `Model.write`."""

from solution.engine.grammar import literal, one_of

__all__ = ["literal", "one_of"]
