#include "core/host_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace aes_cluster {

std::size_t page_bytes() { return narrow<std::size_t>(getpagesize()); }

HostBuffer HostBuffer::pageable(std::size_t size) {
  const std::size_t alignment = size >= huge_page_bytes ? huge_page_bytes : page_bytes();
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max<std::size_t>(size, 1)) != 0) throw std::bad_alloc();
  // Advice only: a kernel without huge pages refuses it, and the memory serves as well.
  if (size >= huge_page_bytes) static_cast<void>(madvise(memory, size, MADV_HUGEPAGE));
  return {{static_cast<std::uint8_t*>(memory), size}, [](std::uint8_t* data) { std::free(data); }};
}

}  // namespace aes_cluster
