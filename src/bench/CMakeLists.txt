aes_cluster_part(bench
  SOURCES bench.cpp design_rows.cpp file_rows.cpp gpu_rows.cpp leaks.cpp machine.cpp openssl_rows.cpp parallel.cpp
          records.cpp repeats.cpp scratch_file.cpp sweep.cpp table.cpp tuner.cpp workload.cpp
  PUBLIC aes_cluster::engine aes_cluster::timing
  PRIVATE aes_cluster::engine aes_cluster::cuda aes_cluster::design_math aes_cluster::format aes_cluster::io
          nlohmann_json::nlohmann_json)
