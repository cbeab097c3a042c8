find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(aes_cluster_native NB_SUPPRESS_WARNINGS archives.cpp checkpoints.cpp library_calls.cpp native.cpp)
set_target_properties(nanobind-static PROPERTIES COMPILE_WARNING_AS_ERROR OFF)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(aes_cluster_native PRIVATE aes_cluster_c_calls)
target_compile_definitions(aes_cluster_native PRIVATE HAS_CUDA=$<BOOL:${AES_CLUSTER_HAS_CUDA}>)
aes_cluster_exports(aes_cluster_native exports.map)

set(package ${CMAKE_CURRENT_BINARY_DIR}/aes_cluster)
set_target_properties(aes_cluster_native PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  # A wheel must not look for libraries in the folders of the machine that built it.
  set_target_properties(aes_cluster_native PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF)
  install(TARGETS aes_cluster_native LIBRARY DESTINATION aes_cluster)
  return()
endif()

# With these links, PYTHONPATH=BUILD/python has the whole package.
file(MAKE_DIRECTORY ${package})
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/aes_cluster CONFIGURE_DEPENDS aes_cluster/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/aes_cluster/${module} ${package}/${module} SYMBOLIC)
endforeach()
# fsspec finds its file systems through what pip would have installed from pyproject.toml.
set(record ${CMAKE_CURRENT_BINARY_DIR}/aes_cluster.dist-info)
file(WRITE ${record}/METADATA "Metadata-Version: 2.1\nName: aes-cluster\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${record}/entry_points.txt "[fsspec.specs]\naescluster = aes_cluster.fsspec:ArchiveFileSystem\n")
