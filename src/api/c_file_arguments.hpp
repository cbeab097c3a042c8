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
Path full_path(const Path& path);

FileSettings settings_from(const char* path, const aes_cluster_file_options* given_options, bool writes);

// The buffers, end to end.
std::vector<Piece<ConstBytes>> pieces_from(const aes_cluster_buffer* buffers, std::size_t count);

// Tells where each of a call's buffers is.
class Locator {
 public:
  template <class Span>
  Located<Span> operator()(Span bytes) const {
    return has_driver_ ? located(bytes) : Located<Span>{bytes};
  }

 private:
  bool has_driver_ = driver_is_loaded();
};

template <class Byte, class Pointer>
std::span<Byte> span_from(Pointer* data, std::size_t size) {
  if (size != 0) given(static_cast<Byte*>(data), "a buffer");
  return {static_cast<Byte*>(data), size};
}

}  // namespace aes_cluster
