add_library(aes_cluster_provider MODULE ctr_stream.cpp provider.cpp settings.cpp)
set_target_properties(aes_cluster_provider PROPERTIES
  PREFIX "" OUTPUT_NAME aes_cluster LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ossl-modules)
target_link_libraries(aes_cluster_provider PRIVATE aes_cluster::api OpenSSL::Crypto)
aes_cluster_exports(aes_cluster_provider exports.map)
