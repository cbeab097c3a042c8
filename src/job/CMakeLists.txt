aes_cluster_part(job
  SOURCES checkpoint.cpp checksums.cpp compressed_item.cpp compressed_output.cpp compression_lanes.cpp
          compression_pass.cpp damage.cpp item_files.cpp item_reports.cpp items.cpp job.cpp join.cpp key_service.cpp
          kinds.cpp large_items.cpp late_gpu.cpp leftovers.cpp node_job.cpp other_nodes.cpp pass.cpp prepare.cpp
          protection.cpp read_back.cpp runner.cpp seams.cpp shares.cpp slab_service.cpp small_items.cpp workers.cpp
  PUBLIC aes_cluster::cuda aes_cluster::inputs aes_cluster::mpi aes_cluster::outputs
  PRIVATE aes_cluster::timing)
