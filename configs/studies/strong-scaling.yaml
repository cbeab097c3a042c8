# Strong scaling: one input, on more and more nodes. The time should fall.
# jobs/strong-scaling.sbatch runs it. Ask that for as many nodes as the largest count here.
title: Strong scaling
launcher: srun
warm-up: 1
repeats: 3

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
    title: Strong scaling
    where: {sweep: strong}
    x: ranks
    y: seconds
    series: io
  rate:
    title: Strong scaling, and the storage's ceiling
    x: ranks
    y: gb_per_s
    series: [io, name]
  speed-up:
    title: Strong scaling
    where: {sweep: strong}
    x: ranks
    y: speed_up
    series: io
  efficiency:
    title: Strong scaling
    where: {sweep: strong}
    x: ranks
    y: efficiency
    series: io
