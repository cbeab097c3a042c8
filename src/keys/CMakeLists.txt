aes_cluster_part(keys
  SOURCES age.cpp derive.cpp envelope_text.cpp hpke.cpp key_file.cpp key_source.cpp recipients.cpp
  PUBLIC aes_cluster::io
  PRIVATE OpenSSL::Crypto)
