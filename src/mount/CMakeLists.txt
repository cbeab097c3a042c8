option(AES_CLUSTER_MOUNT "Build the command mount when the headers of libfuse 3 are found" ON)

aes_cluster_part(mount
  SOURCES channel.cpp command.cpp mount.cpp mount_point.cpp server.cpp
  PUBLIC aes_cluster::envelope)

# Only the headers are needed here. The program loads the library when it mounts.
if(AES_CLUSTER_MOUNT)
  find_path(FUSE3_PARENT_DIR fuse3/fuse_lowlevel.h)
endif()
if(NOT AES_CLUSTER_MOUNT OR NOT FUSE3_PARENT_DIR)
  message(STATUS "Building without libfuse 3: nothing can be mounted")
  target_sources(aes_cluster_mount PRIVATE no_fuse.cpp)
  return()
endif()
target_sources(aes_cluster_mount PRIVATE file_system.cpp fuse_library.cpp open_files.cpp session.cpp)
# Not the folder above, whose other headers would hide those of a conda environment.
target_include_directories(aes_cluster_mount SYSTEM PRIVATE ${FUSE3_PARENT_DIR}/fuse3)
