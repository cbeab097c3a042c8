// The module, with the library's calls for single files.

#include "api/in_memory.hpp"
#include "bindings.hpp"
#include "cuda/caller.hpp"

namespace nb = nanobind;
using namespace aes_cluster::python;

namespace {

void write_file(const nb::bytes& path, const Options& options, const std::vector<Source>& sources,
                std::uintptr_t stream) {
  const std::vector<aes_cluster_buffer> buffers = buffers_of(sources);
  const char* const name = c_string(path);
  run([&] {
    return aes_cluster_write_file(name, options.get(), buffers.data(), buffers.size(), stream_from(stream));
  });
}

// Its file is abandoned when it is destroyed unfinished.
class Writer {
 public:
  Writer(const nb::bytes& path, const Options& options)
      : writer_(open_handle(aes_cluster_writer_abandon, [&, name = c_string(path)](auto** writer) {
          return aes_cluster_writer_open(name, options.get(), writer);
        })) {}

  void append(const Source& source) {
    const std::uint8_t* const data = data_of(source);
    run([&] { return aes_cluster_writer_append(writer_.get(), data, source.size()); });
  }
  void finish() {
    aes_cluster_writer* writer = writer_.release();
    run([&] { return aes_cluster_writer_finish(&writer); });
  }
  void finish_as(const nb::bytes& path) {
    const char* const name = c_string(path);
    aes_cluster_writer* writer = writer_.release();
    run([&] { return aes_cluster_writer_finish_as(&writer, name); });
  }
  void abandon() { writer_.reset(); }

 private:
  Owned<aes_cluster_writer> writer_;
};

Reader open_file(const nb::bytes& path, const Options& options) {
  const char* const name = c_string(path);
  return Reader([&](std::uint64_t* size, aes_cluster_reader** reader) {
    return aes_cluster_reader_open(name, options.get(), size, reader);
  });
}

aes_cluster::FileSettings settings_for_bytes(const Options& options, bool writes) {
  aes_cluster::FileSettings settings = aes_cluster::settings_from("/", options.get(), writes);
  settings.path = "the bytes";
  return settings;
}

nb::bytes write_bytes(const Options& options, const std::vector<Source>& sources, std::uintptr_t stream) {
  const std::vector<aes_cluster_buffer> buffers = buffers_of(sources);
  std::uint64_t plain_bytes = 0;
  for (const aes_cluster_buffer& buffer : buffers) plain_bytes += buffer.size;
  const std::uint64_t size = AES_CLUSTER_HEADER_BYTES + aes_cluster::sealed_size(plain_bytes);
  nb::bytes sealed(nullptr, size);
  const aes_cluster::Bytes room(reinterpret_cast<std::uint8_t*>(PyBytes_AsString(sealed.ptr())), size);
  run_inner([&] {
    aes_cluster::seal_into_memory(settings_for_bytes(options, true),
                                  aes_cluster::pieces_from(buffers.data(), buffers.size()),
                                  {stream_from(stream)}, room);
  });
  return sealed;
}

Reader open_bytes(const nb::bytes& sealed, const Options& options) {
  const aes_cluster::ConstBytes bytes = aes_cluster::bytes_of({sealed.c_str(), sealed.size()});
  return Reader([&](std::uint64_t* size, aes_cluster_reader** reader) {
    return aes_cluster::create_reader(
        size, reader, [&] { return aes_cluster::open_in_memory(settings_for_bytes(options, false), bytes); });
  });
}

void release_buffers() { run_inner(aes_cluster_release_buffers); }

bool any_is_pinned(const std::vector<std::uintptr_t>& addresses) {
  return aes_cluster::driver_is_loaded() && std::ranges::any_of(addresses, [](std::uintptr_t address) {
           return aes_cluster::residence_of(reinterpret_cast<const void*>(address)).kind !=
                  aes_cluster::Residence::Kind::host;
         });
}

void wait_for_stream(int gpu, std::uintptr_t stream) {
  run_inner([&] {
    aes_cluster::wait_for_stream(
        {gpu}, {stream_from(stream)}, [] { return should_stop(nullptr) != 0; }, "the tensors");
  });
}

// Leaving a CuPy device's `with` block would start the GPU that the thread had before, even if unused.
nb::object call_on_gpu(int gpu, const nb::callable& action) {
  nb::object result;
  aes_cluster::on_gpu(gpu, [&] { result = action(); });
  return result;
}

}  // namespace

NB_MODULE(_native, module) {
  using namespace nb::literals;
  using Texts = const Options::Texts&;
  using Text = const nb::bytes&;
  nb::set_leak_warnings(false);  // a daemon thread may hold a reader when the interpreter ends
  watch_fork_and_exit();
  module.attr("version") = aes_cluster_version();
  module.def("release_buffers", release_buffers);
  module.def("any_is_pinned", any_is_pinned);
  module.def("gpus_in_use", aes_cluster::gpus_in_use);
  module.def("wait_for_stream", wait_for_stream);
  module.def("call_on_gpu", call_on_gpu);
  nb::class_<Options>(module, "Options")
      .def(nb::init<const std::optional<nb::bytes>&, Text, Text, Text, Texts, Texts, Texts, bool, bool>(),
           "key"_a.none(), "key_file"_a, "context"_a, "envelope"_a, "identities"_a, "recipients"_a,
           "recipients_files"_a, "passphrase"_a, "sync"_a);
  module.def("write_file", write_file, "path"_a, "options"_a, "sources"_a.noconvert(), "stream"_a);
  nb::class_<Writer>(module, "Writer")
      .def(nb::init<Text, const Options&>())
      .def("append", &Writer::append, "source"_a.noconvert())
      .def("finish", &Writer::finish)
      .def("finish_as", &Writer::finish_as)
      .def("abandon", &Writer::abandon);
  module.def("write_bytes", write_bytes, "options"_a, "sources"_a.noconvert(), "stream"_a);
  module.def("open_file", open_file);
  module.def("open_bytes", open_bytes, nb::keep_alive<0, 1>());
  bind_archives(module);
  bind_checkpoints(module);
  nb::class_<Reader>(module, "Reader")
      .def_prop_ro("size", &Reader::size)
      .def("read", &Reader::read, "offsets"_a, "destinations"_a.noconvert(), "stream"_a)
      .def("read_runs", &Reader::read_runs, "offsets"_a.noconvert(), "destination"_a.noconvert(), "stream"_a);
}
