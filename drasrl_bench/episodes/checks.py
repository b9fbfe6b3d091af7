"""Whether demonstrations that fit the spaces also fit the environment."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes import alignment
from drasrl_bench.episodes.dynamics import episode_of
from drasrl_bench.episodes.formats.table import Misleading
from drasrl_bench.episodes.jumps import Jumps, find_jumps
from drasrl_bench.episodes.naming import flag, listing
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.probing import Probe, probe
from drasrl_bench.episodes.reading import AS_WRITTEN, Demonstrations, enough_memory, read_demos

SHOWN_JUMPS = 5


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    """What would mislead a learner."""
    warnings: list[str] = field(default_factory=list)
    pairing: str = "not checked, as that takes vector observations and actions that change"
    """How well actions were found to go with their observations."""


def _shifted(demos: Demonstrations, late: bool, figures: str) -> str:
    if late:
        way_on = "Read them with --set demos.observed=after."
        if demos.observed == "after":
            way_on = "Pair observations[:-1] with actions[1:] in each episode."
        cause = "each was recorded after its row's action"
    else:
        way_on = "Pair observations[1:] with actions[:-1] in each episode."
        if demos.observed == "after":
            way_on = "They were logged before each action: leave out demos.observed=after."
        cause = "each action belongs to the next row"
    return f"observations are shifted by one step against actions: {cause} ({figures}). {way_on}"


def _check_replay(demos: Demonstrations, replayed: alignment.Replay, name: str, findings: Findings) -> None:
    findings.pairing = (
        f"a typical step changes the state by {replayed.motion:.2g}, and replays to within {replayed.stored:.2g}"
    )
    if replayed.stored <= 0.02 * replayed.motion:
        return
    figures, best = f"replaying one step misses by {replayed.stored:.2g} as stored", min(replayed.late, replayed.early)
    if best < replayed.stored / 3:
        findings.faults.append(_shifted(demos, best == replayed.late, f"{figures}, and by {best:.2g} when shifted"))
    elif replayed.stored > 0.2 * replayed.motion:
        (findings.faults if replayed.stored > 0.5 * replayed.motion else findings.warnings).append(
            f"these steps do not follow {name}'s physics: {figures}, where a step moves by {replayed.motion:.2g}. Are"
            " they from another environment, or are observations or actions rescaled?"
        )


def _check_fit(demos: Demonstrations, fit: alignment.Fit, findings: Findings) -> None:
    findings.pairing = "no shift by one row explains the steps clearly better"
    if (gain := max(fit.late, fit.early)) > alignment.MARGIN:
        findings.pairing = "a shift by one row explains the steps better"
        findings.faults.append(_shifted(demos, gain == fit.late, f"a regression fits {gain:,.0f} times better so"))


def _mark_them(demos: Demonstrations) -> str:
    spare = demos.marks.unused
    return (
        f"Name what marks the episodes, as in {flag('episode', spare if len(spare) == 1 else ['NAME'])}; the names"
        f" with no role are {listing(spare)}."
        if spare
        else "Save the episodes' lengths as episode_lengths, or their numbers as episode."
    )


def _steps_in_file(demos: Demonstrations, steps: np.ndarray) -> str:
    """As in `steps 60 and 105`, counting the file's steps from 1."""
    episodes, shown = demos.recording.episodes, steps[:SHOWN_JUMPS]
    episode = episode_of(episodes, shown)
    firsts = (np.cumsum(demos.lengths) - demos.lengths)[demos.kept]
    words = [f"{number:,}" for number in firsts[episode] + shown - episodes.starts[episode] + 1]
    words += [f"{len(steps) - len(shown):,} more"] * (len(steps) > len(shown))
    return f"step {words[0]}" if len(words) == 1 else f"steps {', '.join(words[:-1])} and {words[-1]}"


