cmake_minimum_required(VERSION 3.25)
project(aes_cluster VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Encrypts large files across the GPUs of a cluster")

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)

foreach(part core io keys format engine pipeline message compression cuda pack archive envelope api)
  add_subdirectory(src/${part})
endforeach()
if(AES_CLUSTER_PYTHON)
  add_subdirectory(python)
endif()
if(NOT AES_CLUSTER_PROGRAM)
  return()
endif()

foreach(part mount tree inputs outputs mpi timing job bench cli provider)
  add_subdirectory(src/${part})
endforeach()
add_subdirectory(packaging)

if(AES_CLUSTER_EXAMPLES AND AES_CLUSTER_HAS_CUDA)
  add_subdirectory(examples)
endif()

if(AES_CLUSTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
