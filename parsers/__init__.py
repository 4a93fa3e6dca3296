"""How the scorers read an answer. Standard library only."""

from parsers.shopbench import ShoppingBenchTaskParsers

__all__ = ["ShoppingBenchTaskParsers"]
