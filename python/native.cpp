// The C library's file calls, as Python objects. Arrays arrive through DLPack, as flat bytes.

#include <aes_cluster.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <memory>

#include "api/c_calls.hpp"
#include "api/file_lanes.hpp"
#include "cuda/caller.hpp"
#include "library_calls.hpp"

namespace nb = nanobind;
using namespace aes_cluster::python;

namespace {

using Source = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig>;
using Destination = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig>;
using Offsets = nb::ndarray<const std::uint64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

const char* c_string(const nb::bytes& text) {
  if (std::strlen(text.c_str()) != text.size()) throw nb::value_error("embedded null byte");
  return text.c_str();
}

template <class Array>
auto* data_of(const Array& array) {
  if (HAS_CUDA == 0 && array.device_type() != nb::device::cpu::value)
    throw nb::value_error("this build of aes_cluster has no CUDA; install it again with nvcc on the PATH");
  return array.data();
}

void* stream_from(std::uintptr_t handle) { return reinterpret_cast<void*>(handle); }

class Options {
 public:
  using Texts = std::vector<nb::bytes>;

  Options(const std::optional<nb::bytes>& key, const nb::bytes& key_file, const nb::bytes& context,
          const nb::bytes& envelope, const Texts& identities, const Texts& recipients,
          const Texts& recipients_files, bool passphrase, bool sync) {
    options_ = {sizeof options_,
                nullptr,
                keep(key_file),
                keep(context),
                keep(envelope),
                keep(identities),
                keep(recipients),
                keep(recipients_files),
                passphrase ? 1 : 0,
                1,
                sync ? 0 : 1,
                should_stop,
                warn,
                nullptr};
    if (!key) return;
    const char* const bytes = key->c_str();
    run([&, size = key->size()] { return aes_cluster_key_from_bytes(bytes, size, &options_.key); });
  }
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;
  ~Options() { aes_cluster_key_free(options_.key); }

  [[nodiscard]] const aes_cluster_file_options* get() const { return &options_; }

 private:
  const char* keep(const nb::bytes& text) { return c_string(texts_.emplace_back(text)); }
  const char* const* keep(const Texts& texts) {
    std::vector<const char*>& list = lists_.emplace_back();
    for (const nb::bytes& text : texts) list.push_back(keep(text));
    list.push_back(nullptr);
    return list.data();
  }

  Texts texts_;
  std::vector<std::vector<const char*>> lists_;
  aes_cluster_file_options options_{};
};

void write_file(const nb::bytes& path, const Options& options, const std::vector<Source>& sources,
                std::uintptr_t stream) {
  std::vector<aes_cluster_buffer> buffers;
  buffers.reserve(sources.size());
  for (const Source& source : sources) buffers.push_back({data_of(source), source.size()});
  const char* const name = c_string(path);
  run([&] {
    return aes_cluster_write_file(name, options.get(), buffers.data(), buffers.size(), stream_from(stream));
  });
}

// Its file is abandoned when it is destroyed unfinished.
class Writer {
 public:
  Writer(const nb::bytes& path, const Options& options) {
    const char* const name = c_string(path);
    run([&] {
      aes_cluster_writer* opened = nullptr;
      const aes_cluster_status status = aes_cluster_writer_open(name, options.get(), &opened);
      writer_.reset(opened);
      return status;
    });
  }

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
  std::unique_ptr<aes_cluster_writer, decltype(&aes_cluster_writer_abandon)> writer_{
      nullptr, aes_cluster_writer_abandon};
};

class Reader {
 public:
  Reader(const nb::bytes& path, const Options& options) {
    const char* const name = c_string(path);
    run([&] {
      aes_cluster_reader* opened = nullptr;
      const aes_cluster_status status = aes_cluster_reader_open(name, options.get(), &size_, &opened);
      reader_.reset(opened);
      return status;
    });
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  void read(const std::vector<std::uint64_t>& offsets, const std::vector<Destination>& destinations,
            std::uintptr_t stream) const {
    std::vector<aes_cluster_range> ranges;
    ranges.reserve(destinations.size());
    for (std::size_t i = 0; i < destinations.size(); ++i)
      ranges.push_back({offsets.at(i), data_of(destinations[i]), destinations[i].size()});
    read_ranges(ranges, stream);
  }

  // Runs of equal length, which fill the destination end to end.
  void read_runs(const Offsets& offsets, const Destination& destination, std::uintptr_t stream) const {
    std::vector<aes_cluster_range> ranges(offsets.size());
    std::uint8_t* const data = data_of(destination);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const std::size_t length = destination.size() / ranges.size();
      ranges[i] = {offsets(i), data + i * length, length};
    }
    read_ranges(ranges, stream);
  }

 private:
  void read_ranges(const std::vector<aes_cluster_range>& ranges, std::uintptr_t stream) const {
    run([&] { return aes_cluster_read(reader_.get(), ranges.data(), ranges.size(), stream_from(stream)); });
  }

  std::unique_ptr<aes_cluster_reader, decltype(&aes_cluster_reader_free)> reader_{nullptr,
                                                                                  aes_cluster_reader_free};
  std::uint64_t size_ = 0;
};

void release_buffers() {
  run([] {
    aes_cluster_release_buffers();
    return AES_CLUSTER_OK;
  });
}

bool any_is_pinned(const std::vector<std::uintptr_t>& addresses) {
  return aes_cluster::driver_is_loaded() && std::ranges::any_of(addresses, [](std::uintptr_t address) {
           return aes_cluster::residence_of(reinterpret_cast<const void*>(address)).kind !=
                  aes_cluster::Residence::Kind::host;
         });
}

void wait_for_stream(int gpu, std::uintptr_t stream) {
  run([&] {
    return aes_cluster::guarded([&] {
      aes_cluster::wait_for_stream(
          {{aes_cluster::Residence::Kind::device, gpu}}, {stream_from(stream)},
          [] { return should_stop(nullptr) != 0; }, "the tensors");
    });
  });
}

// Leaving a CuPy device's `with` block would start the GPU that the thread had before, even if unused.
nb::object call_on_gpu(int gpu, const nb::callable& action) {
  nb::object result;
  aes_cluster::on_gpu(gpu, [&] { result = action(); });
  return result;
}

}  // namespace

// No array may be converted, since the bytes would then go to a copy.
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
  nb::class_<Reader>(module, "Reader")
      .def(nb::init<Text, const Options&>())
      .def_prop_ro("size", &Reader::size)
      .def("read", &Reader::read, "offsets"_a, "destinations"_a.noconvert(), "stream"_a)
      .def("read_runs", &Reader::read_runs, "offsets"_a.noconvert(), "destination"_a.noconvert(), "stream"_a);
}
