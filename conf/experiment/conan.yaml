# @package _global_
# Conan: can the agent find a vandal's traces, and tell from them what it did and why?
defaults:
  - override /envs: [conan]
  - override /agents: [question_only, rules, transformer_reasoner, abduction, explorer]

protocol: conan-v1
test:
  _target_: tolman_experiments.conan.protocol.Detection
  settings:
    cases: 1500  # solved, and recorded
    practice: 4000  # steps
    probes: 50  # new cases in each category, each met with every explorer
figure: tolman_experiments.conan.figures.Explorers
play: tolman_experiments.conan.play.ConanRound
worlds: 1  # One training meets many cases, so the unit is the seed.
conditions: all

criteria:
  main: 0.35  # Chance is 0.25.
columns: [decidable, ambiguous, steps_used, with_still, with_random, with_follower, with_ideal]

profiles:
  smoke: {test: {settings: {cases: 20, practice: 100, probes: 3}}}
  quick: {search: {cells: 1}}  # That one cell has 150 cases.
  full: {seeds: 20, search: {cells: 3}, test: {settings: {cases: 8000, practice: 20000, probes: 200}}}
