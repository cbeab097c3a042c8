#include "message/partial_output.hpp"

#include <fmt/core.h>

#include "core/serialize.hpp"
#include "io/file_system.hpp"

namespace aes_cluster {

std::string PartialOutput::describe() const {
  return serialize(name, path, lock->output().native(), lock->holder(), in_order, durable, holds_plaintext);
}

PartialOutput PartialOutput::from_description(std::string_view description) {
  PartialOutput partial;
  std::string locked;
  std::string holder;
  deserialize(description, partial.name, partial.path, locked, holder, partial.in_order, partial.durable,
              partial.holds_plaintext);
  partial.lock = std::make_shared<LockWatcher>(locked, holder);
  if (!link_status_of(partial.path)) throw file_error(partial.name, "find its partial output", ENOENT);
  return partial;
}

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
  return make_store_writer(open_store(way.flags, way.maker), *lock, guarded ? request.mismatch : nullptr);
}

void PartialOutput::finish_file(File file, std::uint64_t size, Metadata metadata, bool sync) const {
  if (const std::uint64_t found = size_of(file.status()); found != size) {
    throw Error(ErrorKind::failure, file.name(),
                fmt::format("has {} bytes, though {} were written", found, size),
                "something else changed it, or the file system lost a write; run the job again");
  }
  metadata.drops_inherited_acl = holds_plaintext;
  set_metadata(file, metadata);
  if (sync) file.sync();
  file.close();
}

}  // namespace aes_cluster
