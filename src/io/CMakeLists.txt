aes_cluster_part(io
  SOURCES file.cpp time_of_writing.cpp working_place.cpp file_system.cpp file_version.cpp folder.cpp folder_abilities.cpp foreign_files.cpp job_lock.cpp
          mapped_store.cpp mapping.cpp metadata.cpp parts.cpp protected_paths.cpp publish.cpp
          staging.cpp console.cpp direct_store.cpp lending_store.cpp stores.cpp subprocess.cpp
          write_windows.cpp writers.cpp attributes.cpp holes.cpp job_logs.cpp
  PUBLIC aes_cluster::core)
