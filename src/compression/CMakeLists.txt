aes_cluster_part(compression
  SOURCES frame_index.cpp frames.cpp seek_table.cpp slab.cpp slab_compressor.cpp slab_order.cpp stream.cpp
          stream_sealer.cpp
  PUBLIC aes_cluster::engine
  PRIVATE zstd::zstd)
