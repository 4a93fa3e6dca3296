"""The value of an expression that the model generated. It knows which numbers matter, but multiplies badly."""

import ast
import operator
import re

_OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_TIMES = re.compile(r"(?<![a-z])[x×](?![a-z])", re.I)
_NOT_ARITHMETIC = re.compile(r"(?<!\d)\.(?!\d)|[^\d.+\-*/() ]")


def value_of(generated: str) -> float | None:
    """Of "1.5 oz x 8 = 11", it is 12: units and the model's own result are passed over."""
    expression = _NOT_ARITHMETIC.sub("", _TIMES.sub("*", generated.partition("=")[0]))
    try:
        return _evaluated(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ValueError, ArithmeticError):
        return None


def _evaluated(node: ast.expr) -> float:
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS:
        return float(_OPERATIONS[type(node.op)](_evaluated(node.left), _evaluated(node.right)))
    number = ast.literal_eval(node)
    if not isinstance(number, int | float):
        raise ValueError("not a number")
    return float(number)
