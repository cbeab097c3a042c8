# Tables 3 and 4 of Pousa et al.: rank 0 scatters and gathers over Gigabit Ethernet, one phase at a time.
title: Scatter on 4 and 8 hosts at 1 Gbit/s
launcher: srun
# The test cluster's. On a real Gigabit network, leave this line out.
shape-link: [test-cluster, shape]
key-bits: 128
# The link bounds these runs, and it has no cache to warm.
warm-up: 0
repeats: 3

sweeps:
  scatter:
    ranks: [4, 8]
    size: [256M, 512M, 1G]
    link: 1gbit
    options:
      format: raw
      iv: "00000000000000000000000000000000" # the study's key is made for it alone, and then removed
      io: scatter
      no-overlap: true
      no-sync: true
      fragment-size: 16M

figures:
  links.svg:
    title: Time on the link
    x: size
    y: [scatter, gather]
    series: ranks
    published:
      Pousa, sending, 4 hosts: [[256M, 1.76], [512M, 3.53], [1G, 7.07]]
      Pousa, sending, 8 hosts: [[256M, 2.04], [512M, 4.06], [1G, 8.1]]
  phases.svg:
    title: The whole job and its parts
    x: size
    y: [seconds, communication, compute, read, write, setup]
    panels: ranks
