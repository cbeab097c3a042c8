# When does compute buy back communication? Compression on and off, by ratio and by link.
# It needs the test cluster with --storage moosefs, --scratch /run/shared and --local-scratch /run/local.
# results/compression says how to make the samples.
title: When compression pays
launcher: srun
shape-link: [test-cluster, shape]
warm-up: 0
repeats: 3

sweeps:
  # Without compression the contents do not matter, so these runs are the baselines for every sample.
  random:
    ranks: 4
    size-per-rank: 64M
    link: &links [100mbit, 400mbit, 2gbit]
    options: {per-node: [false, true], compress: [false, true]}
  samples:
    ranks: 4
    size-per-rank: 64M
    link: *links
    input-sample: [build/samples/manuals.tar, build/samples/python.tar, build/samples/headers.tar]
    options: {per-node: [false, true], compress: true}
  # results/prediction fits its model of --per-node to these two, and checks it against all the others.
  fit:
    ranks: [1, 2, 4]
    size: 192M
    link: 200mbit
    options: {per-node: true}
  fit-compress:
    ranks: 4
    size-per-rank: 128M
    link: 200mbit
    input-sample: build/samples/python.tar
    options: {per-node: true, compress: true}
  hosts:
    ranks: [2, 6]
    size-per-rank: 128M
    link: 50mbit
    repeats: 2
    input-sample: [build/samples/manuals.tar, build/samples/headers.tar]
    options: {per-node: true, compress: true}

figures:
  gain.svg:
    title: The speed-up from --compress on 4 emulated hosts. Below 1, it costs time
    where: {sweep: [random, samples], compressor: libzstd}
    relative-to: {sweep: random, compressor: none}
    x: compression_ratio
    y: speed_up
    series: link
    panels: per_node
  time.svg:
    title: 256 MiB on 4 emulated hosts
    where: {sweep: [random, samples]}
    x: link
    y: seconds
    series: [compressor, sample]
    panels: per_node
    log: true
