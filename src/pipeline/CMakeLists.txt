aes_cluster_part(pipeline
  SOURCES gpu_role.cpp pipeline.cpp schedule.cpp supervisor.cpp tuning.cpp
  PUBLIC aes_cluster::engine)