def _check_jumps(demos: Demonstrations, jumps: Jumps, findings: Findings) -> None:
    episodes, source = demos.recording.episodes, demos.marks.source
    if len(jumps.others) and not len(jumps.resets):
        findings.warnings.append(
            f"the state jumps after {_steps_in_file(demos, jumps.others)}, inside an episode. Are rows, or boundaries"
            " between episodes, missing there?"
        )
    if not len(jumps.resets):
        return
    steps = np.union1d(jumps.resets, jumps.others)
    episode, where = episode_of(episodes, jumps.resets), _steps_in_file(demos, steps)
    within = jumps.resets - episodes.starts[episode]
    if source and (within == episodes.lengths[episode] - 1).mean() > 0.5:
        findings.faults.append(
            f"the state jumps one step before each flag or end from {source} (after {where}): an episode's last"
            " observation is already the next one's first. Move the marks one step earlier or, for a flag, read it with"
            " --map episode_starts=NAME. If a vector environment reset itself, leave out those last observations."
        )
    elif source and (within == 0).mean() > 0.5:
        findings.faults.append(
            f"the state jumps one step after each flag or end from {source} (after {where}): an episode's first"
            " observation is still the last one's. Move the marks one step later."
        )
    else:
        marked = f"{source} marks no end there" if source else "nothing in the file marks where episodes end"
        findings.faults.append(
            f"the state jumps after {where} as it does at a reset, and {marked}. {_mark_them(demos)}"
        )


def _check_lengths(demos: Demonstrations, environment: Environment, probed: Probe | None, findings: Findings) -> None:
    if (longest := demos.lengths.max()) > environment.time_limit:
        (findings.warnings if demos.marks.source else findings.faults).append(
            f"an episode has {longest:,} steps, and the time limit is {environment.time_limit:,}. Are boundaries"
            f" between episodes missing? {_mark_them(demos)} If it is one episode, raise the environment's"
            " max_episode_steps."
        )
    held = demos.marks.held
    if held and not (probed and (probed.episodes.terminated & (probed.episodes.lengths == 1)).any()):
        (findings.faults if held.episodes > 1 else findings.warnings).append(
            f"the flag '{held.name}' stays on for several steps, as while a goal is held, which makes"
            f" {held.episodes:,} one-step episodes. If something else marks the ends, leave it out with"
            f" {held.leave_out}; otherwise save the episodes' lengths as episode_lengths."
        )


def _check_bounds(demos: Demonstrations, environment: Environment, findings: Findings) -> None:
    spaces = environment.spaces
    if demos.beyond.mean() > 0.5:
        findings.faults.append(
            f"{demos.beyond.mean():.0%} of the action values lie beyond the bounds, which reach from"
            f" {min(spaces.action_low):g} to {max(spaces.action_high):g}. If they are in other units, rescale them to"
            " the environment's. If the environment did clip them so, save them clipped (numpy.clip)."
        )
    elif demos.beyond.max() > 0.75:
        findings.warnings.append(
            f"value {demos.beyond.argmax()} of the action lies beyond its bounds in {demos.beyond.max():.0%} of the"
            " steps, and is clipped. Is it in other units?"
        )


def examine(demos: Demonstrations, environment: Environment) -> Findings:
    """Steps the environment for a few seconds at most, from fixed seeds."""
    findings, episodes, spaces = Findings(warnings=list(demos.warnings)), demos.recording.episodes, environment.spaces
    probed = probe(environment)
    _check_bounds(demos, environment, findings)
    if probed:
        _check_jumps(demos, find_jumps(episodes, probed, spaces), findings)
    _check_lengths(demos, environment, probed, findings)
    if replayed := alignment.replay(episodes, environment):
        _check_replay(demos, replayed, environment.spec.id, findings)
    elif probed and (fit := alignment.fit(episodes, probed.episodes, spaces)):
        _check_fit(demos, fit, findings)
    return findings


def require_sound(path: Path, environment: Environment, options: ReadOptions = AS_WRITTEN) -> list[str]:
    """Raises for demonstrations that `demos check` would fail, and returns its warnings."""
    with enough_memory(path):
        findings = examine(read_demos(path, environment, options), environment)
    if findings.faults:
        raise Misleading(f"{path}: {' Also, '.join(findings.faults)}")
    return [f"{path.name}: {warning}" for warning in findings.warnings]
