# Do more hosts make a job faster, when all of them reach the files over their own links?
# It needs the test cluster with --storage moosefs, and --scratch /run/shared.
title: Scaling on a distributed file system
launcher: srun
shape-link: [test-cluster, shape]
input-cache: drop
warm-up: 0
repeats: 3

# One host has no use for a transport, so `alone` and `weak-alone` are the baselines of all three.
sweeps:
  alone:
    size: 512M
    link: 100mbit
    options: {fragment-size: 512K}
  strong:
    ranks: [2, 4, 8]
    size: 512M
    link: 100mbit
    options: {io: [posix, mpiio, scatter], fragment-size: 512K}
  weak-alone:
    size-per-rank: 32M
    link: 100mbit
    options: {fragment-size: 512K}
  weak:
    ranks: [2, 4, 8]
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
    ranks: [3, 6]
    size: 512M
    link: [200mbit, 400mbit]
    options: {io: posix, fragment-size: 512K}

figures:
  scaling:
    title: 512 MiB on MooseFS, over emulated links of 100 Mbit/s
    where: {sweep: [alone, strong]}
    x: ranks
    y: speed_up
    series: io
    relative-to: {sweep: alone}
  strong:
    title: Strong scaling, 512 MiB
    where: {sweep: [alone, strong]}
    x: ranks
    y: seconds
    series: io
  weak:
    title: Weak scaling, 32 MiB for each host
    where: {sweep: [weak-alone, weak]}
    x: ranks
    y: seconds
    series: io
  efficiency:
    title: Parallel efficiency, against one host
    where: {sweep: [alone, strong, weak-alone, weak]}
    x: ranks
    y: efficiency
    series: io
    panels: scaling
    relative-to: {sweep: [alone, weak-alone]}
  phases:
    title: Communication against compute, 512 MiB. Read, write and sync cross the link too
    where: {sweep: [alone, strong]}
    x: ranks
    y: [read, write, sync, communication, compute]
    panels: io
