#include <fmt/core.h>

#include "archive/trust.hpp"
#include "inputs/input.hpp"

namespace aes_cluster {
namespace {

// Encrypted data that is to be decrypted, verified or rekeyed.
class ArchiveInput final : public Input {
 public:
  ArchiveInput(Shape shape, const InputRequest& request)
      : shape_(shape),
        spec_(request.spec),
        rekeys_(request.operation == Operation::rekey),
        reading_{.salvages = spec_.salvage,
                 .verifies = request.operation == Operation::verify,
                 .range = spec_.range,
                 .expands = !rekeys_} {}

  void open(ProtectedPaths& paths) override {
    const Location data = identify(spec_.path);
    data.check_exists();
    paths.add(data.path, "the input");
    if (const Path envelope = data.envelope(); name_exists(envelope))
      paths.add(envelope, "the input's envelope");
    if (!data.is_parts()) return;
    for (const auto& [part, status] : list_parts(data.path))
      paths.add(data.path / part_name(part), "a part of the input");
  }

  FirstHeader first_header() override { return identify(spec_.path).first_header(reading_.salvages); }

  WorkList list(const JobKey& key, Console& console) override {
    WorkList work(open_archive().list(key, console));
    if (!reading_.verifies) limit_rights(work, console);
    select_entries(work, spec_.files_from, spec_.exclusions, spec_.against);
    if (spec_.exclusions.given()) leave_out_excluded(work, console);
    give_data_to_hard_links(work, reading_.verifies);  // an original is compared under every name
    for (const Fault& fault : archive_->check(work, work.wanted(), key, console))
      fault.lost_entry ? work.fail(*fault.lost_entry, fault.error) : work.failures.push_back(fault.error);
    return work;
  }

  [[nodiscard]] std::string describe() const override { return archive_->describe(); }
  bool join(const std::string& description) override { return open_archive().join(description); }

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override {
    return archive_->read(work, index, maker);
  }
  [[nodiscard]] const Archive* archive() const override { return archive_.get(); }

  [[nodiscard]] Path stored_in(const WorkList& work, std::uint64_t index) const override {
    return shape_ == Shape::encrypted_tree ? work.name_of(index) : work.name;
  }

 private:
  // The patterns may come from the configuration of a nightly job, and be younger than the stored entries.
  void leave_out_excluded(WorkList& work, Console& console) const {
    const auto is_excluded = [&](const Entry& entry) { return work.selection.excludes(entry.path); };
    const std::uint64_t count =
        rekeys_ ? drop_excluded_entries(work)
                : narrow<std::uint64_t>(std::ranges::count_if(work.manifest.entries, is_excluded));
    if (count == 0) return;
    const std::string entries = fmt::format("{} excluded {}", count, count == 1 ? "entry" : "entries");
    console.warn(
        rekeys_ ? fmt::format("warning: {}: the new tree will lack {} that this one has", work.name, entries)
                : fmt::format("warning: {}: it holds {}, which this job does not {}", work.name, entries,
                              reading_.verifies ? "verify" : "restore"));
  }

  Archive& open_archive() {
    archive_ = aes_cluster::open_archive(identify(spec_.path), shape_, reading_);
    return *archive_;
  }

  Shape shape_;
  const InputSpec& spec_;
  bool rekeys_;
  Reading reading_;
  std::unique_ptr<Archive> archive_;
};

}  // namespace

std::unique_ptr<Input> make_archive_input(Shape shape, const InputRequest& request) {
  return std::make_unique<ArchiveInput>(shape, request);
}

}  // namespace aes_cluster
