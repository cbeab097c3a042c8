#include <fmt/core.h>
#include <unistd.h>

#include <mutex>

#include "job/inputs/input.hpp"
#include "job/inputs/listed_entries.hpp"
#include "job/inputs/stored_pack.hpp"
#include "job/inputs/strangers_tree.hpp"

namespace aes_cluster {
namespace {

// A pack whose tree is to be restored, or compared with its original.
class PackInput final : public Input {
 public:
  PackInput(InputSpec spec, Operation operation)
      : spec_(std::move(spec)), verifying_(operation == Operation::verify), stored_(spec_.path) {}

  void open(ProtectedPaths& paths) override {
    stored_.check_exists();
    paths.add(spec_.path, "the input");
  }
  FirstHeader first_header() override { return FirstHeader::of(spec_.path); }

  WorkList list(const JobKey& key, Console& console) override {
    WorkList work = stored_.list(key, spec_.salvage, verifying_, console);
    const bool trusted = !may_be_a_strangers(spec_.path, key);
    for (const auto& [i, attributes] : work.pack->layout.attributes) {
      // An ACL that is restored widens the mode again.
      if (const auto acl = attributes.find(access_acl_name); acl != attributes.end())
        work.manifest.entries[i].mode = mode_without_acl(acl->second, work.entry(i).mode);
    }
    if (!trusted && !verifying_) disarm(work, console);
    work.pack->gives_owners = trusted && geteuid() == 0;
    select_entries(work, spec_);
    give_data_to_hard_links(work);
    fail_absent_files(work);
    for (const Error& error : stored_.surplus())
      verifying_ ? work.failures.push_back(error) : console.warn(fmt::format("warning: {}", error.what()));
    if (verifying_ && work.selection.everything()) authenticate_the_rest(work);
    return work;
  }

  [[nodiscard]] std::string describe() const override { return stored_.describe(); }
  bool join(const std::string& description) override { return stored_.join(description); }

  // The tags show any change to the bytes that are read.
  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override {
    return std::make_unique<StoreReader>(work.is_small(index) ? shared_store() : stored_.open_store(maker),
                                         stored_.end(), [] { return false; });
  }
  [[nodiscard]] std::string name_of(const WorkList& work, std::uint64_t index) const override {
    return work.encrypted_name(index);
  }
  [[nodiscard]] Path stored_in(const WorkList& /*work*/, std::uint64_t /*index*/) const override {
    return spec_.path;
  }

 private:
  std::shared_ptr<Store> shared_store() {
    const std::lock_guard lock(mutex_);
    if (!shared_store_) shared_store_ = stored_.open_store(posix_maker());
    return shared_store_;
  }

  // Where a file is wanted only under its later names, the first of those gets the data. An original is
  // compared under every name.
  void give_data_to_hard_links(WorkList& work) const {
    std::map<std::uint64_t, std::uint64_t> stand_ins;
    for (const auto& [link, file] : work.pack->first_names) {
      if (work.items[link].skipped() || (!verifying_ && !work.items[file].skipped())) continue;
      const auto [stand_in, is_first] = stand_ins.emplace(file, link);
      if (is_first || verifying_) {
        work.turn_into_file(link);
      } else {
        work.manifest.entries[link].data = work.entry(stand_in->second).path;
      }
    }
  }

  // What is absent is salvaged as zeros, and an index may claim any size. So there is a limit to that.
  void fail_absent_files(WorkList& work) const {
    const std::uint64_t most_zeros = 2 * stored_.present_bytes() + 16 * mib;
    for (std::uint64_t i = 0; i < work.size(); ++i) {
      const Range sealed = work.is_waiting_file(i) ? work.sealed_bytes_of(i) : Range();
      const std::optional<Error> absence = stored_.absence_of(sealed);
      const std::uint64_t absent = stored_.absent_bytes_of(sealed);
      if (!absence || (spec_.salvage && absent < sealed.size() && absent <= most_zeros)) continue;
      work.fail(i, {absence->kind(), work.encrypted_name(i), fmt::format("needs {}", absence->what()),
                    absence->hint()});
    }
  }

  // The chunks that hold only tar headers belong to no file, but tar would need them.
  void authenticate_the_rest(WorkList& work) {
    RangeSet taken;
    for (std::uint64_t i = 0; i < work.size(); ++i) {
      if (work.entry(i).kind == EntryKind::file && work.data_bytes(i) != 0)
        taken.add(work.layout_of(i).units());
    }
    const Plan& plan = work.pack->plan;
    const std::shared_ptr<Store> store = shared_store();
    PlaintextReader tar(*store, plan);
    for (const Range run : taken.missing_from(plan.units()).ranges()) {
      if (const auto absence = stored_.absence_of(plan.fragment(run).input))
        return work.failures.push_back(*absence);
      for (std::uint64_t chunk = run.begin; chunk < run.end; ++chunk) {
        if (tar.opens(chunk)) continue;
        return work.failures.push_back(
            {ErrorKind::damaged, work.name,
             fmt::format("damaged: chunk {}, which holds no file's data, fails authentication", chunk),
             "use another copy; verify without --against lists all the damage"});
      }
    }
  }

  InputSpec spec_;
  bool verifying_;
  StoredPack stored_;
  std::mutex mutex_;
  std::shared_ptr<Store> shared_store_;  // for the small files
};

}  // namespace

std::unique_ptr<Input> make_pack_input(const JobSpec& spec) {
  return std::make_unique<PackInput>(spec.input, spec.operation);
}

}  // namespace aes_cluster
