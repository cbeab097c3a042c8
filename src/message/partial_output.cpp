#include "message/partial_output.hpp"

#include <fmt/core.h>

#include "io/file_system.hpp"

namespace aes_cluster {

namespace {

// Only a file that has its size can be mapped. In memory, a size costs nothing until the bytes are written,
// so one that grows is given the most that it may need. On a disk that would take the space.
StoreMaker with_room_for(std::uint64_t size, StoreMaker maker, bool durable) {
  return [size, durable, sized = std::move(maker)](File file) {
    try {
      if (size_of(file.status()) < size) file.resize(size);
    } catch (const Error& error) {
      if (error.system_cause() != EFBIG) throw;
      return posix_maker(durable)(std::move(file));
    }
    return sized(std::move(file));
  };
}

}  // namespace

std::unique_ptr<Writer> PartialOutput::open(const WriteRequest& request, WrittenFile written,
                                            const StoreOpener& open_store) const {
  if (request.only_reads()) {
    const StoreMaker maker = [uncached = request.access == Access::read_back,
                              reader = request.stores.for_reading()](File file) {
      if (uncached && !is_on_local_disk(file)) file.drop_cache();
      return reader(std::move(file));
    };
    return make_comparing_writer(open_store(O_RDONLY, maker), unbounded, request.mismatch);
  }
  const bool guarded = request.access == Access::rewrite;
  written.in_order = in_order;
  written.reads_too = guarded;
  const File folder = File::open(folder_of(path), O_PATH);
  const bool grows = request.most_bytes != 0 && written.has_size;
  if (grows) written = {request.most_bytes, is_in_memory(folder) && !in_order, in_order};
  Stores::ForWriting way = request.stores.for_writing(folder, written);
  if (grows && written.has_size)
    way.maker = with_room_for(request.most_bytes, way.maker, request.stores.durable);
  return make_store_writer(open_store(way.flags, way.maker), lock, guarded ? request.mismatch : nullptr);
}

void PartialOutput::finish_file(File file, std::uint64_t written, Metadata metadata, bool sync) const {
  if (const std::uint64_t found = size_of(file.status()); found != written) {
    throw Error(ErrorKind::failure, file.name(),
                fmt::format("has {} bytes, though {} were written", found, written),
                "something else changed it, or the file system lost a write; run the job again");
  }
  metadata.drops_inherited_acl = holds_plaintext;
  set_metadata(file, metadata);
  if (sync) file.sync();
  file.close();
}

}  // namespace aes_cluster
