# Looks for nvCOMP: under nvcomp_ROOT, in the system's folders, and where pip puts it for the python3 on the PATH.
# Only its headers are needed here. The program loads the library when it first uses it.
set(AES_CLUSTER_NVCOMP AUTO CACHE STRING "Compress on the GPU with nvCOMP: ON, OFF, or AUTO for where it is found")
if(NOT AES_CLUSTER_NVCOMP)
  return()
endif()

execute_process(
  COMMAND python3 -c "import nvidia.libnvcomp as package; print(*package.__path__, sep=';', end='')"
  OUTPUT_VARIABLE from_pip ERROR_QUIET)
set(places ${nvcomp_ROOT} $ENV{nvcomp_ROOT} ${from_pip})
set(nvcomp_major 6) # the calls differ in each
find_path(NVCOMP_INCLUDE_DIR nvcomp/zstd.h HINTS ${places} PATH_SUFFIXES include nvcomp_${CUDAToolkit_VERSION_MAJOR})
find_library(NVCOMP_LIBRARY libnvcomp.so.${nvcomp_major} HINTS ${places}
  PATH_SUFFIXES lib64 lib nvcomp/${CUDAToolkit_VERSION_MAJOR})

if(NVCOMP_INCLUDE_DIR AND NVCOMP_LIBRARY)
  cmake_path(GET NVCOMP_LIBRARY PARENT_PATH NVCOMP_LIBRARY_DIR)
  set(AES_CLUSTER_HAS_NVCOMP ON)
elseif(AES_CLUSTER_NVCOMP STREQUAL AUTO)
  message(STATUS "Building without nvCOMP: only the cores compress")
else()
  message(FATAL_ERROR "nvCOMP ${nvcomp_major} was not found: docs/install.md says how to add it")
endif()
