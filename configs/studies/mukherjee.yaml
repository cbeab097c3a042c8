# Mukherjee et al.: Blowfish and AES, plain and constant-time ("secure"). The banked kernels are ours.
title: Blowfish and AES, plain and constant-time
launcher: none
repeats: 3

sweeps:
  sizes:
    bench:
      only: designs,transfers
      kernel: &kernels "mukherjee-blowfish,mukherjee-blowfish-secure,banked-blowfish,\
        mukherjee-aes,mukherjee-aes-secure,banked-aes"
      size: 1M,10M,40M,160M
  multiprocessors:
    bench: {only: designs, kernel: *kernels, size: 40M, multiprocessors: "8,16,32,64,128"}

figures:
  sizes.svg:
    title: By size, data in GPU memory
    where: {sweep: sizes, group: designs}
    x: size
    y: gb_per_s
    series: kernel
    log: true
  multiprocessors.svg:
    title: By the number of SMs used, 40 MiB
    where: {sweep: multiprocessors}
    x: multiprocessors
    y: gb_per_s
    series: kernel
    log: true
  bounds.svg:
    title: The kernel's time and its predicted bounds, 160 MiB
    where: {group: designs, size: 160 MiB}
    x: kernel
    y: [max_seconds, seconds, sum_seconds]
    log: true
  host.svg:
    title: Host CPU use while encrypting host memory, 160 MiB
    where: {group: transfers, size: 160 MiB}
    x: kernel
    y: cores
