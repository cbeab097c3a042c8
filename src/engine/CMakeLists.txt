aes_cluster_part(engine
  SOURCES checked_engine.cpp cpu_engine.cpp engine.cpp
  PUBLIC aes_cluster::format
  PRIVATE OpenSSL::Crypto)
