"""The observation encoder, on images of any size, stacks, and dicts of them."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete

import drasrl_bench
from drasrl_backends import SB3PPO, SB3SAC, CleanPPO
from drasrl_bench.api import FrameEncoder, Normalizer, observation_encoder
from drasrl_bench.commands.inspect import probes
from drasrl_bench.envs import gym_spaces
from drasrl_bench.envs.gym_spaces import layout_of
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.conversion import convert_observations
from drasrl_bench.models.weights import outputs_of
from drasrl_bench.training.clones import Clone, CloneSettings
from drasrl_learners import AIRL, DRASRL, DREX, GAIL, SSRR, TREX, Progress
from support import QUICKLY, environment, random_play

ECHO = "odd_spaces:Echo-v0"


def pixels(*shape):
    return Box(0, 255, shape, np.uint8)


def spaces_for(space):
    return Spaces(layout=layout_of(space), action_low=(-1,), action_high=(1,), action_shape=(1,))


def batch(space, count):
    space.seed(0)
    own = [space.sample() for _ in range(count)]
    return own, np.array([*map(layout_of(space).convert, own)])


MIXED = Dict(arm=Box(-1, 1, (3,)), camera=pixels(2, 12, 16, 3), depth=Box(0, 1, (1, 9, 9)), mode=Discrete(2))
SHAPES = [
    (pixels(48, 48, 3), [(3, 48, 48)]),
    (pixels(9, 31), [(1, 9, 31)]),
    (pixels(4, 20, 20), [(4, 20, 20)]),
    (pixels(4, 64, 72, 3), [(12, 64, 72)]),
    (pixels(2, 3, 16, 16), [(6, 16, 16)]),
    (Box(0, 1, (16, 16, 3)), [(3, 16, 16)]),
    (Dict(left=pixels(8, 8), right=pixels(8, 8)), [(1, 8, 8), (1, 8, 8)]),
    (MIXED, [(6, 12, 16), (1, 9, 9)]),
    (pixels(4, 128), []),
    (Box(0, 2, (9, 9, 3), np.uint8), []),
    (Box(-1, 1, (3, 16, 16)), []),
]


@pytest.mark.parametrize(("space", "shapes"), SHAPES)
def test_images_are_found_and_files_and_judges_get_them_unchanged(space, shapes):
    spaces, (own, states) = spaces_for(space), batch(space, 3)
    assert list(spaces.image_shapes.values()) == shapes == [image.shape[1:] for image in spaces.images(states)]
    encoder = observation_encoder(spaces)
    assert encoder(torch.as_tensor(states)).shape == (3, encoder.size)
    assert sum(isinstance(part, FrameEncoder) for part in encoder.modules()) == len(shapes)
    flat = np.array([gym.spaces.flatten(space, each) for each in own])
    np.testing.assert_array_equal(spaces.layout.in_own_order(states), flat)
    for saved in (flat, states, *([np.array(own)] if isinstance(space, Box) else [])):
        np.testing.assert_array_equal(convert_observations({"": saved}, spaces), states)


def test_a_stack_in_colour_becomes_channels_and_the_normaliser_leaves_them_alone():
    spaces, (own, states) = spaces_for(MIXED), batch(MIXED, 50)
    normalizer = Normalizer.of(spaces)
    normalizer.update(states)
    normalized = normalizer(torch.as_tensor(states))
    camera, depth = spaces.images(normalized)
    np.testing.assert_array_equal(camera[7, 3 + 2], own[7]["camera"][1, :, :, 2])
    np.testing.assert_allclose(depth[7], 255 * own[7]["depth"], rtol=1e-6)
    np.testing.assert_allclose(normalized[:, [0, 1, 2, -2, -1]].std(dim=0, correction=0), 1, rtol=1e-4)


@pytest.mark.parametrize("side", [8, 11, 24, 33, 48, 63])
def test_no_pixel_of_a_small_image_is_left_out(side):
    torch.manual_seed(0)
    images = (255 * torch.rand(4, 1, side, side + 2)).requires_grad_()
    observation_encoder(spaces_for(pixels(side, side + 2)))(images).sum().backward()
    assert images.grad.any(dim=0).all()


@pytest.mark.parametrize("maker", [DRASRL, DREX, TREX, SSRR, GAIL, AIRL, Progress, CleanPPO, SB3PPO, SB3SAC, Clone])
def test_every_part_reaches_the_output_of_every_built_in_network(maker):
    torch.manual_seed(0)
    spaces, states = spaces_for(MIXED), torch.as_tensor(batch(MIXED, 8)[1])
    model = Clone(spaces, CloneSettings()) if maker is Clone else maker().build(spaces)
    model = (model.potential if maker is Progress else model).eval()
    for parameter in model.parameters() if maker is SSRR else ():  # its first weights are next to zero
        torch.nn.init.normal_(parameter, std=0.1)
    assert sum(isinstance(part, FrameEncoder) for part in model.modules()) >= 2
    usual = outputs_of(model, states, torch.zeros(8, 1))
    for key, _, span in spaces.layout.spans():
        changed = states.clone()
        changed[:, span] = states[:, span].roll(1, dims=0)
        assert not torch.equal(outputs_of(model, changed, torch.zeros(8, 1)), usual), key


@pytest.mark.parametrize("plugin", [DRASRL, DREX, TREX, CleanPPO, SB3PPO])
def test_ataris_settings_follow_the_family(plugin):
    game = environment("ALE/Pong-v5").spaces
    lookalike = game.model_copy(update={"family": "Gymnasium"})
    assert plugin.defaults(game) != plugin.defaults(lookalike) == plugin.defaults(spaces_for(pixels(48, 48, 3)))


def test_inspect_finds_the_patch_and_the_value_that_a_reward_reads():
    env = environment(ECHO, kind="camera")

    class Known(drasrl_bench.api.RewardModel):
        def encode(self, observations, actions):
            return env.spaces.images(observations)[0][:, 4, -1, 0] / 255 + observations[:, -1]

    found = probes.responses(Known(), env.spaces, random_play(env).episodes, np.random.default_rng(0))
    assert [each.name for each in found if each.size] == ["camera patch 6, 0", "goal[1]"]


@pytest.mark.parametrize(("kind", "as_released"), [("camera", False), ("stack", False), ("stack", True)])
def test_from_recording_to_shipping(cli, monkeypatch, kind, as_released):
    """`as_released` trains as the releases did, which took these images for plain numbers."""
    flags = "--env", ECHO, "--env-kwarg", f"kind={kind}"
    with monkeypatch.context() as patch:
        if as_released:
            patch.setattr(gym_spaces, "_white", lambda space: 0)
        assert cli("demos", "record", *flags, "--policy", "odd_spaces:echo", "--out", "demos.npz")[0] == 0
        assert cli("learn", *flags, "--demos", "demos.npz", "--out", "out", *QUICKLY)[0] == 0
    assert cli("demos", "check", "demos.npz", *flags)[0] == 0
    if kind == "camera" or as_released:
        assert cli("play", "out", "--video", "both.mp4")[0] == 0
    if kind == "camera":
        assert cli("inspect", "out", "--out", "page.html")[0] == 0
        page = Path("page.html").read_text(encoding="utf-8")
        assert "Where in camera" in page and "goal[1]" in page

    env = drasrl_bench.LearnedReward(gym.make("Echo-v0", kind=kind), drasrl_bench.load_reward("out"))
    policy, observations, actions, rewards = drasrl_bench.load_policy("out"), [env.reset(seed=0)[0]], [], []
    for _ in range(4):
        actions.append(policy(observations[-1]))
        observation, reward, *_ = env.step(actions[-1])
        observations, rewards = [*observations, observation], [*rewards, reward]
    np.testing.assert_allclose(drasrl_bench.load_reward("out")(observations, actions), rewards, atol=1e-4, rtol=1e-3)
    if as_released:  # it is exported as any model of vectors is
        return
    assert cli("export", "out", "--out", "ship")[0] == 0
    flat = np.float32([gym.spaces.flatten(env.observation_space, each) for each in observations])
    found = onnxruntime.InferenceSession("ship/policy.onnx").run(None, {"observations": flat[:-1]})[0]
    np.testing.assert_allclose(found, actions, atol=1e-4)
    found = onnxruntime.InferenceSession("ship/reward.onnx").run(None, {"observations": flat, "actions": found})[0]
    np.testing.assert_allclose(found, rewards, atol=1e-3, rtol=1e-3)
