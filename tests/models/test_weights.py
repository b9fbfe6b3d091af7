"""A saved model is checked against its own outputs, which another processor rounds otherwise."""

import pytest
import torch

from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.models.weights import Header, ReferenceOutputs, outputs_of
from drasrl_learners.progress import Progress
from support import environment


@pytest.mark.parametrize("seed", range(5))
def test_a_rise_that_is_only_rounding_is_no_damage_but_a_rise_of_a_hundredth_is(seed):
    """A game's first frames are alike, so each rise is 0, or the last digit of the potential."""
    torch.manual_seed(seed)
    model = Progress().build(environment(frames=True).spaces).eval()
    steps = torch.randint(256, (1, 1, 84, 84), dtype=torch.uint8).repeat(3, 1, 1, 1), torch.zeros(3, 1)
    model.scale.fill_(20 / outputs_of(model.potential, *steps)[0].abs())
    last_digits = 4 * 20 * torch.finfo(torch.float32).eps
    assert ReferenceOutputs(*steps, torch.tensor([0, last_digits, 0])).agrees_with(model)
    assert not ReferenceOutputs(*steps, torch.tensor([0, 0.01, 0])).agrees_with(model)


@pytest.mark.parametrize(("discrete", "held"), [(False, ((-1,), (1,))), (True, None)])
def test_bounds_that_were_stored_but_never_applied_are_not_applied_now(discrete, held):
    env = environment(discrete=discrete)
    stored = Header.model_construct(
        kind="clone", config={}, spaces=env.spaces, env=EnvSpec(id=env.spec.id, action_bounds=(-0.5, 0.5))
    )
    assert Header.model_validate_json(stored.model_dump_json()).env.action_bounds == held
