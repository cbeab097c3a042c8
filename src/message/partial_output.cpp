#include "message/partial_output.hpp"

#include <fmt/core.h>

#include "io/file_system.hpp"

namespace aes_cluster {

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
  const auto way = request.stores.for_writing(File::open(folder_of(path), O_PATH), written);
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
