"""A round: planning, the steps, judging, and then an ending or another round."""

from msgspec import convert
from msgspec.structs import replace

from tercet.errors import FieldError, Problem, TercetError
from tercet.flow import budget, clock, endings
from tercet.flow.attempts import DELIVERIES
from tercet.flow.decision import EVALUATOR, PLANNER, Job
from tercet.flow.draft import Draft
from tercet.flow.news import Attempt, Failed, Judged, Lost, Outcome, Planned, Stopped, Unserved
from tercet.flow.scope import Scope
from tercet.tasks import Verdict
from tercet.values import plain, same

MODEL_ROUNDS = 3
_FINAL = ("APPROVAL_DENIED", "BUDGET_EXCEEDED")


def hand_to(draft: Draft, agent: str) -> None:
    head = draft.head
    turn = int(head.job.partition("#")[2] or 0) + 1
    head.job = f"{agent}:{head.round}#{turn}"
    head.phase = "planning" if agent == PLANNER else "judging"
    head.jobs += 1
    started = (
        ("task", {"status": "planning", "round": 1})
        if head.status == "accepted" and agent == PLANNER
        else None
    )
    draft.decision.jobs.append(
        (Job(head.job, agent, alone=head.losses == DELIVERIES - 1, trace=draft.spec.trace), started)
    )


def on_outcome(draft: Draft, news: Outcome) -> None:
    """News of the planner's or the evaluator's job."""
    head = draft.head
    agent = PLANNER if head.phase == "planning" else EVALUATOR
    head.jobs -= 1
    if isinstance(news, Attempt) and news.usage:
        budget.spend(draft, news.usage)
    match news:
        case Planned():
            _on_plan(draft, news)
        case Judged():
            _on_verdict(draft, news.verdict)
        case Failed():
            _give_up(draft, news.problem)
        case Unserved():
            cure = FieldError("service", agent, f"Start one, with tercet serve --service {agent}.")
            _give_up(draft, Problem.of("AGENT_UNAVAILABLE", f"No {agent} is running", cure))
        case Lost() | Stopped():
            head.losses += isinstance(news, Lost) and (news.begun or head.losses < DELIVERIES - 1)
            if head.losses < DELIVERIES:
                hand_to(draft, agent)
            else:
                _give_up(
                    draft,
                    Problem.of("AGENT_UNAVAILABLE", f"The {agent} died {DELIVERIES} times on this task"),
                )


def _on_plan(draft: Draft, news: Planned) -> None:
    head = draft.head
    if head.planned and news.plan == draft.value(f"plan:{head.planned}"):
        return _give_up(draft, Problem.of("NO_PLAN", "The model gave the same plan again"))
    head.playbook, head.modelled, head.memo = news.playbook, news.playbook is None, news.memo
    given = draft.value(head.input)
    if news.input is not given and not same(news.input, given):
        head.input = draft.put(f"input:{head.round}", news.input)
    return begin(draft, news.plan)


def _give_up(draft: Draft, problem: Problem) -> None:
    """If it is a further plan that can't be had, the task ends as its last round did, and says why."""
    head = draft.head
    if head.phase == "judging" or not head.planned:
        return endings.end(draft, problem)
    head.round = head.planned
    last = convert(draft.value(f"feedback:{head.round}")["error"], Problem)
    code = problem.code if problem.code == "BUDGET_EXCEEDED" else last.code
    problem = replace(last, code=code, detail=f"{last.detail}. There is no other plan: {problem.detail}")
    return endings.end(draft, problem) if last.code == "CHECKS_FAILED" else endings.halt(draft, problem)


def begin(draft: Draft, plan: str) -> None:
    head = draft.head
    draft.put(f"plan:{head.round}", plan, plan.encode())
    program = draft.program(head.round)
    head.modelled |= program.plan.modelled
    head.phase, head.planned, head.job, head.losses = "steps", head.round, "", 0
    head.left, head.changed, head.output, head.verdict = len(program.nodes), False, None, None
    for id in program.first:
        draft.ready[f"{head.round}:{id}"] = None
    draft.emit("plan", {"round": head.round, "steps": program.outline})
    clock.arm(draft)


def finish(draft: Draft) -> None:
    """Every step has ended."""
    head, program = draft.head, draft.program(draft.head.round)
    name = f"output:{head.round}"
    if program.output:
        try:
            head.output = draft.put(name, program.output.render(Scope(draft, head.round)))
        except TercetError as cause:
            return (
                next_round(draft, cause.problem)
                if may_replan(draft, cause.problem)
                else endings.end(draft, cause.problem)
            )
    elif program.nodes:
        last = draft.run(f"{head.round}:{program.plan.steps[-1].id}")
        head.output = last.output if last.status == "succeeded" else None
    if program.checks or head.playbook or head.modelled:
        return hand_to(draft, EVALUATOR)
    return _on_verdict(draft, Verdict(passed=True))


def _on_verdict(draft: Draft, verdict: Verdict) -> None:
    head = draft.head
    head.verdict = draft.put(f"verdict:{head.round}", verdict)
    if verdict.passed:
        return endings.end(draft, None)
    failed = [(at, check) for at, check in enumerate(verdict.checks) if not check.passed]
    errors = [
        FieldError(
            f"checks[{at}]", check.observed, check.error or f"'{check.name}' is false for these values."
        )
        for at, check in failed[:10]
    ]
    detail = (
        f"{len(failed)} of {len(verdict.checks)} checks failed: {'; '.join(c.name for _, c in failed[:10])}"
    )
    stuck = head.round > 1 and not head.changed
    problem = Problem.of(
        "CHECKS_FAILED", f"{detail}. Round {head.round} changed nothing" if stuck else detail, *errors
    )
    return endings.end(draft, problem) if stuck or not _rounds_left(draft) else next_round(draft, problem)


def _rounds_left(draft: Draft) -> bool:
    allowed: int = draft.least("max_rounds") or (MODEL_ROUNDS if draft.head.modelled else 1)
    return draft.head.round < allowed


def may_replan(draft: Draft, failure: Problem) -> bool:
    """Only a model can plan around a failure; and not around a person's no, a budget, or an act left half done."""
    head = draft.head
    return (
        head.modelled and not (head.stopped or head.unsure or failure.code in _FINAL) and _rounds_left(draft)
    )


def next_round(draft: Draft, problem: Problem) -> None:
    head = draft.head
    feedback = {"error": plain(problem), "output": head.output, "verdict": head.verdict}
    draft.put(f"feedback:{head.round}", feedback)
    head.round += 1
    head.error, head.job, head.active, head.jobs, head.halted = None, "", 0, 0, False
    if not head.modelled:
        return begin(draft, draft.value(f"plan:{head.round - 1}"))
    hand_to(draft, PLANNER)
    return clock.arm(draft)
