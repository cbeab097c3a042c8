# Several ranks on one node, which share its GPU, its cores and its memory: what MPI costs with no network.
title: Ranks that share one GPU
launcher: mpirun
warm-up: 0
repeats: 3

sweeps:
  alone:
    size: 1G
    options: {backend: gpu, no-sync: true, fragment-size: 4M}
  ranks:
    ranks: 4
    size: 1G
    options: {backend: gpu, io: [auto, mpiio, scatter], no-sync: true, fragment-size: 4M}

figures:
  time.svg:
    title: 1 GiB, file to file
    x: io
    y: [seconds, setup]
    series: ranks
