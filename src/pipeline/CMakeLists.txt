aes_cluster_part(pipeline
  SOURCES pipeline.cpp schedule.cpp supervisor.cpp tuning.cpp
  PUBLIC aes_cluster::engine)
