aes_cluster_part(keys
  SOURCES derive.cpp key_file.cpp key_source.cpp
  PUBLIC aes_cluster::io
  PRIVATE OpenSSL::Crypto)
