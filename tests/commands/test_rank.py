"""Episodes of a point that is steered to the origin, among which each kind of bad one is planted."""

import csv
from pathlib import Path

import numpy as np
import pytest

import drasrl_bench
from drasrl_bench.commands.rank import held_out
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.reading import read_demos
from support import environment, random_play, run_here, tiny_suite, write

REASONS = {
    3: "abandoned early",
    7: "stalled",
    12: "going backwards",
    16: "actions that do not fit",
    21: "a duplicate of 1",
}


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr(held_out, "UPDATES", 120)


def steered(rng, pace):
    """A pace of 1 throughout arrives in 30 steps."""
    start = rng.uniform(0.9, 1.1) * np.array([np.cos(angle := rng.uniform(0, 1)), np.sin(angle)])
    actions = -np.outer(pace, start) / 30 + np.abs(pace)[:, None] * rng.normal(0, 0.005, (len(pace), 2))
    return start + np.cumsum([[0, 0], *actions], axis=0), actions


def save(name="d.npz", seed=0, planted=True, pictures=False):
    rng = np.random.default_rng(seed)
    episodes = [steered(rng, np.ones(30)) for _ in range(24)]
    if planted:
        episodes[2] = steered(rng, np.ones(12))
        episodes[6] = steered(rng, np.repeat([1, 0, 1], [12, 20, 18]))
        episodes[11] = steered(rng, np.repeat([1, -1, 1], [20, 15, 25]))
        episodes[15] = episodes[15][0], -episodes[15][1]
        episodes[20] = episodes[0]
    states, actions = (np.concatenate(side) for side in zip(*episodes, strict=True))
    if pictures:
        across, down = (np.exp(-((np.linspace(-0.2, 1.2, 16) - one[:, None]) ** 2) / 0.1) for one in states.T)
        states = (255 * across[:, :, None, None] * down[:, None, :, None]).astype(np.uint8)
    np.savez(name, observations=states, actions=actions, episode_lengths=[len(one) for _, one in episodes])


def rows():
    return list(csv.DictReader(Path("ranks.csv").read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("pictures", [False, True])
def test_each_planted_episode_is_among_the_worst_with_its_reason(cli, pictures):
    save(pictures=pictures)
    status, out, _ = cli("demos", "rank", "d.npz", "--out", "ranks.csv", *["--curves", "c.png"] * pictures)
    worst = {int(row["episode"]): row["reason"] for row in rows()[: len(REASONS) + pictures]}
    assert status == 0 and all(reason in worst[episode] for episode, reason in REASONS.items()), worst
    assert [float(row["score"]) for row in rows()] == sorted(float(row["score"]) for row in rows())
    assert "The worst 10" in out and Path("c.png").exists() == pictures


def test_no_model_judges_an_episode_that_it_was_trained_on_or_its_duplicate(monkeypatch):
    save()
    read, groups = read_demos(Path("d.npz"), None), np.where(np.arange(24) == 20, 0, np.arange(24))
    episodes, trained = read.recording.episodes, []

    def naming_itself(inputs, targets, steps, outputs, rng):
        trained.append(set(groups[episodes.episode_of[steps]]))
        return lambda rows, number=len(trained) - 1: rows.new_full((len(rows), outputs), number)  # noqa: B008

    monkeypatch.setattr(held_out, "_fitted", naming_itself)
    judges = held_out.predictions(episodes, read.spaces, groups, np.random.default_rng(0)).progress.astype(int)
    assert not any(groups[one] in trained[judge] for one, judge in zip(episodes.episode_of, judges, strict=True))


def test_learn_leaves_out_what_is_named_and_needs_no_environment(cli):
    save()
    write("scores.csv", "episode,score\n" + "".join(f"{n},{0 if n == 9 else 5}\n" for n in range(1, 25)))
    cli("demos", "rank", "d.npz", "--out", "ranks.csv", "--scores", "scores.csv")
    assert {row["episode"]: row["reason"] for row in rows()}["9"] == "a low score"
    settings = {"bc.updates": 200, "reward.updates": 200}
    learned = drasrl_bench.learn(demos="d.npz", out="out", exclude="ranks.csv", set=settings)
    assert learned.summary.rows[0].episodes == sum(not row["reason"] for row in rows()) == 18
    assert learned.verdict == "unknown" and "Nothing was tried in an environment" in learned.summary.notes[0]
    states, actions = steered(np.random.default_rng(9), np.ones(30))
    assert np.corrcoef(learned.reward(states, actions), np.arange(30))[0, 1] > 0.9
    assert learned.policy(np.array([0.8, 0.4])) == pytest.approx([-0.03, -0.015], abs=0.008)

    status, _, err = cli("demos", "rank", "d.npz", "--out", "again.csv", "--reward", "out")
    assert status == 0, err
    save("clean.npz", planted=False)
    drasrl_bench.learn(demos="clean.npz", out="clean", set={"bc.updates": 1, "reward.updates": 1})
    status, _, err = cli("demos", "rank", "clean.npz", "--out", "third.csv", "--reward", "clean")
    assert status == 2 and "these very episodes" in err


def test_a_suite_leaves_out_what_is_named():
    npz.save(demos := Path("d.npz").resolve(), recording := random_play(environment(), 3))
    returns = recording.returns
    write("out.csv", "episode;reason\n1;bad\n" + "".join(f"{n + 1};\n" for n in range(1, len(returns))))
    result = run_here(
        tiny_suite("methods: {DRASRL: false, BC: {baseline: bc}}"), f"demos.path={demos}", "demos.exclude=out.csv"
    )
    assert result["BC"].demo_returns == pytest.approx(returns[1:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demos rank d.npz --out d.npz --force", "one of the files to read"),
        ("demos rank . --out r.csv", "read as an episode"),
        ("demos rank d.npz --out r.csv --curves c.gif", ".png"),
        ("demos rank d.npz --out r.csv --env-kwarg g=1", "there is no --env"),
        ("demos rank d.npz --out r.csv --map episode_lengths=", "--map episode"),
        ("learn --demos d.npz --out o --judge person", "needs RL"),
        ("learn --demos d.npz --out o --learner drasrl", "needs episodes that are played"),
        ("learn --demos d.npz --out o --learner trex", "Give --scores"),
        ("learn --demos d.npz --out o --set policy.steps=9", "policy"),
        ("learn --demos d.npz --out o --set bc.update=9", "updates"),
        ("learn --demos d.npz --out o --exclude none.csv", "none.csv"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, arguments, message):
    save()
    status, _, err = cli(*arguments.split())
    assert status == 2 and message in err and [path.name for path in Path().iterdir()] == ["d.npz"], err
