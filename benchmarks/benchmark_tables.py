"""The docs' tables of the figures in `results/`. Each cell is a format string over one file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.base import bundled, short_name
from drasrl_bench.results.grids import Grid, figure
from drasrl_bench.results.published import quote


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
    "Ours over Stable-Baselines3": "{times_sb3:.1f}",
}
_ON_PONG = {
    "Pong, small encoder: steps a second, and their share of the emulator's": "{small:,.0f}; {small_share:.0%}",
    "Share of that on DRASRL's reward, and on progress": "{small_drasrl_keeps:.0%}; {small_progress_keeps:.0%}",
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


def _camera() -> list[list[str]]:
    titles = {"demonstrator": "Demonstrator", "clone": "BC", "without a judge": "No judge", "with a judge": "A judge"}
    returns = {"Ferry-v0": _load("camera")["returns"]}
    return _rows(
        "Environment",
        returns,
        {title: f"{{{key}:.1f}}" for key, title in (titles | {"best": "Scripted expert"}).items()},
    )


def _sac() -> list[list[str]]:
    figures = _load("sac-rates")
    names = {
        "sb3": "Stable-Baselines3's SAC",
        "sbx": "SBX's SAC, in JAX",
        "ours_every_actor_update": "sac, with as many updates of the actor",
        "ours": "sac, with its default of half as many",
    }
    rows = [[name, f"{figures['rates'][key]:,.0f}", f"{figures['times_sb3'][key]:.1f}"] for key, name in names.items()]
    return [["On HalfCheetah", "Steps a second", "Over Stable-Baselines3"], *rows]


def _planted() -> list[list[str]]:
    heads = {
        "tuned_found": "Of the 8, among the worst 24",
        "held_out_found": "Of the 4",
        "others_with_a_reason": "Others with a reason",
    }
    rows = [
        [name, *("; ".join(str(one[key]) for one in seeds.values()) for key in heads)]
        for name, seeds in _load("planted")["trials"].items()
    ]
    return [["Episodes", *heads.values()], *rows]


def _atari_games() -> list[list[str]]:
    rows = [["Game", "The paper's demonstrations", "Ours", "The best held action", "Unseen games", "The best of those"]]
    for file in sorted(bundled("suites/demos/atari").glob("*-v5.npz")):
        with np.load(file) as demos, np.load(file.with_stem(f"{file.stem}-unseen")) as unseen:
            ours, later = demos["rewards"].sum() / len(demos["episode_lengths"]), unseen["episode_returns"]
        theirs = quote(f"ALE/{file.stem}", "Demonstrations", "return").mean
        held = max(_load("atari-held")[game := short_name(file.stem)])
        rows.append([game, *map(figure, (theirs, ours, held)), str(len(later)), figure(later.max())])
    return rows


_WRAPPED = "{of_1[wrapped]:,.0f} of {of_1[bare]:,.0f}; {of_32[keeps]:.0%}"


def _costs() -> list[list[str]]:
    """The benchmarks that come to a figure or two: the script, what it measures, and the result."""
    growth = _load("reading")["growth"].values()
    reading = {key: max(one[key] for one in growth) for key in ("million_seconds", "million_megabytes")}
    jobs = "{steps_a_second_on_1:,.0f}; {steps_a_second_on_2:,.0f}"
    rows = [
        *(("atari_speed", what, cell, _load("atari-cpu")) for what, cell in _ON_PONG.items()),
        ("atari_speed", "Small encoder in bfloat16: the same share", "{small_share:.0%}", _load("atari-bfloat16")),
        ("mujoco_speed", "Steps a second of one job on one core, and of two on two", jobs, _load("mujoco-jobs")),
        *(
            ("cores", f"Speed-up of RL on two cores: {name}", "{gain:.2f}", one)
            for name, one in _parts("cores").items()
        ),
        *(
            ("rounds", f"Share of {name}'s time in rounds that do nothing", "{share_in_rounds:.1%}", one)
            for name, one in _parts("rounds").items()
        ),
        *(
            ("wrapper", f"{name}: steps a second of one wrapped HalfCheetah, and the share that 32 keep", _WRAPPED, one)
            for name, one in _parts("wrapper").items()
        ),
        (
            "waits",
            "Seconds on Pendulum with 60 answers: all of learn, a person's first wait, and the longest later one",
            "{seconds:.0f}; {first_wait:.0f}; {longest_wait:.0f}",
            _load("waits"),
        ),
        *(
            ("memory", f"Peak MB of a job on {name}", "{megabytes:,.0f} for {ranked_steps:,} ranked steps", one)
            for name, one in _parts("memory").items()
        ),
        (
            "reading",
            "Seconds and peak MB to read a million steps of Pendulum, each in its worst format",
            "{million_seconds:.2f}; {million_megabytes:.0f}",
            reading,
        ),
        (
            "hammer",
            "Seconds of learn with 100 answers, and peak MB of its largest process",
            "{seconds:.0f}; {megabytes:,.0f}",
            _load("hammer"),
        ),
        (
            "planted",
            "Seconds and peak MB of demos rank on Push-T's states, and on ten times as many",
            "{one[seconds]:.0f}, {one[megabytes]:.0f}; {ten[seconds]:.0f}, {ten[megabytes]:.0f}",
            {"one": _load("planted")["trials"]["Push-T"]["0"], "ten": _load("planted")["ten_times_push_t"]},
        ),
        (
            "scale",
            "Seconds for --help, a dry run of 10,000 jobs, and a table of as many",
            "{help_seconds:.2f}; {dry_run_seconds:.1f}; {table_seconds:.1f}",
            _load("scale"),
        ),
        (
            "kills",
            "Random kills of a Hopper suite, checkpoints resumed, and whether results are equal bit for bit",
            "{kills}; {checkpoints_resumed}; {equal_bit_for_bit}",
            _load("kills"),
        ),
    ]
    cells = [[script, what, cell.format(**values)] for script, what, cell, values in rows]
    return [["Script", "Measure", "Result"], *cells]


def benchmark_tables() -> dict[str, Grid]:
    learning, hammer = _load("mujoco-learning"), _load("hammer")["success"]
    sets = [one for task in _load("reading")["detection"].values() for one in task.values()]
    seconds_and_steps = [
        [f"{name}, {unit}", *(f"{one[unit]:,.{digits}f}" for one in learning[key])]
        for unit, digits in (("seconds", 1), ("steps", 0))
        for name, key in (("cleanrl-ppo", "ours"), ("Stable-Baselines3", "sb3"))
    ]
    tables = {
        "rates": _columns(
            "Steps a second",
            _parts("mujoco-rates")
            | {"Pong": _load("atari-cpu"), "Pong, bfloat16": _load("atari-bfloat16"), "Pong, H100": _load("atari-gpu")},
            _RATES,
        ),
        "mujoco learning": [["To a return of 4,000", "Seed 0", "Seed 1", "Seed 2"], *seconds_and_steps],
        "camera": _camera(),
        "verdicts": _verdicts(),
        "planted": _planted(),
        "sac": _sac(),
        "hammer": _rows("", {"Success, with one seed": hammer}, {name: f"{{{name}:.0%}}" for name in hammer}),
        "atari games": _atari_games(),
        "costs": _costs(),
        "faults caught": [
            ["Demonstrations", "Outcome", "Sets"],
            *(
                [saved, counted, f"{sum(one[key] for one in sets)} of {10 * len(sets)}"]
                for saved, counted, key in (
                    ("Saved correctly", "refused, or warned of", "aligned_flagged"),
                    ("With observations logged after the action", "refused for that cause", "shifted_caught"),
                    ("With their episodes joined into one", "refused for a jump", "merged_caught"),
                )
            ),
        ],
    }
    return {name: Grid.of(name, rows) for name, rows in tables.items()}
