"""A parser for SyntaxGym prediction formulas, such as `[(6;%match%) < (6;%mismatch%)] & [(*;%a%) = 1.5]`."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from glotflow.errors import GlotflowError

MAX_DEPTH = 50

Region = tuple[int | None, str]  # (region number, or None for the entire sentence; condition name)

_TOKEN_PATTERN = re.compile(
    r"\s*(?:\(\s*(?P<region>\d{1,9}|\*)\s*;\s*%(?P<condition>[^%]+)%\s*\)"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<symbol>\S))"
)
_CLOSING_BRACKETS = {"(": ")", "[": "]"}


class _Operator(NamedTuple):
    precedence: int
    operand_type: type
    result_type: type
    function: Callable[[Any, Any], Any]


_OPERATORS = {
    "+": _Operator(3, float, float, operator.add),
    "-": _Operator(3, float, float, operator.sub),
    "<": _Operator(2, float, bool, operator.lt),
    ">": _Operator(2, float, bool, operator.gt),
    "=": _Operator(2, float, bool, lambda left, right: abs(left - right) <= 1e-3 + 1e-5 * abs(right)),
    "&": _Operator(1, bool, bool, operator.and_),
    "|": _Operator(1, bool, bool, operator.or_),
}


class Formula:
    """The parsed formula `text`. It is stored in postfix order, so evaluation needs no recursion."""

    def __init__(self, text: str) -> None:
        self._tokens = list(_TOKEN_PATTERN.finditer(text.strip()))[::-1]
        self._postfix: list[float | Region | _Operator] = []
        self.regions: set[Region] = set()
        formula_type = self._parse_expression(1, 0)
        if self._tokens:
            raise GlotflowError(f"unexpected '{self._tokens[-1][0].strip()}' in the formula")
        if formula_type is not bool:
            raise GlotflowError("the formula must be a comparison, but it evaluates to a number")

    def evaluate_prediction(self, values: Mapping[Region, float]) -> bool:
        """Return whether the formula is true for `values`, the surprisal of each referenced region."""
        stack: list[Any] = []
        for entry in self._postfix:
            if isinstance(entry, _Operator):
                stack[-2:] = [entry.function(*stack[-2:])]
            else:
                stack.append(entry if isinstance(entry, float) else values[entry])
        return bool(stack[0])

    def _peek_symbol(self) -> str:
        return self._tokens[-1]["symbol"] or "" if self._tokens else ""

    def _parse_expression(self, min_precedence: int, depth: int) -> type:
        """Parse by precedence climbing, and return the type of the expression."""
        left_type = self._parse_operand(depth)
        while (symbol := self._peek_symbol()) in _OPERATORS:
            binary_operator = _OPERATORS[symbol]
            if binary_operator.precedence < min_precedence:
                break
            self._tokens.pop()
            right_type = self._parse_expression(binary_operator.precedence + 1, depth)
            if {left_type, right_type} != {binary_operator.operand_type}:
                expected = "numbers" if binary_operator.operand_type is float else "comparisons"
                raise GlotflowError(f"'{symbol}' in the formula requires two {expected} as operands")
            self._postfix.append(binary_operator)
            left_type = binary_operator.result_type
        return left_type

    def _parse_operand(self, depth: int) -> type:
        if not self._tokens:
            raise GlotflowError("unexpected end of the formula")
        token = self._tokens.pop()
        if token["region"]:
            region = (None if token["region"] == "*" else int(token["region"]), token["condition"])
            self.regions.add(region)
            self._postfix.append(region)
        elif token["number"]:
            self._postfix.append(float(token["number"]))
        elif token["symbol"] == "-" and self._tokens and self._tokens[-1]["number"]:
            self._postfix.append(-float(self._tokens.pop()["number"]))
        elif token["symbol"] in _CLOSING_BRACKETS:
            if depth == MAX_DEPTH:
                raise GlotflowError(f"the formula is nested deeper than the limit of {MAX_DEPTH}")
            inner_type = self._parse_expression(1, depth + 1)
            if self._peek_symbol() != _CLOSING_BRACKETS[token["symbol"]]:
                raise GlotflowError(
                    f"the formula is missing a closing '{_CLOSING_BRACKETS[token['symbol']]}'"
                )
            self._tokens.pop()
            return inner_type
        else:
            raise GlotflowError(f"unexpected '{token['symbol']}' in the formula")
        return float
