# Ever fewer places of an aliased maze have a landmark.
name: aliasing
setting: aliasing
levels: [0, 0.25, 0.5, 0.75, 1]  # the share of places without one
