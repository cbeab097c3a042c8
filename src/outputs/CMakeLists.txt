aes_cluster_part(outputs
  SOURCES comparison.cpp message_output.cpp metadata_comparison.cpp pipe_comparison.cpp stream_output.cpp
          tree_output.cpp
  PUBLIC aes_cluster::tree)
