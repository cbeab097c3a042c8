aes_cluster_part(core
  SOURCES error.cpp hints.cpp host.cpp host_buffer.cpp last_act.cpp openssl.cpp parallel.cpp range.cpp
          shared_library.cpp stop.cpp text.cpp trace.cpp units.cpp
  PUBLIC ${AES_CLUSTER_FMT} Threads::Threads
  PRIVATE OpenSSL::Crypto ${CMAKE_DL_LIBS})
target_compile_definitions(aes_cluster_core PUBLIC AES_CLUSTER_VERSION="${PROJECT_VERSION}")
