#include <fmt/core.h>

#include "job/outputs/staged_output.hpp"

namespace aes_cluster {
namespace {

class FileOutput final : public StagedOutput {
 public:
  explicit FileOutput(const OutputContext& context) : StagedOutput(context, false) {}

  void claim(ProtectedPaths& paths) override {
    if (spec_.named_as_folder) {
      paths.check(spec_.path);
      check_vacant(spec_.path, spec_.force);
      throw Error(ErrorKind::usage, spec_.path.native() + "/",
                  "names a directory, but the output is one file", "give that file's own name");
    }
    std::vector<Path> targets{spec_.path};
    if (context_.spec.input.salvage) targets.push_back(spec_.salvage_target());
    stage_message(paths, targets);
  }

  void prepare() override {
    if (!staging_) return;
    if (take_over_stopped_job()) {
      // A job that was killed while it published may have given the file its input's permissions already.
      set_metadata(open_partial(O_RDONLY), {});
    } else {
      create();
    }
    if (work_.is_pipe() || in_order_) return;
    File file = open_partial(O_WRONLY);
    file.resize(size());
    file.close();
  }

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    return open_writer(request, {work_.is_pipe() ? 0 : size(), true},
                       [&](int flags, const StoreMaker& maker) {
                         return maker(open_partial(in_order_ && flags != O_RDONLY ? flags | O_TRUNC : flags));
                       });
  }

  [[nodiscard]] std::unique_ptr<ItemReader> open_as_input(std::uint64_t /*index*/,
                                                          const StoreMaker& maker) override {
    return read_message(maker(open_partial(O_RDONLY)));
  }

  void publish(const std::optional<Error>& damage) override {
    if (damage && !context_.spec.input.salvage) throw Error(*damage);
    const Path target = damage ? spec_.salvage_target() : spec_.path;
    check_pipe_was_not_empty(target);
    finish_file(open_partial(O_RDONLY), size(), work_.single->metadata, spec_.sync);
    publish_message(target, spec_.force);
    if (damage)
      throw damage->with_hint(
          fmt::format("all that is intact is in {}, with zeros for the rest", target.native()));
  }

 private:
  [[nodiscard]] std::uint64_t size() const { return work_.single->plan.output_size(); }
  [[nodiscard]] File open_partial(int flags) const {
    return File::open(partial_, flags | O_NOFOLLOW, spec_.path);
  }

  void create() {
    start_afresh();
    if (context_.create_striped) {
      context_.create_striped(partial_, spec_.path);
    } else {
      open_partial(O_WRONLY | O_CREAT | O_EXCL).close();
    }
    if (in_order_) wait_until_stored(partial_, spec_.path);
    // A folder that cannot be synced is better found now than when the work is done.
    if (spec_.sync) sync_name(partial_);
  }

  [[nodiscard]] bool is_own_ciphertext(const Path& path) const {
    return context_.key.format->recognises(first_bytes(File::open(path, O_RDONLY), cobblestone_header_bytes));
  }

  // A pipe is empty when the command that writes to it has failed, and we cannot see that command's exit
  // code.
  void check_pipe_was_not_empty(const Path& target) const {
    const auto old =
        work_.is_pipe() && work_.single->plan.input_bytes == 0 ? status_of(target) : std::nullopt;
    if (!old || size_of(*old) == 0 || (size_of(*old) == size() && is_own_ciphertext(target))) return;
    throw Error(ErrorKind::exists, target.native(),
                fmt::format("was not replaced: it has data, and {} was empty", work_.name),
                "check the command that writes to the pipe; if it should be empty, remove the file first");
  }
};

}  // namespace

std::unique_ptr<Output> make_file_output(const OutputContext& context) {
  return std::make_unique<FileOutput>(context);
}

}  // namespace aes_cluster
