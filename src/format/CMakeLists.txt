aes_cluster_part(format
  SOURCES format.cpp journal.cpp manifest.cpp part_layout.cpp plan.cpp slice.cpp task.cpp
  PUBLIC aes_cluster::keys
  PRIVATE nlohmann_json::nlohmann_json)
