"""The runs on which `atari-small`'s settings were tried, in `benchmarks/results/tuning/atari-tuning`."""

from statistics import fmean

from committed import committed
from drasrl_bench.results.grids import EMPTY, Grid, figure


def trial_table() -> Grid:
    rows = [["Method", "Steps", "Learning rate", "Epochs", "Noise", "Score", "Demonstrations"]]
    for found in sorted(
        committed("benchmarks/results/tuning/atari-tuning"), key=lambda found: (found.env, found.method)
    ):
        ppo = found.first.settings.get("policy")
        tried = [f"{ppo['steps']:,}", f"{ppo['learning_rate']:g}", str(ppo["epochs"])] if ppo else [EMPTY] * 3
        tried.append(f"{found.first.settings['evaluation']['noise']:g}")
        scores = figure(fmean(found.values("return"))), figure(found.demo_return)
        rows.append([f"{found.env.removeprefix('ALE/')}, {found.method}", *tried, *scores])
    return Grid.of("", rows)
