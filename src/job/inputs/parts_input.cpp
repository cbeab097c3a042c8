#include <fmt/core.h>

#include "core/openssl.hpp"
#include "job/inputs/file_input.hpp"
#include "job/inputs/parts_folder.hpp"
#include "mpi/serialize.hpp"

namespace aes_cluster {
namespace {

constexpr const char* restore_it = "restore it; decrypt --salvage recovers the other parts";

// A folder of parts, read as the one file that they join to. What a part lacks reads as zeros.
class PartsInput final : public FileInput {
 public:
  using FileInput::FileInput;

  void open(ProtectedPaths& paths) override {
    FileInput::open(paths);
    for (const auto& [index, status] : list_parts(spec_.path))
      paths.add(spec_.path / part_name(index), "a part of the input");
  }

  [[nodiscard]] std::string describe() const override {
    return serialize(FileInput::describe(), ends_, has_gaps_);
  }

  bool join(const std::string& description) override {
    std::string identity;
    deserialize(description, identity, ends_, has_gaps_);
    return FileInput::join(identity);
  }

  [[nodiscard]] std::unique_ptr<Store> open_store(const StoreMaker& maker) const override {
    return make_parts_store(spec_.path, spec_.path, ends_, {.gaps_are_zeros = has_gaps_}, maker);
  }

 private:
  [[nodiscard]] Snapshot examine() const override {
    const File folder = File::open(spec_.path, O_RDONLY);
    const auto parts = list_parts(spec_.path);
    Sha256 stamps;
    for (const auto& [index, status] : parts) stamps.add(bytes_of(stamp_of(status) + "\n"));
    return {{stamps.finish(), FileIdentity::of(folder).place}, parts.at(0)};
  }

  [[nodiscard]] Path first_file() const override { return spec_.path / part_name(0); }
  void measure(WorkList& work, Console& console) override {
    Plan& plan = work.single->plan;
    PartSizes sizes;
    for (const auto& [index, status] : list_parts(spec_.path)) sizes[index] = size_of(status);
    const bool has_chunks = has_tags(plan.cipher.mode);
    ends_ = has_chunks ? locate_parts(sizes, chunk_trial(spec_.path, plan.cipher)) : joined_parts(sizes);
    set_input_size(plan, ends_.back(), work.name);

    for (auto stray = sizes.lower_bound(ends_.size()); stray != sizes.end(); ++stray) {
      const Error error(ErrorKind::unlisted, (spec_.path / part_name(stray->first)).native(),
                        "lies after the last part", "move it out of the folder");
      verifying() ? work.failures.push_back(error) : console.warn(fmt::format("warning: {}", error.what()));
    }
    const Range needed = plan.fragment(plan.units()).input;
    for (std::uint64_t index = 0; index < ends_.size(); ++index) {
      const bool present = sizes.contains(index);
      const std::uint64_t size = present ? sizes[index] : 0;
      if (present && size == part_size(ends_, index)) continue;
      has_gaps_ = true;
      const Range gap{std::min(part_start(ends_, index) + size, ends_[index]), ends_[index]};
      if (spec_.range && has_chunks && overlap(gap, needed).empty()) continue;
      const std::string name = spec_.path / part_name(index);
      const Error error = !present ? Error(ErrorKind::missing, name, "this part is missing", restore_it)
                                   : Error(ErrorKind::damaged, name,
                                           fmt::format("this part has {} bytes, and should have {}", size,
                                                       part_size(ends_, index)),
                                           restore_it);
      if (!tolerates_damage() || !has_chunks) throw Error(error);
      // A gap shows as damaged chunks, but extra bytes would not, and they spoil the parts for cat.
      if (gap.empty() && !spec_.salvage) work.failures.push_back(error);
      console.warn(fmt::format("warning: {}", error.what()));
    }
  }

  PartEnds ends_;
  bool has_gaps_ = false;
};

}  // namespace

std::unique_ptr<FileInput> make_parts_input(const JobSpec& spec) {
  return std::make_unique<PartsInput>(spec.input, spec.operation, "the input");
}

}  // namespace aes_cluster
