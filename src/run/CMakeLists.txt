aes_cluster_part(run
  SOURCES console.cpp crew.cpp file_job.cpp file_setup.cpp input.cpp job.cpp keys.cpp manifest_file.cpp output.cpp
          preview.cpp report.cpp resume.cpp seams.cpp sinks.cpp sources.cpp transport.cpp
          tree/assemble.cpp tree/large_files.cpp tree/ledger.cpp tree/progress.cpp tree/selection.cpp
          tree/small_files.cpp tree/survey_encrypted.cpp tree/survey_plain.cpp tree/tree_files.cpp
          tree/tree_job.cpp tree/tree_setup.cpp
  PUBLIC aes_cluster::cuda aes_cluster::format aes_cluster::io aes_cluster::mpi
  PRIVATE aes_cluster::engine aes_cluster::cuda aes_cluster::timing nlohmann_json::nlohmann_json)
