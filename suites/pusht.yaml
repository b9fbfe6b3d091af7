# The defaults of `learn` on Push-T, from the 206 episodes that people played for the Diffusion Policy paper.
# It needs gym-pusht and pymunk<7, and their file: --set demos.path=FILE
extends: recipes/learn.yaml
name: pusht
description: The defaults of learn on demonstrations by people.
seeds: [0, 1, 2]
demos: {path: pusht_cchi_v7_replay.zarr.zip}
evaluation: {episodes: 200, clone: false}  # BC is that clone
envs:
  Push-T:
    id: gym_pusht:gym_pusht/PushT-v0
  Push-T from pixels:
    id: gym_pusht:gym_pusht/PushT-v0
    kwargs: {obs_type: pixels_agent_pos}
    demos: {map: {observations.pixels: img, observations.agent_pos: "state[:2]"}}
methods:
  drasrl:
    only: [Push-T]
  drasrl-scores:
    extends: drasrl
    feedback: {judge: "pusht_judge:coverage", answers: 100}
  BC:
    baseline: bc
  BC-single:
    baseline: bc
    bc: {members: 1}
    only: [Push-T]
