# Weak scaling: the input grows with the nodes. The time should stay level.
# jobs/weak-scaling.sbatch runs it. Ask that for as many nodes as the largest count here.
title: Weak scaling
launcher: srun
warm-up: 1
repeats: 3

sweeps:
  weak:
    ranks: [1, 2, 4, 8]
    size-per-rank: 4G
    options: {io: [auto, mpiio, scatter]}
  # The same nodes copy the same amount with no cipher.
  ceiling:
    ranks: [1, 2, 4, 8]
    size-per-rank: 4G
    bench: {only: storage}

figures:
  time:
    title: Weak scaling, time
    where: {sweep: weak}
    x: ranks
    y: seconds
    series: io
  rate:
    title: Weak scaling, beside a copy with no cipher
    x: ranks
    y: gb_per_s
    series: [io, name]
  speed-up:
    title: Weak scaling, speed-up
    where: {sweep: weak}
    x: ranks
    y: speed_up
    series: io
  efficiency:
    title: Weak scaling, efficiency
    where: {sweep: weak}
    x: ranks
    y: efficiency
    series: io
