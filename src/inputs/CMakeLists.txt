aes_cluster_part(inputs
  SOURCES archive_input.cpp input.cpp packing_input.cpp pipe_input.cpp plain_file_input.cpp plain_tree_input.cpp
  PUBLIC aes_cluster::tree
  PRIVATE aes_cluster::pack)
