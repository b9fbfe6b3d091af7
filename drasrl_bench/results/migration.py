"""Bringing a stored result up to date as it is read. Its file is never changed."""

from typing import Any

from drasrl_bench.base import digest
from drasrl_bench.envs import family_of

_PLUGIN_KEYS = {"reward": "learner", "policy": "backend", "demonstrator": "backend"}
_FORMAT_1_VERSIONS = {"drasrl": "1", "drex": "1", "ssrr": "2", "cleanrl-ppo": "1", "sb3-ppo": "1", "sb3-sac": "1"}
_FORMAT_1_PLUGINS = {name: digest([name, version])[:16] for name, version in _FORMAT_1_VERSIONS.items()}
_FORMAT_1_LEARNING = ("bc", "ranked", "reward", "policy")
_JUDGING = {"judged_updates": 200, "judged_samples": 32, "judged_decay": 0.1, "keep_ranking": True, "later_weight": 0.0}
_ORDER = {"least_gap": 50, "most_gap": 200, "order_pairs": 64, "still_weight": 0.0, "level_weight": 0.0}
_NO_POTENTIAL = _ORDER | {"rise_window": 0, "order_weight": 0.0}

_SSRR_RULES = ("shaped_returns", "falling_curve", "per_time_limit")

ADDED_SETTINGS: dict[str, dict[str, Any]] = {
    "env": {"action_bounds": None},
    "demos": {"map": {}, "observed": "before", "accept": [], "scores": None, "per_seed": False}
    | {"mask": None, "exclude": None},
    "bc": {"worse_weight": 1.0, "action_chunk": 1, "members": 1},
    "ranked": {"held_episodes": 0, "idle_steps": None},
    "shaping": {"limit": 10.0},
    "evaluation": {"noise": 0.0, "replay_noise": 0.0, "clone": False},
    "drasrl": {"output_projection": False} | _JUDGING | _NO_POTENTIAL,
    "drex": {"pair_levels": False, "standardize": False} | _JUDGING | _NO_POTENTIAL,
    "progress": _ORDER | {"pooled": False, "events": False},
    "trex": _JUDGING | _NO_POTENTIAL,
    "ssrr": {"standardize": False, "airl_memory": 1} | dict.fromkeys(_SSRR_RULES, True),
    "gail": {"memory": 1},
    "airl": {"memory": 1},
    "cleanrl-ppo": {"clip_value": False, "foresight": [1.0, 1.0], "least_log_std": None, "hide_sparse": False},
    "sac": {"whiten": False},
    "sb3-ppo": {"clip_value": False},
}
"""By section or by plugin: for each setting that a stored result or model may lack, the value that it was made with."""


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    settings, stages = content.get("settings", {}), content.get("stages", {})
    code = dict.fromkeys(stages, "1")
    for section, key in _PLUGIN_KEYS.items():
        if name := settings.get(section, {}).get(key):
            # Another's plugin is known only within the `recipe`, and standardised inputs were cut at ±10.
            known = name in _FORMAT_1_PLUGINS and not settings[section].get("standardize")
            code[f"{section}.{key}"] = _FORMAT_1_PLUGINS[name] if known else "format 1"
    return content | {
        "family": family_of(settings.get("env", {}).get("id") or content["env"]),
        "code": code,
        "stages": {name: {**stage, "learning": name in _FORMAT_1_LEARNING} for name, stage in stages.items()},
    }


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    if content["format"] == 1:
        content = _from_format_1(content)
    if content["format"] <= 2 and "caution" in content.get("settings", {}):
        # Both of its penalties were a part of the reward, and had no effect where there were scores.
        if content.get("feedback"):
            content["settings"]["caution"] = {"doubt": "auto", "tether": "auto"}
        else:
            content["code"]["caution"] = "format 2"
    if content["format"] <= 2 and (content.get("shaping_offset") or 0) < 0:
        content["code"]["shaping"] = "format 2"  # only caution capped a reward whose ending is a success
    for section, values in content.get("settings", {}).items():
        for owner in (section, values.get(_PLUGIN_KEYS.get(section, ""))):
            for key, value in ADDED_SETTINGS.get(owner, {}).items():
                values.setdefault(key, value)
        # `auto` was stored where there were no convolutions and, in format 1, where it is not known what it came to.
        if values.get("bfloat16") == "auto" and (content["format"] > 1 or content["family"] != "Atari"):
            values["bfloat16"] = False
    return content
