if(NOT TARGET transcript)
  add_subdirectory(../cli/harness harness)
endif()

# It includes the header beside it, which is that of version 0.1.0.
add_executable(old_caller frozen/old_caller.c)
target_compile_options(old_caller PRIVATE -std=c99 -Wall -Wextra -Wpedantic)
target_link_libraries(old_caller PRIVATE aes_cluster::aes_cluster)

add_executable(api_tests
  buffers.cpp checked_engine_test.cpp examples_test.cpp files_test.cpp guards_test.cpp install_test.cpp
  library_test.cpp old_caller_test.cpp provider_test.cpp)
target_compile_definitions(api_tests PRIVATE
  BUILD_PATH="${PROJECT_BINARY_DIR}" CMAKE_PATH="${CMAKE_COMMAND}" CMAKE_GENERATOR="${CMAKE_GENERATOR}"
  LIBRARY_FOLDER="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_link_libraries(api_tests PRIVATE transcript aes_cluster::aes_cluster aes_cluster::api OpenSSL::Crypto)
aes_cluster_precompile(api_tests gtest/gtest.h)
add_dependencies(api_tests aes_cluster aes_cluster_provider man_page old_caller)

if(AES_CLUSTER_HAS_CUDA)
  target_compile_definitions(api_tests PRIVATE TESTS_HAVE_CUDA)
  target_link_libraries(api_tests PRIVATE CUDA::cudart_static)

  add_executable(api_rates rates.cpp)
  target_compile_definitions(api_rates PRIVATE LIBRARY_FOLDER="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
  target_compile_options(api_rates PRIVATE -O0)
  target_link_libraries(api_rates PRIVATE aes_cluster::aes_cluster aes_cluster::api CUDA::cudart_static OpenSSL::Crypto)
  add_dependencies(api_rates aes_cluster_provider)
endif()

gtest_discover_tests(api_tests TEST_FILTER "Gpu*" NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS gpu)
gtest_discover_tests(api_tests TEST_FILTER "-Gpu*" NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS api)
