find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Few distributions ship libzstd's own CMake package.
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
add_library(zstd::zstd UNKNOWN IMPORTED)
set_target_properties(zstd::zstd PROPERTIES
  IMPORTED_LOCATION ${ZSTD_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${ZSTD_INCLUDE_DIR})

if(AES_CLUSTER_PROGRAM)
  find_package(CLI11 REQUIRED)
  find_package(yaml-cpp REQUIRED)
  find_package(HDF5 REQUIRED COMPONENTS C)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  # yaml-cpp's target gained its namespace in 0.8.
  if(NOT TARGET yaml-cpp::yaml-cpp)
    add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
  endif()
endif()

# fmt's library has another name in each release, so a wheel could not count on finding it.
if(SKBUILD)
  set(AES_CLUSTER_FMT fmt::fmt-header-only)
else()
  set(AES_CLUSTER_FMT fmt::fmt)
endif()

# Newer releases of fmt leave fmt::format out of core.h unless asked. In older ones core.h has it, and compiles
# faster than format.h.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  target_compile_definitions(${AES_CLUSTER_FMT} INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()

if(AES_CLUSTER_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(AES_CLUSTER_CUDA AND CMAKE_CUDA_COMPILER)
  include(${CMAKE_CURRENT_LIST_DIR}/gpu_architectures.cmake)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  enable_language(CUDA)
  # Debian 12's CMake is one patch release too old to know this flag.
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  endif()
  # Its search also fails unless this target exists, which CUDA 13 has no library for. Nothing here links it.
  add_library(CUDA::nvToolsExt INTERFACE IMPORTED)
  find_package(CUDAToolkit 12 REQUIRED)
  set(AES_CLUSTER_HAS_CUDA ON)
else()
  message(STATUS "Building without CUDA: the CPU engine only")
  set(AES_CLUSTER_HAS_CUDA OFF)
endif()

# Only the program compresses.
set(AES_CLUSTER_HAS_NVCOMP OFF)
if(AES_CLUSTER_HAS_CUDA AND AES_CLUSTER_PROGRAM)
  include(${CMAKE_CURRENT_LIST_DIR}/nvcomp.cmake)
endif()
