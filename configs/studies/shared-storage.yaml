# Do more hosts make a job faster, when all of them reach the files over their own links?
# It needs the test cluster with --storage moosefs, and --scratch /run/shared.
title: Scaling on a distributed file system
launcher: srun
shape-link: [test-cluster, shape]
input-cache: drop
warm-up: 0
repeats: 3

# One host has no use for a transport, so the sweeps named `alone` are the baselines of all three.
# Scatter is slow here, so it gets a quarter of the data and two repeats.
sweeps:
  alone: {size: 512M, link: 100mbit}
  strong:
    ranks: [2, 4, 8]
    size: 512M
    link: 100mbit
    options: {io: [posix, mpiio]}
  weak-alone: {size-per-rank: 64M, link: 100mbit}
  weak:
    ranks: [2, 4, 8]
    size-per-rank: 64M
    link: 100mbit
    options: {io: [posix, mpiio]}
  scatter:
    ranks: [1, 2, 4, 8]
    size: 128M
    link: 100mbit
    repeats: 2
    options: {io: scatter}
  weak-scatter:
    ranks: [1, 2, 4, 8]
    size-per-rank: 16M
    link: 100mbit
    repeats: 2
    options: {io: scatter}
  # results/prediction checks its model against the sweeps from here on, and does not fit it to them.
  hosts:
    ranks: [3, 6]
    size: 512M
    link: 100mbit
    options: {io: posix}
  slower:
    ranks: [3, 6]
    size: 384M
    link: 50mbit
    options: {io: posix}
  faster:
    ranks: [2, 3]
    size: 512M
    link: [200mbit, 400mbit]
    options: {io: posix}
  # MooseFS lets one host at a time write each 64 MiB of a file, and on 6 hosts a share is half of that.
  small-shares:
    ranks: [3, 6]
    size: 192M
    link: 50mbit
    options: {io: posix}

figures:
  scaling:
    title: Speed-up on a distributed file system (MooseFS, emulated hosts, 100 Mbit/s each)
    where: {sweep: [alone, strong, scatter]}
    x: hosts
    y: speed_up
    series: [io, size]
    relative-to: {sweep: [alone, scatter], ranks: 1}
  strong:
    title: Strong scaling
    where: {sweep: [alone, strong, scatter]}
    x: hosts
    y: seconds
    series: [io, size]
  weak:
    title: Weak scaling
    where: {sweep: [weak-alone, weak, weak-scatter]}
    x: hosts
    y: seconds
    series: [io, size_per_rank]
  efficiency:
    title: Parallel efficiency, against one host
    where: {sweep: [alone, strong, scatter, weak-alone, weak, weak-scatter]}
    x: hosts
    y: efficiency
    series: io
    panels: scaling
    relative-to: {sweep: [alone, scatter, weak-alone, weak-scatter], ranks: 1}
  phases:
    title: Communication against compute. Read, write and sync cross the link too
    where: {sweep: [alone, strong, scatter]}
    x: hosts
    y: [read, write, sync, communication, compute]
    panels: [io, size]
