// The two writers of a distributed checkpoint.

#include <unistd.h>

#include "api/checkpoint_writer.hpp"
#include "bindings.hpp"

namespace aes_cluster::python {
namespace {

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Its checkpoint is abandoned when it is destroyed unfinished.
class UnfinishedCheckpoint {
 public:
  UnfinishedCheckpoint(const nb::bytes& path, const Options& options, bool replaces) {
    const char* const name = c_string(path);
    run_inner([&] {
      FileSettings settings = settings_from(name, options.get(), true);
      settings.output.force = replaces;
      writer_ = std::make_unique<CheckpointWriter>(std::move(settings));
    });
  }
  UnfinishedCheckpoint(const UnfinishedCheckpoint&) = delete;
  UnfinishedCheckpoint& operator=(const UnfinishedCheckpoint&) = delete;
  ~UnfinishedCheckpoint() { take(); }

  nb::bytes add_file(const nb::bytes& name, const nb::bytes& public_key) {
    std::string ticket;
    run_inner([&, own_name = string_of(name), key = string_of(public_key)] {
      ticket = given(writer_.get(), "the checkpoint").add_file(own_name, key);
    });
    return python_bytes(ticket);
  }
  void publish(const std::vector<std::uint64_t>& sizes) {
    run_inner([&] { given(take().get(), "the checkpoint").publish(sizes); });
  }
  void abandon() {
    run_inner([&] { take(); });
  }

 private:
  // A forked process, such as a DataLoader's worker, leaves the partial folder and the lock to its parent.
  std::unique_ptr<CheckpointWriter> take() {
    if (process_ != getpid()) static_cast<void>(writer_.release());  // NOLINT(bugprone-unused-return-value)
    return std::move(writer_);
  }

  pid_t process_ = getpid();
  std::unique_ptr<CheckpointWriter> writer_;
};

void write_shard(ShardWriter& writer, const nb::bytes& ticket, const std::vector<Source>& sources,
                 std::uintptr_t stream) {
  const std::vector<aes_cluster_buffer> buffers = buffers_of(sources);
  run_inner([&, own_ticket = string_of(ticket)] {
    writer.write(own_ticket, pieces_from(buffers.data(), buffers.size()), {stream_from(stream)},
                 [] { return should_stop(nullptr) != 0; });
  });
}

}  // namespace

void bind_checkpoints(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ShardWriter>(module, "ShardWriter")
      .def("__init__", [](ShardWriter* place) { run_inner([&] { new (place) ShardWriter(); }); })
      .def_prop_ro("public_key", [](const ShardWriter& self) { return python_bytes(self.public_key()); })
      .def("write", write_shard, "ticket"_a, "sources"_a.noconvert(), "stream"_a);
  nb::class_<UnfinishedCheckpoint>(module, "CheckpointWriter")
      .def(nb::init<const nb::bytes&, const Options&, bool>())
      .def("add_file", &UnfinishedCheckpoint::add_file)
      .def("publish", &UnfinishedCheckpoint::publish)
      .def("abandon", &UnfinishedCheckpoint::abandon);
}

}  // namespace aes_cluster::python
