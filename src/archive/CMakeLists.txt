aes_cluster_part(archive
  SOURCES contents.cpp directory.cpp encrypted_tree.cpp entry_reader.cpp interrupted_update.cpp location.cpp
          manifest_file.cpp message_archive.cpp pack_archive.cpp tree_archive.cpp
          tree_differences.cpp tree_member.cpp trust.cpp view.cpp
  PUBLIC aes_cluster::compression
  PRIVATE aes_cluster::pack)
