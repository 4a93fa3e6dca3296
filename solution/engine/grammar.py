"""GBNF, the one grammar dialect that llguidance, vLLM and llama.cpp all read."""

import re
from collections.abc import Iterable

from solution.engine.contract import GenerateRequest

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f]')
_ROOT = re.compile(r"^[ \t]*root(?=\s*::=)", re.M)


def literal(text: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda c: _ESCAPES.get(c[0]) or f"\\x{ord(c[0]):02x}", text)
    return f'"{escaped}"'


def one_of(texts: Iterable[str]) -> str:
    return f"({' | '.join(map(literal, dict.fromkeys(texts)))})"


def grammar_of(request: GenerateRequest) -> str:
    """Its choices or its grammar, or an empty string if it has neither."""
    rules = f"root ::= {one_of(request.choices)}" if request.choices else request.grammar
    # llguidance lexes the parts of the root rule greedily. As one part, they match exactly.
    return rules and _ROOT.sub("whole-text", rules) + "\nroot ::= whole-text"
