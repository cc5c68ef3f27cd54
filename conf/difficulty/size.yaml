# Ever larger mazes.
name: size
setting: side
levels: [7, 9, 11, 15]  # places along a side
