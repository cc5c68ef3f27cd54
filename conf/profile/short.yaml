# @package _global_
# Small worlds and few steps, with verdicts: for language models, people and slow simulators.
max_recorded_steps: 300  # in each arm of a cell. A test that needs more is refused.
seeds: 5
worlds: 4
search: {candidates: 4, cells: 2}
conditions: main
audited: true
