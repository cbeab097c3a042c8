aes_cluster_part(cli
  SOURCES arguments.cpp bench_commands.cpp command_line.cpp command_table.cpp commands.cpp config.cpp core_use.cpp
          help.cpp info.cpp job_options.cpp json_answer.cpp option_table.cpp passed_descriptors.cpp preview.cpp process.cpp
          summary.cpp yaml_map.cpp
  PUBLIC aes_cluster::job nlohmann_json::nlohmann_json
  PRIVATE aes_cluster::bench aes_cluster::engine aes_cluster::cuda aes_cluster::timing
          CLI11::CLI11 yaml-cpp::yaml-cpp)

add_executable(aes_cluster main.cpp)
target_link_libraries(aes_cluster PRIVATE aes_cluster::cli)
