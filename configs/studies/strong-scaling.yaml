# Strong scaling: one input, on more and more nodes. The time should fall.
# jobs/strong-scaling.sbatch runs it. Ask that for as many nodes as the largest count here.
title: Strong scaling
launcher: srun
warm-up: 1
repeats: 3

# For predict, give each sweep the rate of a node's link, such as `link: 25gbit`.
sweeps:
  strong:
    ranks: [1, 2, 4, 8]
    size: 16G
    options: {io: [auto, mpiio, scatter]}
  # The same nodes copy the same amount with no cipher.
  ceiling:
    ranks: [1, 2, 4, 8]
    size: 16G
    bench: {only: storage}

figures:
  time:
    title: Strong scaling, time
    where: {sweep: strong}
    x: ranks
    y: seconds
    series: io
  rate:
    title: Strong scaling, beside a copy with no cipher
    x: ranks
    y: gb_per_s
    series: [io, name]
  speed-up:
    title: Strong scaling, speed-up
    where: {sweep: strong}
    x: ranks
    y: speed_up
    series: io
  efficiency:
    title: Strong scaling, efficiency
    where: {sweep: strong}
    x: ranks
    y: efficiency
    series: io
