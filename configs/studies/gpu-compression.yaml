# What one GPU node does with and without compression, when its storage is as fast as memory.
# results/gpu-compression says how to make the sample.
title: Compression on one GPU node
launcher: none
warm-up: 1
repeats: 3
input-sample: build/samples/libraries.tar

sweeps:
  node:
    size: 16G
    options: {backend: gpu, no-sync: true, compress: [false, true]}
  # results/prediction takes the time of each phase alone from this one.
  serial:
    size: 2G
    options: {backend: gpu, no-sync: true, no-overlap: true}

figures:
  rate.svg:
    title: 16 GiB, from memory to memory
    where: {sweep: node}
    x: compressor
    y: gb_per_s
