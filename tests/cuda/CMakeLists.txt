add_library(kernel_cases OBJECT conformance.cpp samples.cpp)
target_link_libraries(kernel_cases PUBLIC aes_cluster::engine aes_cluster::kernel_math GTest::gtest_main)

add_executable(kernel_host_tests host_kernels_test.cpp)
target_link_libraries(kernel_host_tests PRIVATE kernel_cases)
gtest_discover_tests(kernel_host_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

if(AES_CLUSTER_HAS_CUDA)
  target_sources(kernel_host_tests PRIVATE kernel_choice_test.cpp nvtx_test.cpp)
  target_link_libraries(kernel_host_tests PRIVATE aes_cluster::cuda CUDA::cudart_static)

  add_executable(gpu_tests gpu_engine_test.cpp gpu_kernels_test.cpp)
  target_link_libraries(gpu_tests PRIVATE kernel_cases aes_cluster::cuda CUDA::cudart_static)
  if(AES_CLUSTER_HAS_NVCOMP)
    target_sources(gpu_tests PRIVATE gpu_compression_test.cpp)
    target_include_directories(gpu_tests SYSTEM PRIVATE ${NVCOMP_INCLUDE_DIR})
  endif()
  gtest_discover_tests(gpu_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES LABELS gpu)

  add_executable(gpu_fault_tests gpu_faults_test.cpp samples.cpp)
  target_link_libraries(gpu_fault_tests PRIVATE
    aes_cluster::cli aes_cluster::kernel_math CUDA::cudart_static GTest::gtest_main)
  target_link_options(gpu_fault_tests PRIVATE LINKER:--wrap=cudaLaunchKernel)
  gtest_discover_tests(gpu_fault_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS gpu)
endif()
