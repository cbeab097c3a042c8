# Li et al.: eight steps of optimisation at their three file sizes, against OpenSSL on 4 threads.
title: The optimisation steps
launcher: none
repeats: 3

sweeps:
  steps:
    bench:
      only: designs,transfers,baselines
      kernel: li-v0,li-v1,li-v2,li-v3.1,li-v3.2,li-v4,li-v5,li-v5.1,auto
      size: 478,6200000,1400000000
      threads: 4

figures:
  steps.svg:
    title: AES-128-CTR. designs is the kernel alone; transfers is host to host
    where: {group: [designs, transfers, baselines], threads: [0, 4]}
    x: kernel
    y: gb_per_s
    series: group
    panels: size
    log: true
