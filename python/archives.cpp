// The library's calls for archives.

#include "bindings.hpp"

namespace aes_cluster::python {
namespace {

class OpenArchive {
 public:
  OpenArchive(const nb::bytes& path, const Options& options)
      : archive_(open_handle(aes_cluster_archive_free, [&, name = c_string(path)](auto** archive) {
          return aes_cluster_archive_open(name, options.get(), archive);
        })) {}

  [[nodiscard]] const ArchiveView& view() const { return *archive_->view; }

  [[nodiscard]] nb::list entries(const std::vector<std::uint64_t>& numbers) const {
    std::vector<aes_cluster_entry> found(numbers.size());
    run([&] {
      aes_cluster_status status = AES_CLUSTER_OK;
      for (std::size_t i = 0; i < numbers.size() && status == AES_CLUSTER_OK; ++i)
        status = aes_cluster_archive_entry(archive_.get(), numbers[i], &found[i]);
      return status;
    });
    nb::list list;
    for (const aes_cluster_entry& each : found)
      list.append(nb::make_tuple(nb::bytes(each.path), nb::bytes(each.target), each.kind, each.mode,
                                 each.size, each.modified, each.modified_ns));
    return list;
  }

  [[nodiscard]] std::uint64_t find(const nb::bytes& path, bool follow_last) const {
    const char* const name = c_string(path);
    std::uint64_t number = 0;
    run([&] { return aes_cluster_archive_find(archive_.get(), name, follow_last ? 1 : 0, &number); });
    return number;
  }

  [[nodiscard]] std::vector<std::uint64_t> numbers_in(std::uint64_t folder) const {
    std::uint64_t count = 0;
    run([&] { return aes_cluster_archive_list(archive_.get(), folder, nullptr, 0, &count); });
    std::vector<std::uint64_t> numbers(count);
    run([&] {
      return aes_cluster_archive_list(archive_.get(), folder, numbers.data(), numbers.size(), &count);
    });
    return numbers;
  }

  [[nodiscard]] Reader reader(std::uint64_t number) const {
    return Reader([&](std::uint64_t* size, aes_cluster_reader** opened) {
      return aes_cluster_archive_reader(archive_.get(), number, size, opened);
    });
  }

 private:
  Owned<aes_cluster_archive> archive_;
};

}  // namespace

void bind_archives(nb::module_& module) {
  nb::class_<OpenArchive>(module, "Archive")
      .def(nb::init<const nb::bytes&, const Options&>())
      .def_prop_ro("count", [](const OpenArchive& self) { return self.view().size(); })
      .def_prop_ro("header", [](const OpenArchive& self) { return python_bytes(self.view().header()); })
      .def_prop_ro(
          "key", [](const OpenArchive& self) { return python_bytes(text_of(self.view().key().key.bytes())); })
      .def_prop_ro("is_trusted", [](const OpenArchive& self) { return self.view().is_trusted(); })
      .def("entries", &OpenArchive::entries)
      .def("find", &OpenArchive::find)
      .def("numbers_in", &OpenArchive::numbers_in)
      .def("reader", &OpenArchive::reader);
}

}  // namespace aes_cluster::python
