function(design_test_program name source)
  add_executable(${name} ${source})
  # The inputs are small, so optimising would cost more time than it saves.
  target_compile_options(${name} PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_link_libraries(${name} PRIVATE aes_cluster::engine aes_cluster::design_math GTest::gtest_main)
endfunction()

design_test_program(design_host_tests host_test.cpp)
gtest_discover_tests(design_host_tests DISCOVERY_MODE PRE_TEST)

if(AES_CLUSTER_HAS_CUDA)
  design_test_program(design_gpu_tests gpu_test.cpp)
  target_link_libraries(design_gpu_tests PRIVATE aes_cluster::bench aes_cluster::cuda CUDA::cudart_static)
  gtest_discover_tests(design_gpu_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS gpu)
endif()
