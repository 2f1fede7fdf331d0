"""The scores, for people and as JSON."""

from collections.abc import Iterator
from typing import Self

from msgspec import Struct

from tercet.errors import excerpt
from tercet_app.evaluation.cases import Unsound
from tercet_app.evaluation.scoring import Result
from tercet_app.plurals import counted

MOST_SHOWN = 20
MARKS = ("valid_plan", "right_tools", "right_arguments", "right_refusal")


class Share(Struct):
    right: int
    of: int

    def __str__(self) -> str:
        return f"{self.right} of {self.of} ({self.right * 100 // self.of}%)"


class Scores(Struct):
    """Of one file. Goals that the model didn't answer count only as `unanswered`."""

    file: str
    goals: int
    unanswered: int
    valid_plans: Share
    right_tools: Share
    right_arguments: Share
    right_refusals: Share
    calls_per_goal: float
    tokens_per_goal: float
    cases: list[Result]
    unsound: list[Unsound]

    @classmethod
    def of(cls, file: str, results: list[Result], unsound: list[Unsound]) -> Self:
        answered = [result for result in results if result.answered]
        marks = ([getattr(result, mark) for result in answered] for mark in MARKS)
        valid, tools, arguments, refusals = (Share(m.count(True), len(m) - m.count(None)) for m in marks)
        calls = round(sum(result.calls for result in answered) / (len(answered) or 1), 2)
        tokens = round(sum(result.tokens for result in answered) / (len(answered) or 1), 1)
        unanswered = len(results) - len(answered)
        return cls(
            file, len(results), unanswered, valid, tools, arguments, refusals, calls, tokens, results, unsound
        )

    def wrong(self) -> Iterator[tuple[str, str]]:
        wrong = [case for case in self.cases if case.faults and case.answered]
        for case in wrong[:MOST_SHOWN]:
            yield f"{case.name}: {excerpt(case.goal, 100)}", "bold"
            yield from ((f"  {fault}", "red") for fault in case.faults)
        if len(wrong) > MOST_SHOWN:
            yield f"{len(wrong) - MOST_SHOWN} more went wrong in {self.file}; --json lists them all.", "dim"
        if wrong:
            yield "", ""

    def figures(self) -> Iterator[tuple[str, str]]:
        yield f"{self.file}: {counted(self.goals, 'goal')}", "bold"
        for field in ("valid_plans", "right_tools", "right_arguments", "right_refusals"):
            if (share := getattr(self, field)).of:
                yield f"  {field.replace('_', ' '):17}{share}", ""
        if self.unanswered < self.goals:
            yield f"  {'calls a goal':17}{self.calls_per_goal:.2f}", ""
            yield f"  {'tokens a goal':17}{self.tokens_per_goal:,.0f}", ""
        if self.unsound:
            yield (
                f"  {'left out':17}{len(self.unsound)}, whose own answers are unsound; --json says why",
                "dim",
            )
        if self.unanswered:
            yield f"  {'not answered':17}{self.unanswered}, which count in no figure", "red"
            reasons = (fault for case in self.cases if not case.answered for fault in case.faults)
            yield from ((f"    {reason}", "red") for reason in dict.fromkeys(reasons))


class Report(Struct):
    model: str
    files: list[Scores]

    def passes(self, percent: float) -> bool:
        """Whether every goal was answered, and so many of them wholly rightly."""
        cases = [case for scores in self.files for case in scores.cases]
        right = sum(not case.faults for case in cases)
        return all(case.answered for case in cases) and right * 100 >= percent * len(cases)

    def lines(self) -> Iterator[tuple[str, str]]:
        for scores in self.files:
            yield from scores.wrong()
        yield f"model: {self.model}", ""
        for scores in self.files:
            yield from scores.figures()
