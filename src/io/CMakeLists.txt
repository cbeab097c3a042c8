aes_cluster_part(io
  SOURCES file.cpp folder.cpp mapped_store.cpp part_reserver.cpp parts.cpp protected_paths.cpp publish.cpp
          sighting.cpp staging.cpp
  PUBLIC aes_cluster::core)
