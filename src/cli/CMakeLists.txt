aes_cluster_part(cli
  SOURCES arguments.cpp bench_commands.cpp command_line.cpp command_table.cpp commands.cpp config.cpp core_use.cpp
          help.cpp info.cpp inspect.cpp job_log.cpp job_options.cpp json_answer.cpp key_options.cpp launcher_leaks.cpp
          list.cpp mount_command.cpp node_report.cpp option_table.cpp passed_descriptors.cpp per_node.cpp preview.cpp
          process.cpp provenance.cpp rank_figures.cpp summary.cpp yaml_map.cpp
  PUBLIC aes_cluster::job nlohmann_json::nlohmann_json
  PRIVATE aes_cluster::bench aes_cluster::engine aes_cluster::cuda aes_cluster::mount aes_cluster::timing
          CLI11::CLI11 yaml-cpp::yaml-cpp)

add_executable(aes_cluster main.cpp)
target_link_libraries(aes_cluster PRIVATE aes_cluster::cli)
# Otherwise CMake pads the search path for libraries with an empty entry, which means the current folder. The
# program would load any library that lies among the user's data, and every rank would ask the file server.
set_target_properties(aes_cluster PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
# CMake leaves folders of the source and build trees out of that path, but a trial's own MPI lies there.
foreach(library IN LISTS MPI_CXX_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  cmake_path(IS_PREFIX CMAKE_SOURCE_DIR "${folder}" NORMALIZE in_source)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${folder}" NORMALIZE in_build)
  if(in_source OR in_build)
    set_property(TARGET aes_cluster APPEND PROPERTY INSTALL_RPATH "${folder}")
  endif()
endforeach()
