# Tables 1 and 2 of Pousa et al., with their design in AES-CTR: one GPU takes a file in fragments.
# Then a wider sweep.
title: One GPU, by fragment size
launcher: none
key-bits: 128
# Every run is a new process, so one warm-up serves them all: it loads the driver and the program from disk.
warm-up: 0
repeats: 3

sweeps:
  pousa:
    size: [256M, 512M, 1G]
    options:
      format: raw
      iv: &iv "00000000000000000000000000000000" # the study's key is made for it alone, and then removed
      kernel: pousa
      fragment-size: [128M, 256M]
      no-overlap: true
      no-sync: true
  # What each of 4 or 8 GPUs would get of those inputs, for results/pousa.
  shares:
    size: [32M, 64M, 128M]
    options: {format: raw, iv: *iv, kernel: pousa, fragment-size: 256M, no-overlap: true, no-sync: true}
  wider:
    size: 1G
    options: {backend: gpu, fragment-size: [1M, 4M, 32M, 256M], no-sync: true}
  serial:
    size: 1G
    warm-up: 1
    options: {backend: gpu, fragment-size: 4M, no-overlap: true, no-sync: true}
  memory:
    bench: {only: transfers, kernel: auto, size: 1G, streams: 4, fragment-size: [256K, 4M, 64M, 256M]}

figures:
  pousa.svg:
    title: The design of Pousa et al.
    where: {sweep: pousa}
    x: size
    y: [h2d, cipher, d2h, compute]
    panels: fragment_size
  whole.svg:
    title: The same runs, file to file
    where: {sweep: pousa}
    x: size
    y: [seconds, setup, read, compute, write]
    panels: fragment_size
  wider.svg:
    title: The default format and kernel, with overlap, 1 GiB
    where: {sweep: wider}
    x: fragment_size
    y: [seconds, setup, read, compute, write]
  memory.svg:
    title: Host memory to host memory on 4 streams, 1 GiB
    where: {sweep: memory}
    x: fragment_size
    y: gb_per_s
