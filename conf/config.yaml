defaults:
  - _self_
  - agents/random  # The lower and upper bounds on every score; they always run.
  - agents/oracle
  - agents: []
  - envs: []
  - difficulty: null
  - cluster: local
  - tracking: local
  - profile: quick
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

experiment: ${hydra.runtime.choices.experiment}
profile: ${hydra.runtime.choices.profile}
output_dir: runs  # holds studies, stored cells and, by default, MLflow's store
split: test  # dev: score on development worlds, and leave the test worlds unseen
exploration: recorded  # own: the agent takes the steps itself, as an on-policy learner must
search:
  algorithm: sobol  # how every agent's hyperparameter candidates are drawn; or random, optuna
  seed: 0  # of those draws
  rule: mastery  # how the winner is chosen; score: by the highest mean score alone
dry_run: false  # true: print the plan, and run nothing
cell: null  # the id of one cell (one agent, seed and world) to run in this process, for debugging
timeout: 14400  # seconds, after which a cell is stopped and counts as failed
rerun: []  # agents whose cells are run even if they are stored or published
baselines: run  # published: take the built-in agents' cells from the release, where they match

hydra:  # A study keeps its own record, so Hydra writes none, and leaves logging alone.
  job: {name: tolman}
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "", subdir: ""}  # dir: for a launcher's logs, and a copy of sweep.csv and its plot
