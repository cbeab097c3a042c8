#include "inputs/input.hpp"
#include "message/stored_message.hpp"

namespace aes_cluster {
namespace {

// One regular file that is to be encrypted.
class PlainFileInput final : public Input {
 public:
  explicit PlainFileInput(Path path) : path_(std::move(path)) {}

  void open(ProtectedPaths& paths) override {
    file_.emplace(path_, false).watch();
    paths.add(path_, "the input");
  }

  WorkList list(const JobKey& key, Console& console) override {
    warn_if_encrypted_already(path_.native(), file_->first_bytes(), *key.format, console);
    Plan plan = key.format->begin().plan;
    set_input_size(plan, file_->size(), path_.native());
    return WorkList(contents_of_message(*file_, plan));
  }

  [[nodiscard]] std::string describe() const override { return file_->describe(); }
  bool join(const std::string& description) override { return file_.emplace(path_, false).join(description); }

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& /*work*/, std::uint64_t /*index*/,
                                                 const StoreMaker& maker) override {
    return file_->read_watched(maker);
  }

 private:
  Path path_;
  std::optional<StoredMessage> file_;
};

}  // namespace

std::unique_ptr<Input> make_plain_file_input(const InputRequest& request) {
  return std::make_unique<PlainFileInput>(request.spec.path);
}

}  // namespace aes_cluster
