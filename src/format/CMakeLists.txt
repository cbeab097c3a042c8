aes_cluster_part(format
  SOURCES encrypted_tree.cpp entry_maker.cpp envelope.cpp format.cpp incomplete_mark.cpp journal.cpp manifest.cpp
          part_layout.cpp plan.cpp slice.cpp task.cpp
  PUBLIC aes_cluster::keys
  PRIVATE nlohmann_json::nlohmann_json)
