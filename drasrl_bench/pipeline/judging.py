"""Setting up a job's judge."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

import numpy as np

from drasrl_bench.api import Policy
from drasrl_bench.base import InputError, counted, digest, require
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.collect import play, random_actor
from drasrl_bench.episodes.types import Recording
from drasrl_bench.feedback.answers import AnswerSheet, read_answers
from drasrl_bench.feedback.function import WatchedFunction, takes_infos
from drasrl_bench.feedback.judges import FunctionJudge, Judge, SimulatedJudge, SuccessJudge, WrittenJudge
from drasrl_bench.feedback.person import Person
from drasrl_bench.feedback.queries import AnswersChanged, QuerySchedule, verdict_episodes
from drasrl_bench.feedback.settings import FeedbackSettings
from drasrl_bench.pipeline.late_inputs import UsedAnswers
from drasrl_bench.pipeline.task import Task
from drasrl_bench.results.statistics import FEWEST_SEEDS
from drasrl_bench.training.logbook import Logbook

T = TypeVar("T")


def _random_episode(environment: Environment) -> Recording:
    rng = np.random.default_rng(0)
    return play(environment, random_actor(environment.spaces, rng), 1, rng, frames="dropped")


def _shows_no_measure(environment: Environment) -> bool:
    played = _random_episode(environment)
    return played.successes is None and (played.rewards is None or not played.rewards.any())


def check_judge(settings: FeedbackSettings, environment: Environment) -> list[str]:
    """Its warnings."""
    if settings.judge == "person":
        for module in ("flask", "imageio_ffmpeg"):
            require(module, "feedback")
    elif settings.judge == "simulated":
        with closing(environment.simulator([0])) as simulator:
            if math.isnan(simulator.step(environment.spaces.idle_actions(1)).rewards[0]):
                raise InputError(
                    f"The judge `simulated` scores by the true return, and {environment.spec.id} gives no reward."
                    " Choose person, or MODULE:FUNCTION."
                )
    elif settings.judge == "success" and _random_episode(environment).successes is None:
        raise InputError(
            f"The judge `success` reads is_success or success from an episode's last info, and {environment.spec.id}"
            " gives neither. Choose person, or MODULE:FUNCTION."
        )
    elif settings.judge and ":" in settings.judge and takes_infos(settings.judge, environment.spec.search_path):
        environment.simulator([0], keep_info="whole").close()  # refuses where there are none
    too_few = settings.judge not in (None, "simulated", "success") and not verdict_episodes(settings.answers)
    if too_few and _shows_no_measure(environment):
        return [
            f"{environment.spec.id} shows no reward and no success, so only the judge can give a verdict, and"
            f" {settings.answers} answers leave none for that. Give --answers {4 * FEWEST_SEEDS} or more."
        ]
    return []


def _judge(task: Task, settings: FeedbackSettings, demos: Recording, for_verdict: int) -> Judge:
    node, name, environment = task.node, settings.judge or "", task.environment
    if name == "simulated":
        return SimulatedJudge(settings.error, node.seed, scores_demos=demos.rewards is not None)
    if name == "success":
        return SuccessJudge(0, node.seed, scores_demos=demos.successes is not None)
    # A person's scores hold while the environment behaves as it did, and a function's while its files are as they were.
    basis = digest([node.env.fingerprint.behaviour, *([] if name == "person" else node.files.values())])[:8]
    sheet = AnswerSheet(task.out, f"job {node.title.rpartition(' · ')[0]}", f"{name} {basis}")
    if name == "person":
        judge: WrittenJudge = Person(environment, sheet, node.key, settings.answers, for_verdict, task.observer.note)
    else:
        ledger, folders = sheet.file(f"read-{digest(sheet.judge)[:16]}", ".txt"), environment.spec.search_path
        function = WatchedFunction(name, folders, ledger, task.late_inputs.files, node.env.owner)
        sheet = AnswerSheet(task.out, sheet.job, f"{sheet.judge} {function.edits}".strip())
        run = digest([node.key, sheet.judge])[:16]
        judge = FunctionJudge(name, function, environment, sheet, run, takes_infos(name, folders))
    if not sheet.scores() and (others := sum(row.job == sheet.job for row in read_answers(task.out))):
        task.observer.note(
            f"{counted(others, 'answer')} in {sheet.path} came from another judge, or before an edit of the judge or"
            " the environment. None of them is used."
        )
    return judge


def with_a_judge(
    task: Task,
    settings: FeedbackSettings,
    demos: Recording,
    steps: int,
    for_verdict: bool,
    train: Callable[[QuerySchedule], T],
) -> T:
    """What `train` gives. It starts again if an answer is changed, so that nothing is left of the earlier one."""

    def record(policy: Policy, number: int, drawn: bool) -> Recording:
        return task.record(
            policy, 1, task.rng("question", number), drawn, keep_info="whole" if judge.takes_infos else None
        )

    each, trained = verdict_episodes(settings.answers) * for_verdict, None
    judge = _judge(task, settings, demos, 2 * each)
    try:
        while trained is None:
            try:
                trained = train(queries := QuerySchedule(settings, judge, demos, record, steps, each))
            except AnswersChanged:
                task.observer.note("a score was changed, so training starts again. Your answers are kept.")
                task.drop_checkpoints()
                task.logbook, task.environment.counter.steps = Logbook(), 0
    finally:
        judge.close(trained is not None)
    if isinstance(judge, WrittenJudge):
        task.late_inputs.answers = UsedAnswers(job=judge.sheet.job, judge=judge.sheet.judge, scores=queries.used())
    return trained
