aes_cluster_part(pipeline
  SOURCES pipeline.cpp schedule.cpp supervisor.cpp
  PUBLIC aes_cluster::engine)
