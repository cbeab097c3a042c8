# What changes the result of Pousa et al.: overlap, a faster link, and files that every host opens.
title: Overlap, faster links and shared files
launcher: srun
shape-link: [test-cluster, shape]
key-bits: 128
warm-up: 0
repeats: 5

# The sweeps `fit` and `fit-fewer` are those that results/prediction fits its model to.
sweeps:
  fit:
    ranks: 4
    size: 256M
    link: [1gbit, 100gbit]
    options: {io: scatter, no-overlap: [true, false], no-sync: true, fragment-size: 1M}
  fit-fewer:
    ranks: [1, 2]
    size: 256M
    link: 1gbit
    options: {io: scatter, no-overlap: [true, false], no-sync: true, fragment-size: 1M}
  hosts:
    ranks: 8
    size: 256M
    link: 1gbit
    options: {io: scatter, no-overlap: [true, false], no-sync: true, fragment-size: 1M}
  links:
    ranks: 4
    size: 256M
    link: [500mbit, 2gbit, 10gbit]
    options: {io: scatter, no-overlap: [true, false], no-sync: true, fragment-size: 1M}
  both:
    ranks: [3, 6]
    size: 256M
    link: [700mbit, 4gbit]
    options: {io: scatter, no-overlap: [true, false], no-sync: true, fragment-size: 1M}
  others:
    ranks: [4, 5, 7]
    size: 384M
    link: [1500mbit, 6gbit]
    repeats: 3
    options: {io: scatter, no-overlap: [true, false], no-sync: true, fragment-size: 1M}
  fragments:
    ranks: 4
    size: 256M
    link: 1gbit
    options: {io: scatter, no-sync: true, fragment-size: [4M, 16M]}
  shared:
    ranks: [1, 2, 4, 8]
    size: 256M
    link: 1gbit
    options: {io: [auto, mpiio], no-sync: true, fragment-size: 1M}

figures:
  hosts.svg:
    title: 256 MiB at 1 Gbit/s
    where: {link: 1 Gbit/s, fragment_size: 1 MiB}
    x: ranks
    y: seconds
    series: [io, overlap]
  links.svg:
    title: 256 MiB scattered over 4 hosts
    where: {ranks: 4, io: scatter, size: 256 MiB, fragment_size: 1 MiB}
    x: link
    y: [seconds, communication]
    series: overlap
  fragments.svg:
    title: 256 MiB scattered over 4 hosts at 1 Gbit/s, with overlap
    where: {ranks: 4, io: scatter, link: 1 Gbit/s, overlap: yes}
    x: fragment_size
    y: [seconds, communication]
