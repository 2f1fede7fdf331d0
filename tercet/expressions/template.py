"""JSON values with `${{ }}` in their strings."""

from collections.abc import Callable, Mapping
from typing import Any

from tercet.errors import invalid_plan
from tercet.expressions.expression import Expression
from tercet.expressions.references import Path, closing_braces
from tercet.values import as_text, field_name

Render = Callable[[Mapping[str, Any]], Any]


def split(text: str, variables: frozenset[str], field: str) -> list[str | Expression]:
    """A string's literal parts and its expressions, in order."""
    parts: list[str | Expression] = []
    at = 0
    while (start := text.find("${{", at)) >= 0:
        end = closing_braces(text, start + 3)
        if end < 0:
            advice = "Close it with }}. For those three characters themselves, write ${{ '${{' }}."
            raise invalid_plan(f"The expression in '{field}' is not closed", field, text, advice)
        parts += [text[at:start], Expression(text[start + 3 : end], variables, field)]
        at = end + 2
    return [part for part in (*parts, text[at:]) if part]


class Template:
    """A string that is one `${{ }}` keeps its value's type. What an expression gives is never evaluated."""

    def __init__(self, value: Any, variables: frozenset[str], field: str) -> None:
        self.expressions: list[Expression] = []
        self.holes: set[Path] = set()  # where in the value the expressions stand
        self._variables, self._field = variables, field
        self.render: Render = self._compile(value, ()) or (lambda _: value)

    def _compile(self, value: Any, path: Path) -> Render | None:
        if isinstance(value, str):
            return self._compile_text(value, path) if "${{" in value else None
        if not isinstance(value, dict | list):
            return None
        members = value.items() if isinstance(value, dict) else enumerate(value)
        renders = [
            (key, render) for key, member in members if (render := self._compile(member, (*path, key)))
        ]

        def fill(scope: Mapping[str, Any]) -> Any:
            filled = value.copy()
            for key, render in renders:
                filled[key] = render(scope)
            return filled

        return fill if renders else None

    def _compile_text(self, text: str, path: Path) -> Render:
        parts = split(text, self._variables, field_name([self._field, *path]))
        self.expressions += [part for part in parts if isinstance(part, Expression)]
        self.holes.add(path)
        if len(parts) == 1 and isinstance(parts[0], Expression):
            return parts[0].evaluate
        return lambda scope: "".join(
            part if isinstance(part, str) else as_text(part.evaluate(scope)) for part in parts
        )
