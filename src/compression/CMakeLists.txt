aes_cluster_part(compression
  SOURCES compressed_data.cpp compressed_message.cpp compressed_pipe.cpp frame_cache.cpp frame_index.cpp frames.cpp
          seek_table.cpp slab.cpp slab_compressor.cpp slab_order.cpp stream.cpp stream_sealer.cpp
  PUBLIC aes_cluster::message
  PRIVATE zstd::zstd)
