# Le et al.: the speed-up of a table AES on the GPU over the same on one core, by size.
title: Speed-up over a serial CPU
launcher: none
repeats: 3

sweeps:
  sizes:
    bench:
      only: designs,transfers,baselines
      kernel: le
      size: 1K,10K,100K,1M,10M,200M
      threads: 1

figures:
  speed-up.svg:
    title: AES-128-ECB over a serial table AES. designs is the kernel alone; transfers is host to host
    where: {kernel: [le, openssl]}
    relative-to: {kernel: serial-table}
    x: size
    y: speed_up
    series: [kernel, group]
    log: true
  rates.svg:
    title: The rates behind the speed-up
    x: size
    y: gb_per_s
    series: [kernel, group]
    log: true
