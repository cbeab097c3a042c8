add_executable(bench_tests bench_test.cpp fake_gpu.cpp report_test.cpp timing_log_test.cpp)
target_link_libraries(bench_tests PRIVATE
  aes_cluster::bench aes_cluster::engine aes_cluster_hdf5 nlohmann_json::nlohmann_json GTest::gtest_main)
target_compile_options(bench_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
gtest_discover_tests(bench_tests DISCOVERY_MODE PRE_TEST)

add_test(NAME benchmark_script
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/benchmark_test.sh ${PROJECT_SOURCE_DIR}/scripts/benchmark
          ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/aes_cluster)
add_test(NAME benchmark_archives_script
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/benchmark_archives_test.sh ${PROJECT_SOURCE_DIR}/scripts/benchmark-archives
          ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/aes_cluster)
add_test(NAME benchmark_mount_script
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/benchmark_mount_test.sh ${PROJECT_SOURCE_DIR}/scripts/benchmark-mount
          ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/aes_cluster)
set_tests_properties(benchmark_mount_script PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME benchmark_compression_script
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/benchmark_compression_test.sh ${PROJECT_SOURCE_DIR}/scripts/benchmark
          ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/aes_cluster)
