aes_cluster_part(cli
  SOURCES arguments.cpp bench_commands.cpp command_line.cpp commands.cpp config.cpp info.cpp job_options.cpp
          option_table.cpp process.cpp
          command_table.cpp help.cpp yaml_map.cpp
  PUBLIC aes_cluster::run
  PRIVATE aes_cluster::bench aes_cluster::engine aes_cluster::cuda aes_cluster::timing
          CLI11::CLI11 nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)

add_executable(aes_cluster main.cpp)
target_link_libraries(aes_cluster PRIVATE aes_cluster::cli)
