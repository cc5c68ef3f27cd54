# Ray: started for the run, on loopback, unless there is an address to join.
inline: false
address: null
cpus: null  # for the Ray that is started here; null takes them all
can_grow: false  # true: an autoscaler may add nodes, so a cell too large for every node waits
