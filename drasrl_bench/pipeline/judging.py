"""Setting up a job's judge."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from drasrl_bench.api.policy import Policy
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.types import Recording
from drasrl_bench.errors import InputError, require
from drasrl_bench.feedback.answers import AnswerSheet
from drasrl_bench.feedback.inquiry import Inquiry
from drasrl_bench.feedback.judges import FunctionJudge, Judge, SimulatedJudge
from drasrl_bench.feedback.person import Person
from drasrl_bench.feedback.settings import FeedbackSettings
from drasrl_bench.files import digest
from drasrl_bench.importing import named_function
from drasrl_bench.pipeline.task import Task


def check_judge(settings: FeedbackSettings, environment: Environment) -> None:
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


def _judge(task: Task, settings: FeedbackSettings, demos: Recording) -> Judge:
    node, name, environment = task.node, settings.judge or "", task.environment
    if name == "simulated":
        return SimulatedJudge(settings.error, node.seed, scores_demos=demos.rewards is not None)
    # A person's scores hold while the environment behaves as it did, and a function's while its code is as it was.
    basis = [node.world.fingerprint.behaviour, *([] if name == "person" else node.files.values())]
    sheet = AnswerSheet(task.out, f"job {node.title.rpartition(' · ')[0]}", f"{name} {digest(basis)[:8]}")
    if name == "person":
        return Person(environment, sheet, settings.answers, task.observer.note)
    return FunctionJudge(name, named_function(name, environment.spec.search_path), environment, sheet)


@contextmanager
def inquiry_of(
    task: Task, settings: FeedbackSettings, demos: Recording, steps: int, for_verdict: bool
) -> Iterator[Inquiry]:
    def record(policy: Policy, number: int, drawn: bool) -> Recording:
        return task.record(policy, 1, task.rng("question", number), drawn)

    with closing(_judge(task, settings, demos)) as judge:
        yield Inquiry(settings, judge, demos, record, steps, for_verdict)
