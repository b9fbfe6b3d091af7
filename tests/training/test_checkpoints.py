import numpy as np
import pytest
import torch

from drasrl_bench.api import FrameEncoder
from drasrl_bench.training.checkpoints import load_state, save_state
from drasrl_bench.training.stage_run import Machine, StageRun


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.cuda)])
def test_fused_adam_on_convolutions_goes_on_as_if_never_stopped(device, tmp_path):
    def learner():
        network = StageRun(np.random.default_rng(0), Machine(device)).place(FrameEncoder((4, 84, 84), 8, "small"))
        return network, torch.optim.Adam(network.parameters(), fused=True)

    def step(network, optimizer):
        optimizer.zero_grad()
        network(frames).square().sum().backward()
        optimizer.step()

    frames, steady, resumed = torch.randint(255, (2, 4, 84, 84), device=device).byte(), learner(), learner()
    step(*steady)
    save_state(tmp_path / "state", [part.state_dict() for part in steady])
    for part, state in zip(resumed, load_state(tmp_path / "state"), strict=True):
        part.load_state_dict(state)
    step(*steady)
    step(*resumed)
    assert all(
        torch.allclose(one, other, atol=1e-6)
        for one, other in zip(steady[0].parameters(), resumed[0].parameters(), strict=True)
    )


def test_a_damaged_checkpoint_counts_as_none(tmp_path):
    save_state(path := tmp_path / "state", {1: (np.arange(3), 2**100, None)})
    assert load_state(path)[1][1:] == (2**100, None)
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert load_state(path) is None
