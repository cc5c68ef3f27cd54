# Moves fail ever more often.
name: slip
setting: slip
levels: [0, 0.1, 0.2, 0.3, 0.5]
