#include "job/inputs/file_input.hpp"

#include <fmt/core.h>

#include "engine/cpu_engine.hpp"

namespace aes_cluster {

FileInput::Snapshot FileInput::examine() const {
  const File file = File::open(spec_.path, O_RDONLY);
  const FileStatus status = file.status();
  if (!S_ISREG(status.st_mode)) {
    throw Error(ErrorKind::usage, spec_.path.native(),
                S_ISDIR(status.st_mode) ? "is a directory" : "not a regular file", "name a file");
  }
  check_ends_at(file, size_of(status));
  return {FileIdentity::of(file), status, size_of(status), has_writer(file)};
}

void FileInput::open(ProtectedPaths& paths) {
  if (operation_ != Operation::encrypt) check_encrypted_input_exists(spec_.path);
  seen_ = examine();
  wait_until_changes_show(seen_.status.st_mtim, seen_.status.st_ctim);
  paths.add(spec_.path, role_);
}

WorkList FileInput::list(const JobKey& key, Console& console) {
  const std::string start = first_bytes(File::open(first_file(), O_RDONLY), cobblestone_header_bytes);
  WorkList work = list_single_message(spec_.path, direction_of(operation_), *key.format, start);
  if (operation_ == Operation::encrypt) warn_if_encrypted_already(work.name, start, *key.format, console);

  SingleMessage& message = *work.single;
  message.stamp = seen_.identity.stamp;
  message.metadata = {.mode = extended_attributes_of(first_file(), seen_.status.st_mode & 0777).safe_mode,
                      .modified = seen_.status.st_mtim,
                      .group = seen_.status.st_gid};
  work.items[0].doubtful = seen_.has_writer;
  if (spec_.range) message.plan.window = *spec_.range;
  measure(work, console);
  if (is_ecb(message.plan.cipher.mode) && decrypts(message.plan.cipher.mode)) read_padding(message.plan);
  check_range(message.plan);
  return work;
}

void FileInput::measure(WorkList& work, Console& /*console*/) {
  set_input_size(work.single->plan, seen_.size, work.name);
}

void FileInput::read_padding(Plan& plan) const {
  const Range place = last_block_of(plan, spec_.path.native());
  std::vector<std::uint8_t> block(place.size());
  open_store(posix_maker())->read(place.begin, block);
  run_on_cpu({.cipher = plan.cipher, .input_bytes = block.size()}, block, block);
  set_padding(plan, block, spec_.path.native());
}

void FileInput::check_range(const Plan& plan) const {
  const std::uint64_t available = plan.available();
  if (plan.truncated() && plan.window.end > available && (!tolerates_damage() || spec_.range))
    throw truncation_error(spec_.path.native(), plan);
  if (!spec_.range || spec_.range->end <= available) return;
  throw Error(ErrorKind::usage, spec_.path.native(),
              fmt::format("--range ends at byte {}, past the end of the plaintext at {}", spec_.range->end,
                          available),
              "shorten the range; if the file should be longer, verify it");
}

bool FileInput::join(const std::string& description) {
  seen_ = examine();
  return seen_.identity.matches(description);
}

std::unique_ptr<ItemReader> FileInput::read(const WorkList& /*work*/, std::uint64_t /*index*/,
                                            const StoreMaker& maker) {
  return std::make_unique<StoreReader>(open_store(maker), unbounded, [this] { return check_unchanged(); });
}

std::unique_ptr<Store> FileInput::open_store(const StoreMaker& maker) const {
  File file = File::open(spec_.path, O_RDONLY);
  if (stamp_of(file.status()) != seen_.identity.stamp) throw changed_error(file.name());
  return maker(std::move(file));
}

bool FileInput::check_unchanged() const {
  if (!status_of(spec_.path)) throw changed_error(spec_.path.native());
  const Snapshot now = examine();
  if (now.identity.stamp != seen_.identity.stamp) throw changed_error(spec_.path.native());
  return seen_.has_writer || now.has_writer;
}

}  // namespace aes_cluster
