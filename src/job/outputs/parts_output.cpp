#include <fmt/core.h>

#include "format/part_layout.hpp"
#include "job/outputs/staged_output.hpp"

namespace aes_cluster {
namespace {

class PartsOutput final : public StagedOutput {
 public:
  explicit PartsOutput(const OutputContext& context) : StagedOutput(context, true) {}

  void claim(ProtectedPaths& paths) override { stage_message(paths, {spec_.target()}); }

  void prepare() override {
    if (size() > largest_size_in_parts(part_chunks()))
      throw Error(ErrorKind::usage, spec_.target().native(),
                  fmt::format("would have more than {} parts", most_parts), "raise --split");
    if (!staging_) return;
    if (take_over_stopped_job()) {
      // A job that was killed while it published may have given the parts their input's permissions already.
      set_metadata(open_partial("", O_DIRECTORY), {.mode = 0700});
      for (const std::string& name : names_in(partial_)) set_metadata(open_partial(name, 0), {});
      return;
    }
    start_afresh();
    if (mkdir(partial_.c_str(), 0700) != 0) throw file_error(spec_.target().native(), "create it");
    if (spec_.sync) sync_name(partial_);
  }

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    // A pipe gets as many parts as can be numbered. Each is created when it is reached.
    const PartEnds ends =
        part_ends(part_chunks(), work_.is_pipe() ? largest_size_in_parts(part_chunks()) : size());
    return open_writer(request, {part_size(ends, 0), false}, [&](int flags, const StoreMaker& maker) {
      const bool writing = flags != O_RDONLY;
      const PartsAccess access{flags | O_NOFOLLOW | (writing ? O_CREAT : 0), writing && spec_.sync, true};
      return make_parts_store(partial_, spec_.target(), ends, access, maker);
    });
  }

  [[nodiscard]] std::unique_ptr<ItemReader> open_as_input(std::uint64_t /*index*/,
                                                          const StoreMaker& maker) override {
    return read_message(
        make_parts_store(partial_, spec_.target(), part_ends(part_chunks(), size()), {}, maker));
  }

  void checkpoint() override {
    sync_folder(open_partial("", O_DIRECTORY));
    StagedOutput::checkpoint();
  }

  void publish(const std::optional<Error>& damage) override {
    if (damage) throw Error(*damage);
    Metadata metadata = work_.single->metadata;
    const PartEnds ends = part_ends(part_chunks(), size());
    for (std::size_t i = 0; i < ends.size(); ++i)
      finish_file(open_partial(part_name(i), 0), part_size(ends, i), metadata, spec_.sync);
    envelope_.write_into(partial_, metadata, false);
    // Whoever may read the parts may enter their folder.
    metadata.mode |= 0700 | (metadata.mode & 0444) >> 2;
    const File folder = open_partial("", O_DIRECTORY);
    set_metadata(folder, metadata);
    if (spec_.sync) sync_folder(folder);
    publish_message(spec_.target(), false);
  }

 private:
  [[nodiscard]] std::uint64_t size() const { return work_.single->plan.output_size(); }
  [[nodiscard]] std::uint64_t part_chunks() const { return chunks_per_part(spec_.split_bytes); }
  // Opens a part or, for "", their folder.
  [[nodiscard]] File open_partial(const std::string& name, int flags) const {
    return File::open(Path(partial_) / name, O_RDONLY | O_NOFOLLOW | flags,
                      name.empty() ? spec_.target() : spec_.target() / name);
  }
};

}  // namespace

std::unique_ptr<Output> make_parts_output(const OutputContext& context) {
  return std::make_unique<PartsOutput>(context);
}

}  // namespace aes_cluster
