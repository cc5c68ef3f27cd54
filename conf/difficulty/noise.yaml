# Symbols are misread ever more often.
name: noise
setting: noise  # of the family of worlds
levels: [0, 0.1, 0.2, 0.3, 0.5]  # At 0.5, two symbols say nothing.
