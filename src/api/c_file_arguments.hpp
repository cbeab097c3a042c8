#pragma once

// The arguments of the exported functions for files and archives, as objects.

#include "api/c_calls.hpp"
#include "api/file_reader.hpp"

struct aes_cluster_reader {
  aes_cluster::FileReader file;
};

struct aes_cluster_archive {
  std::shared_ptr<const aes_cluster::ArchiveView> view;
  aes_cluster::ShouldStop should_stop;
};

namespace aes_cluster {

// The caller may change its working folder while the file is open. A dash also becomes a name like any other.
Path path_from(const char* path);

FileSettings settings_from(const char* path, const aes_cluster_file_options* given_options, bool writes);

// The buffers, end to end.
std::vector<Piece<ConstBytes>> pieces_from(const aes_cluster_buffer* buffers, std::size_t count);
std::vector<Piece<Bytes>> pieces_from(const aes_cluster_range* ranges, std::size_t count);

// As `create`, for a reader, whose size it gives too.
template <class Open>
aes_cluster_status create_reader(std::uint64_t* size, aes_cluster_reader** reader, const Open& open) {
  const aes_cluster_status status = create(reader, [&] {
    given(size, "size");
    return open();
  });
  if (status == AES_CLUSTER_OK) *size = (*reader)->file.size();
  return status;
}

template <class Byte, class Pointer>
std::span<Byte> span_from(Pointer* data, std::size_t size) {
  if (size != 0) given(static_cast<Byte*>(data), "a buffer");
  return {static_cast<Byte*>(data), size};
}

}  // namespace aes_cluster
