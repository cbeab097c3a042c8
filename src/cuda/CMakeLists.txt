# The host's part of the kernels is plain C++, so that every build can test their arithmetic.
aes_cluster_part(kernel_math
  SOURCES kernels/key_material.cpp kernels/runs.cpp
  PUBLIC aes_cluster::engine)

aes_cluster_part(design_math
  SOURCES designs/expanded_key.cpp designs/serial.cpp
  PUBLIC aes_cluster::kernel_math)

if(NOT AES_CLUSTER_HAS_CUDA)
  aes_cluster_part(cuda SOURCES no_cuda.cpp no_nvcomp.cpp PUBLIC aes_cluster::compression)
  return()
endif()

# The static runtime loads the driver at its first call, so the program starts where there is none.
aes_cluster_part(cuda
  SOURCES caller.cpp device_keys.cpp driver.cpp gpu_engine.cpp kernel.cpp kernel_table.cpp measure.cpp nvtx.cpp
          runtime.cpp slot.cpp kernels/check.cu kernels/ctr.cu kernels/gcm.cu
          designs/cycles.cpp designs/design_keys.cpp designs/partition.cpp
          designs/kernels.cu designs/production_probes.cu
  PUBLIC aes_cluster::compression
  PRIVATE aes_cluster::design_math aes_cluster::kernel_math CUDA::cudart_static)
target_compile_options(aes_cluster_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13.3)
  target_compile_definitions(aes_cluster_cuda PRIVATE AES_CLUSTER_HAS_CLMAD)
endif()

if(NOT AES_CLUSTER_HAS_NVCOMP)
  target_sources(aes_cluster_cuda PRIVATE no_nvcomp.cpp)
  return()
endif()
target_sources(aes_cluster_cuda PRIVATE gpu_compressor.cpp nvcomp.cpp kernels/frames.cu)
target_include_directories(aes_cluster_cuda SYSTEM PRIVATE ${NVCOMP_INCLUDE_DIR})
set_source_files_properties(nvcomp.cpp PROPERTIES
  COMPILE_DEFINITIONS AES_CLUSTER_NVCOMP_FOLDER="${NVCOMP_LIBRARY_DIR}" SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(aes_cluster_cuda PRIVATE ${CMAKE_DL_LIBS})
