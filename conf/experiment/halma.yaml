# @package _global_
# HALMA: does what was learned of digits and moves carry over to new mazes and new pairs?
defaults:
  - override /envs: [halma]
  - override /agents: [strategy, lookup, dqn, recurrent, transformer]

protocol: halma-v1
test:
  _target_: tolman_experiments.halma.protocol.Generalisation
  settings:
    mazes: 100  # for training
    repeats: 4  # recordings of each with slips, after one without
    slips: 0.35  # the share of their actions that are random
    practice: 4000  # steps
    probes: 20  # episodes in each of the five variants
figure: tolman_experiments.halma.figures.Trials
play: tolman_experiments.halma.play.HalmaRound
worlds: 1  # One training meets many mazes, so the unit is the seed.

criteria:
  main: 0.5  # At a probe, a guess between the two digits scores this.
mastery: 0.8  # of the goals in training mazes
columns: [first_steps, later_steps, first_valid, later_valid, first_goals, later_goals, first_efficiency, later_efficiency]

profiles:
  smoke: {test: {settings: {mazes: 36, repeats: 0, practice: 100, probes: 2}}}
  quick: {search: {cells: 1}}  # That one cell has a hundred probes.
  full: {seeds: 20, search: {cells: 3}, test: {settings: {repeats: 10, practice: 20000, probes: 60}}}
