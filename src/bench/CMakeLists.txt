aes_cluster_part(bench
  SOURCES bench.cpp contenders.cpp design_rows.cpp file_rows.cpp gpu_rows.cpp leaks.cpp machine.cpp openssl_rows.cpp
          parallel.cpp payload.cpp records.cpp repeats.cpp scratch_file.cpp shared_copy.cpp storage.cpp table.cpp tuner.cpp
  PUBLIC aes_cluster::cuda aes_cluster::engine aes_cluster::mpi aes_cluster::timing
  PRIVATE aes_cluster::design_math aes_cluster::format aes_cluster::io nlohmann_json::nlohmann_json)
