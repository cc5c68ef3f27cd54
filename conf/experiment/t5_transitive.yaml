# @package _global_
# T5: are pairs learned one at a time joined into an order?
defaults:
  - override /envs: [relational]
  - override /agents: [q_learning, dqn, recurrent, transformer, cscg]

protocol: t5_transitive-v2
protocols:
  t5_transitive-v1:
    test: {settings: {controlled: null}}
    caveat: >-
      Rules on an item's own record of rewards and on its neighbours' pass every condition without
      an order. Probes are rewarded and come in a fixed order, so a table or a counter that outlives
      them passes too.
test:
  _target_: tolman_experiments.t5_transitive.TransitiveInference
  settings:
    items: 7
    repeats: 20  # of each choice on each side of each adjacent pair
    recovery: 100  # rewarded choices between the probed pairs
    controlled: true
figure: tolman_experiments.figures.SymbolicDistance

criteria:  # Chance is 0.5 in main, and less in the others. Each gets a verdict of its own.
  main: 0.6
  list_linking: 0.6
  massed: 0.6
mastery: 0.75
note: >-
  One learned value per item is an order too, and passes. Values learned trial by trial fail
  list_linking, but values replayed until they fit every pair pass that as well.

profiles:
  short: {test: {settings: {repeats: 4, recovery: 0}}}
