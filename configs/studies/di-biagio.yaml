# Di Biagio et al.: four threads for a block of AES or one, with tables in shared or in constant memory.
title: Fine against coarse, shared against constant
launcher: none
repeats: 5

sweeps:
  sizes:
    bench:
      only: designs
      kernel: biagio-fine-shared,biagio-coarse-shared,biagio-fine-constant,biagio-coarse-constant,auto
      size: 4K,32K,128K,512K,2M,8M,32M,256M
  threads:
    bench:
      only: designs
      kernel: biagio-fine-shared,biagio-coarse-shared,biagio-fine-constant,biagio-coarse-constant
      size: 32K,128K,32M
      block-threads: 8,16,32,64,128,256

figures:
  sizes.svg:
    title: AES-128-CTR, data in GPU memory
    where: {sweep: sizes}
    x: size
    y: gb_per_s
    series: kernel
    log: true
  threads.svg:
    title: By threads per block
    where: {sweep: threads}
    x: block_threads
    y: gb_per_s
    series: kernel
    panels: size
    log: true
