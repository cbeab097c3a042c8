option(AES_CLUSTER_PACKS "Build --pack when libarchive is found" ON)
# The shared libarchive brings XML, Unicode and compression libraries, and loading them slows every small job. The
# code for tar needs none of them, so the static library is used where it is found and links on its own.
option(AES_CLUSTER_STATIC_LIBARCHIVE "Link libarchive statically where possible, for a faster start" ON)

aes_cluster_part(pack
  SOURCES examine.cpp header_walk.cpp pack_index.cpp pax_records.cpp tar_store.cpp
  PUBLIC aes_cluster::message)

# Only the program makes packs, or walks their headers.
if(AES_CLUSTER_PACKS AND AES_CLUSTER_PROGRAM)
  find_package(LibArchive 3.4.1) # the first with the option xattrheader
endif()
if(NOT LibArchive_FOUND)
  message(STATUS "Building without libarchive: packs can be opened, but not made")
  target_sources(aes_cluster_pack PRIVATE no_libarchive.cpp)
  return()
endif()

string(REGEX REPLACE "\\.so$" ".a" static_libarchive "${LibArchive_LIBRARIES}")
if(AES_CLUSTER_STATIC_LIBARCHIVE AND EXISTS "${static_libarchive}")
  include(CheckSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${LibArchive_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES ${static_libarchive})
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--gc-sections) # which drops the other formats
  check_source_compiles(C [[
    #include <archive.h>
    int main(void) {
      return archive_write_set_format_pax(archive_write_new()) + archive_read_support_format_tar(archive_read_new());
    }]] AES_CLUSTER_STATIC_LIBARCHIVE_LINKS)
endif()
target_sources(aes_cluster_pack PRIVATE tar_header.cpp)
target_include_directories(aes_cluster_pack SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})
if(AES_CLUSTER_STATIC_LIBARCHIVE AND AES_CLUSTER_STATIC_LIBARCHIVE_LINKS)
  target_link_libraries(aes_cluster_pack PRIVATE ${static_libarchive})
  target_link_options(aes_cluster_pack INTERFACE LINKER:--gc-sections)
else()
  target_link_libraries(aes_cluster_pack PRIVATE ${LibArchive_LIBRARIES})
endif()
