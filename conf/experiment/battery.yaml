# @package _global_
# All five tests in one study.
defaults:
  - override /envs: [aliased_grid]
  - override /agents: [q_learning, dqn, recurrent, ppo, transformer, dyna_q, sr, cml, spiking, cscg, vector_hash, tem_t]

# Each test takes the envs that suit it, or else its own. Its keys can be set below its name.
includes:
  t1_latent: {}
  t2_detour: {}
  t3_shortcut: {}
  t4_transfer: {}
  t5_transitive: {}

profiles:
  short:
    envs: [landmark_grid]
    includes: {t4_transfer: {envs: []}}
    note: >-
      T4 is left out of the profile short. It hides the exits and makes places look alike, so an
      earlier layout takes a long walk to learn.
  full: {envs: [aliased_grid, landmark_grid]}
