aes_cluster_part(mpi
  SOURCES communicator.cpp communicator_messages.cpp launch.cpp link_cipher.cpp mpi_store.cpp rank_monitor.cpp
          scatter.cpp start_up.cpp team.cpp transport.cpp watchdog.cpp
  PUBLIC aes_cluster::io aes_cluster::pipeline
  PRIVATE MPI::MPI_CXX)
