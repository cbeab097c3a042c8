aes_cluster_part(io
  SOURCES attributes.cpp console.cpp direct_store.cpp file.cpp file_system.cpp file_version.cpp folder.cpp
          folder_abilities.cpp foreign_files.cpp holes.cpp job_lock.cpp job_logs.cpp lending_store.cpp
          mapped_store.cpp mapping.cpp metadata.cpp parts.cpp protected_paths.cpp publish.cpp staging.cpp
          stores.cpp subprocess.cpp time_of_writing.cpp working_place.cpp write_windows.cpp writers.cpp
  PUBLIC aes_cluster::core)
