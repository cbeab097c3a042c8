#include "api/in_memory.hpp"

#include "api/sealing.hpp"
#include "compression/compressed_message.hpp"

namespace aes_cluster {
namespace {

class MemoryWriter final : public Writer {
 public:
  explicit MemoryWriter(Bytes room) : room_(room) {}
  void put(std::uint64_t offset, ConstBytes bytes) override {
    std::ranges::copy(bytes, room_.subspan(offset, bytes.size()).begin());
  }

 private:
  Bytes room_;
};

class MemoryReader final : public ItemReader {
 public:
  explicit MemoryReader(ConstBytes sealed) : sealed_(sealed) {}
  std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes buffer) override {
    const Fragment fragment = plan.fragment(units);
    std::ranges::copy(part_of(sealed_, fragment.input), buffer.begin());
    return LoadedFragment{fragment};
  }

 private:
  ConstBytes sealed_;
};

}  // namespace

void seal_into_memory(const FileSettings& settings, std::vector<Piece<ConstBytes>> pieces,
                      CallerStream stream, Bytes sealed) {
  if (settings.output.recipients.given()) {
    throw Error(ExitCode::usage,
                "bytes in memory have no place for an envelope, so they cannot have recipients",
                "use a key or a key file, or save to a file");
  }
  const std::string& name = settings.path.native();
  Console console(settings.warn);
  Message message = key_to_write(settings, console).format->begin();
  set_input_size(message.plan, size_of(pieces), name);
  if (sealed.size() != message.plan.output_size())
    throw std::logic_error("the room does not fit the message");
  const SealedOutput output{message, std::make_unique<MemoryWriter>(sealed), name, settings.should_stop};
  output.writer->put(0, bytes_of(message.header));
  seal_all(std::move(pieces), stream, output);
}

FileReader open_in_memory(const FileSettings& settings, ConstBytes sealed) {
  const std::string& name = settings.path.native();
  const FirstHeader header{std::string(text_of(sealed).substr(0, cobblestone_header_bytes)), name};
  Console console(settings.warn);
  const JobKey key = settings.key_to_read({name, PathKind::pipe}, console, &header);
  Message message = key.format->join(header.bytes, Direction::decrypt, name);
  Plan& plan = message.plan;
  set_input_size(plan, sealed.size(), name);
  std::unique_ptr<ItemReader> reader =
      read_data(message, std::make_unique<MemoryReader>(sealed), name, false);
  if (plan.truncated()) throw truncation_error(name, plan);
  Contents contents = contents_of_message(name, plan);
  contents.manifest.entries[0].size = plan.available();
  return {nullptr, {contents, 0, plan.cipher, std::move(reader)}, settings.should_stop};
}

}  // namespace aes_cluster
