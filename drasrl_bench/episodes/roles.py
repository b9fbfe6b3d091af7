"""The roles that a file's arrays or columns can play, and the names under which people save them."""

import re

SPELLINGS = {
    "observations": "observations observation obs states state",
    "next_observations": "next_observations next_observation next_obs next_states next_state new_obs obs_next",
    "actions": "actions action acts act",
    "rewards": "rewards reward rews rew next.reward",
    "episode": "episode episodes episode_id episode_ids episode_index episode_idx episode_number ep ep_id eps_id"
    " traj traj_id traj_ids traj_idx traj_index trajectory trajectory_id trajectory_ids trajectory_index",
    "episode_lengths": "episode_lengths ep_lengths ep_lens lengths traj_lengths traj_lens trajectory_lengths",
    "episode_ends": "episode_ends episode_end ep_ends ends traj_ends trajectory_ends",
    "episode_starts": "episode_starts episode_start ep_starts starts traj_starts is_first indices",
    "step": "step steps t timestep timesteps frame_index step_index step_id",
    "terminated": "terminated terminateds terminals terminal terminations termination is_terminal next.terminated",
    "truncated": "truncated truncateds truncations truncation timeouts timeout dones done is_done is_last"
    " episode_terminals next.done next.truncated",
    "scores": "episode_scores",
    "successes": "is_success episode_successes next.success",
}
"""`truncated` takes every flag that ends an episode without saying that the task did."""

OBSERVED = ("observations", "next_observations")


def fold(name: str) -> str:
    """`Obs 3`, `obs_3` and `obs[3]` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


ROLE_OF = {fold(name): role for role, names in SPELLINGS.items() for name in names.split()}
