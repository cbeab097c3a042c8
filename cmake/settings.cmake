option(AES_CLUSTER_CUDA "Build the GPU engine when a CUDA compiler is found" ON)
option(AES_CLUSTER_PROGRAM "Build the program, which needs MPI and HDF5, and not only the library" ON)
option(AES_CLUSTER_PYTHON "Build the Python package, which needs nanobind" OFF)
option(AES_CLUSTER_TESTS "Build the tests" ON)
option(AES_CLUSTER_EXAMPLES "Build the examples, which need CUDA" ON)
option(AES_CLUSTER_WERROR "Treat warnings as errors" OFF)
set(AES_CLUSTER_SANITIZE "" CACHE STRING "Sanitizers for host code, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# An installed file finds its libraries where the build found them, in a module or a conda environment.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${AES_CLUSTER_WERROR})

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion>")
# Every shared library that is linked but unused adds to the start-up of a small job.
add_link_options(LINKER:--as-needed)
if(AES_CLUSTER_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${AES_CLUSTER_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=${AES_CLUSTER_SANITIZE})
endif()

# Parsing the standard library takes much of each file's time. Other headers may follow the target's name.
function(aes_cluster_precompile target)
  set(headers algorithm chrono condition_variable filesystem functional map mutex optional set span sstream string
    thread unordered_map vector ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# One static library for each folder of src, known to the others as aes_cluster::NAME.
function(aes_cluster_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(aes_cluster_${name} STATIC ${part_SOURCES})
  add_library(aes_cluster::${name} ALIAS aes_cluster_${name})
  target_include_directories(aes_cluster_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(aes_cluster_${name} PUBLIC ${part_PUBLIC} PRIVATE ${part_PRIVATE})
  list(LENGTH part_SOURCES count)
  if(count GREATER 5)
    aes_cluster_precompile(aes_cluster_${name} fmt/core.h)
  endif()
endfunction()

# A shared object that exports only what `map` names, so that its CUDA runtime cannot meet the caller's. It stays
# loaded, because that runtime and OpenSSL hold pointers into it until the process ends.
function(aes_cluster_exports target map)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map} LINKER:-z,nodelete LINKER:--gc-sections)
  set_property(TARGET ${target} PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map})
endfunction()
