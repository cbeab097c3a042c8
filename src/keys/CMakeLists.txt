aes_cluster_part(keys
  SOURCES derive.cpp key_file.cpp
  PUBLIC aes_cluster::io
  PRIVATE OpenSSL::Crypto)
