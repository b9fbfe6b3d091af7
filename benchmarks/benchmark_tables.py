"""The docs' tables of the figures in `results/`. Each cell is a format string over one file."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

from drasrl_bench.results.grids import Grid

FORMATS = {
    "ours": "Our .npz",
    "stacked": "Stacked arrays",
    "stable-baselines": "Stable-Baselines",
    "imitation": "imitation's Arrow",
    "d4rl": "D4RL",
    "d3rlpy": "d3rlpy 2",
    "robomimic": "robomimic",
    "zarr": "zarr",
    "lerobot": "LeRobot",
    "minari": "Minari",
    "csv": "CSV",
}


def _load(name: str) -> Any:
    return json.loads((Path(__file__).with_name("results") / f"{name}.json").read_bytes())


def _columns(corner: str, columns: dict[str, Any], rows: dict[str, str]) -> list[list[str]]:
    return [
        [corner, *columns],
        *([name, *(cell.format(**one) for one in columns.values())] for name, cell in rows.items()),
    ]


def _rows(corner: str, rows: dict[str, Any], columns: dict[str, str]) -> list[list[str]]:
    return [list(row) for row in zip(*_columns(corner, rows, columns), strict=True)]


def _parts(name: str) -> dict[str, Any]:
    return {key: value for key, value in _load(name).items() if key != "machine"}


_RATES = {
    "The simulator alone": "{simulator:,.0f}",
    "cleanrl-ppo, true reward": "{ours:,.0f}",
    "cleanrl-ppo, DRASRL's reward": "{ours_on_drasrl:,.0f}",
    "Stable-Baselines3, our settings": "{sb3_same_settings:,.0f}",
    "Ours, in times that": "{times_sb3:.1f}",
}
_SMALL = {
    "Share of its rate that ours keeps on DRASRL's reward": "{drasrl_keeps:.0%}",
    "cleanrl-ppo with the small encoder, true reward": "{small:,.0f}",
    "Share of that on DRASRL's reward": "{small_drasrl_keeps:.0%}",
    "On DRASRL's as a potential": "{small_potential_keeps:.0%}",
    "On that of progress": "{small_progress_keeps:.0%}",
}


def _verdicts() -> list[list[str]]:
    runs = _load("verdicts")["runs"].values()
    better, gaining = [run for run in runs if run["verdict"] == "better"], [run for run in runs if run["gain"] >= 0.6]
    return [
        ["Runs", "Count"],
        ["All", str(len(runs))],
        ["With the verdict better", str(len(better))],
        ["Of those, below the clone on fresh episodes", str(sum(run["policy"] < run["clone"] for run in better))],
        ["With a gain of 60% or more", str(len(gaining))],
        ["Of those, with the verdict better", str(sum(run["verdict"] == "better" for run in gaining))],
    ]


def _players() -> list[list[str]]:
    seeds, learners = list(_load("atari-players")["seeds"].values()), ("DRASRL", "D-REX", "progress")
    titles = {"nothing": "Doing nothing", "random": "Random actions"} | {one: f"Policy of {one}" for one in learners}
    means = {
        title: {key: fmean(seed[name][key] for seed in seeds) for key in seeds[0][name]}
        for name, title in titles.items()
    }
    paid = {f"Paid by {one}": f"{{{one}:.1f}}" for one in learners}
    return _rows("Player", means, {"Score": "{score:.0f}", "Steps": "{steps:,.0f}"} | paid)


def benchmark_tables() -> dict[str, Grid]:
    learning, reading = _load("mujoco-learning"), _load("reading")
    sets = [one for task in reading["detection"].values() for one in task.values()]
    seconds_and_steps = [
        [f"{name}, {unit}", *(f"{one[unit]:,.{digits}f}" for one in learning[key])]
        for unit, digits in (("seconds", 1), ("steps", 0))
        for name, key in (("cleanrl-ppo", "ours"), ("Stable-Baselines3", "sb3"))
    ]
    tables = {
        "mujoco rates": _columns(
            "Steps a second",
            _parts("mujoco-rates"),
            _RATES
            | {
                "Stable-Baselines3, its defaults": "{sb3_defaults:,.0f}",
                "Ours, as a share of the simulator's": "{share_of_simulator:.0%}",
            },
        ),
        "mujoco learning": [["", "Seed 0", "Seed 1", "Seed 2"], *seconds_and_steps],
        "mujoco jobs": _rows(
            "",
            {"Steps a second": _load("mujoco-jobs")},
            {
                "One job on one core": "{steps_a_second_on_1:,.0f}",
                "Two on two": "{steps_a_second_on_2:,.0f}",
                "Gain": "{gain:.2f}",
            },
        ),
        "atari rates": _columns("Steps a second", {"Pong": _load("atari-cpu")}, _RATES | _SMALL),
        "atari players": _players(),
        "rounds": _rows(
            "Backend",
            _parts("rounds"),
            {
                "Seconds without an update": "{without:.2f}",
                "With one": "{with_update:.2f}",
                "Share of the time in the rounds": "{share_in_rounds:.1%}",
            },
        ),
        "verdicts": _verdicts(),
        "waits": _columns(
            "Pendulum, 60 answers",
            {"Seconds": _load("waits")},
            {
                "All of learn, with a simulated judge": "{seconds:.0f}",
                "A person's wait for the first round": "{first_wait:.0f}",
                "The longest wait between rounds": "{longest_wait:.0f}",
            },
        ),
        "cores": _rows(
            "Environment",
            _parts("cores"),
            {"Seconds on one core": "{one:.1f}", "On two": "{two:.1f}", "Gain": "{gain:.2f}"},
        ),
        "memory": _rows(
            "Environment",
            _parts("memory"),
            {"Ranked steps": "{ranked_steps:,}", "Most megabytes in one process": "{megabytes:,.0f}"},
        ),
        "scale": _columns(
            "Command",
            {"Seconds": _load("scale")},
            {
                "--help": "{help_seconds:.2f}",
                "run --dry-run, 10,000 jobs": "{dry_run_seconds:.1f}",
                "table, 10,000 results": "{table_seconds:.1f}",
            },
        ),
        "kills": _rows(
            "",
            {"Two seeds of DRASRL": _load("kills")},
            {"Kills": "{kills}", "Checkpoints resumed": "{checkpoints_resumed}", "Equal": "{equal_bit_for_bit}"},
        ),
        "reading": _rows(
            "A million steps",
            {title: reading["growth"][name] for name, title in FORMATS.items()},
            {
                "Seconds": "{million_seconds:.2f}",
                "Peak MB": "{million_megabytes:.0f}",
                "Time, as a multiple of that of 100,000": "{time_ratio:.1f}",
                "Memory, likewise": "{memory_ratio:.1f}",
            },
        ),
        "faults caught": [
            ["A set saved", "Counted if it is", "Sets"],
            *(
                [saved, counted, f"{sum(one[key] for one in sets)} of {10 * len(sets)}"]
                for saved, counted, key in (
                    ("As it was played", "refused, or warned of", "aligned_flagged"),
                    ("With observations logged after the action", "refused for that cause", "shifted_caught"),
                    ("With its episodes joined into one", "refused for a jump", "merged_caught"),
                )
            ),
        ],
    }
    return {name: Grid.of(name, rows) for name, rows in tables.items()}
