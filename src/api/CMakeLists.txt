aes_cluster_part(api
  SOURCES checkpoint_shard.cpp checkpoint_writer.cpp dispatcher.cpp file_lanes.cpp file_reader.cpp file_writer.cpp
          in_memory.cpp keyring.cpp saved_access.cpp sealing.cpp sliced_message.cpp
  PUBLIC aes_cluster::core aes_cluster::engine aes_cluster::cuda aes_cluster::envelope)

# The exported functions. The Python package has them linked in.
add_library(aes_cluster_c_calls OBJECT c_api.cpp c_archives.cpp c_file_arguments.cpp c_files.cpp)
target_include_directories(aes_cluster_c_calls PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(aes_cluster_c_calls PUBLIC aes_cluster::api)

add_library(aes_cluster_library SHARED)
add_library(aes_cluster::aes_cluster ALIAS aes_cluster_library)
set_target_properties(aes_cluster_library PROPERTIES
  OUTPUT_NAME aes_cluster EXPORT_NAME aes_cluster VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(aes_cluster_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(aes_cluster_library PRIVATE aes_cluster_c_calls)
aes_cluster_exports(aes_cluster_library exports.map)
