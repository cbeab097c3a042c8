# Do more hosts make a job faster, when all of them reach the files over their own links?
# It needs the test cluster with --storage moosefs, and --scratch /run/shared.
title: Scaling on a distributed file system
launcher: srun
shape-link: [test-cluster, shape]
input-cache: drop
warm-up: 0
repeats: 3

sweeps:
  strong:
    ranks: [1, 2, 4, 8]
    size: 512M
    link: 100mbit
    options: {io: [posix, mpiio, scatter], fragment-size: 512K}
  weak:
    ranks: [1, 2, 4, 8]
    size-per-rank: 32M
    link: 100mbit
    options: {io: [posix, mpiio, scatter], fragment-size: 512K}
  defaults:
    ranks: [1, 8]
    size: 512M
    link: 100mbit
  # results/prediction takes a host's own speed from `node`, where no link is limited, and checks its model
  # against `hosts`, `slower` and `faster`.
  node:
    ranks: [1, 2]
    size: 128M
    options: {io: scatter, no-overlap: true, fragment-size: 512K}
  hosts:
    ranks: [3, 6]
    size: 256M
    link: 100mbit
    options: {io: posix, fragment-size: 512K}
  slower:
    ranks: [3, 8]
    size: 128M
    link: 50mbit
    options: {io: posix, fragment-size: 512K}
  faster:
    ranks: [2, 3, 6]
    size: 512M
    link: [200mbit, 400mbit]
    options: {io: posix, fragment-size: 512K}
