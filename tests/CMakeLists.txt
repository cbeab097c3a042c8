find_package(GTest REQUIRED)
include(GoogleTest)

set(AES_CLUSTER_TEST_SUITES "unit;cuda;designs;bench;cli;api;cluster;model;compression" CACHE STRING "The folders of tests to build")

foreach(suite IN LISTS AES_CLUSTER_TEST_SUITES)
  add_subdirectory(${suite})
endforeach()
