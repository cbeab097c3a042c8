# Do more hosts make a job faster, when all of them reach the files over their own links?
# It needs the test cluster with --storage moosefs, and --scratch /run/shared.
title: Scaling on a distributed file system
launcher: srun
shape-link: [test-cluster, shape]
warm-up: 0
repeats: 3

# One host does the same under every transport, so its runs are the baselines of mpiio too.
# Scatter is slow here, so it gets a quarter of the data and two repeats.
sweeps:
  strong: {ranks: [1, 2, 4, 8], size: 512M, link: 100mbit}
  strong-mpiio: {ranks: [2, 4, 8], size: 512M, link: 100mbit, options: {io: mpiio}}
  scatter: {ranks: [1, 2, 4, 8], size: 128M, link: 100mbit, repeats: 2, options: {io: scatter}}
  weak: {ranks: [1, 2, 4, 8], size-per-rank: 64M, link: 100mbit}
  weak-mpiio: {ranks: [2, 4, 8], size-per-rank: 64M, link: 100mbit, options: {io: mpiio}}
  weak-scatter: {ranks: [1, 2, 4, 8], size-per-rank: 16M, link: 100mbit, repeats: 2, options: {io: scatter}}
  ceiling: {ranks: [1, 2, 4, 8], size-per-rank: 64M, link: 100mbit, bench: {only: storage}}
  # In a longer job, starting counts for less.
  large: {ranks: 8, size: 2G, link: 100mbit}
  large-ceiling: {ranks: 8, size: 2G, link: 100mbit, bench: {only: storage, threads: 2}}
  # results/prediction checks its model against the sweeps from here on, and does not fit it to them.
  hosts: {ranks: [3, 6], size: 512M, link: 100mbit}
  slower: {ranks: [3, 6], size: 384M, link: 50mbit, repeats: 2}
  faster: {ranks: [2, 3], size: 512M, link: [200mbit, 400mbit]}
  # MooseFS lets one host at a time write each 64 MiB of a file, and on 6 hosts a share is half of that.
  small-shares: {ranks: [3, 6], size: 192M, link: 50mbit, repeats: 2}

figures:
  scaling.svg:
    title: Speed-up on a distributed file system (MooseFS, emulated hosts, 100 Mbit/s each)
    where: {sweep: [strong, strong-mpiio, scatter]}
    x: hosts
    y: speed_up
    series: [io, size]
  strong.svg:
    title: Strong scaling
    where: {sweep: [strong, strong-mpiio, scatter]}
    x: hosts
    y: seconds
    series: [io, size]
  weak.svg:
    title: Weak scaling
    where: {sweep: [weak, weak-mpiio, weak-scatter]}
    x: hosts
    y: seconds
    series: [io, size_per_rank]
  efficiency.svg:
    title: Parallel efficiency, against one host
    where: {sweep: [strong, strong-mpiio, scatter, weak, weak-mpiio, weak-scatter]}
    x: hosts
    y: efficiency
    series: io
    panels: scaling
  ceiling.svg:
    title: As a share of a copy with no cipher, on as many hosts
    where: {sweep: [strong, strong-mpiio, scatter, large]}
    x: hosts
    y: ceiling_share
    series: [io, size]
  copy.svg:
    title: A copy with no cipher. The top of each bar, its fastest repeat, is the ceiling
    where: {group: storage}
    x: hosts
    y: gb_per_s
    series: size_per_rank
  phases.svg:
    title: Communication against compute. Read, write and sync cross the link too
    where: {sweep: [strong, strong-mpiio, scatter]}
    x: hosts
    y: [read, write, sync, communication, compute]
    panels: [io, size]
