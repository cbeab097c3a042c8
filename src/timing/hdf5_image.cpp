#include "timing/hdf5_image.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "timing/hdf5_handle.hpp"

namespace aes_cluster {
namespace {

using hdf5::check;
using hdf5::Handle;

// A file's name may hold any bytes, and readers decode text as UTF-8. So the JSON writer replaces each
// invalid sequence with U+FFFD, and the control characters that remain are then escaped.
std::string as_utf8(const std::string& text) {
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })) return text;
  using nlohmann::json;
  const std::string quoted = json(text).dump(-1, ' ', false, json::error_handler_t::replace);
  return printable(json::parse(quoted).get<std::string>());
}

Handle type_of(std::int64_t /*number*/) { return {H5Tcopy(H5T_NATIVE_INT64), "H5Tcopy"}; }
Handle type_of(double /*number*/) { return {H5Tcopy(H5T_NATIVE_DOUBLE), "H5Tcopy"}; }

Handle text_type(std::size_t size) {
  Handle type(H5Tcopy(H5T_C_S1), "H5Tcopy");
  check(H5Tset_size(type.id(), size), "H5Tset_size");
  check(H5Tset_cset(type.id(), H5T_CSET_UTF8), "H5Tset_cset");
  return type;
}

// A column as it is stored: cells of one width, end to end.
struct Cells {
  Handle type;
  std::size_t width;
  std::vector<std::uint8_t> bytes;

  [[nodiscard]] std::size_t count() const { return width == 0 ? 0 : bytes.size() / width; }
};

template <class Number>
Cells cells_of(const std::vector<Number>& numbers) {
  const auto* const first = reinterpret_cast<const std::uint8_t*>(numbers.data());
  return {type_of(Number{}), sizeof(Number), {first, first + numbers.size() * sizeof(Number)}};
}

Cells cells_of(std::vector<std::string> texts) {
  std::size_t width = 1;
  for (std::string& text : texts) {
    text = as_utf8(text);
    width = std::max(width, text.size() + 1);
  }
  Cells cells{text_type(width), width, std::vector<std::uint8_t>(width * texts.size())};
  for (std::size_t i = 0; i < texts.size(); ++i) std::ranges::copy(texts[i], &cells.bytes[i * width]);
  return cells;
}

Cells rows_of(const Table& table) {
  std::vector<Cells> columns;
  std::size_t width = 0;
  for (const Column& column : table) {
    columns.push_back(std::visit([](const auto& values) { return cells_of(values); }, column.values));
    width += columns.back().width;
  }
  const std::size_t count = columns.at(0).count();
  Cells rows{{H5Tcreate(H5T_COMPOUND, width), "H5Tcreate"}, width, std::vector<std::uint8_t>(width * count)};
  std::size_t offset = 0;
  for (std::size_t i = 0; i < columns.size(); offset += columns[i++].width) {
    const Cells& column = columns[i];
    if (column.count() != count) throw Error(ExitCode::failure, "a table's columns differ in length");
    check(H5Tinsert(rows.type.id(), table[i].name.c_str(), offset, column.type.id()), "H5Tinsert");
    for (std::size_t row = 0; row < count; ++row) {
      std::memcpy(&rows.bytes[row * width + offset], &column.bytes[row * column.width], column.width);
    }
  }
  return rows;
}

class MemoryFile {
 public:
  void add_attribute(const std::string& name, const std::string& text) {
    const std::string valid = as_utf8(text);
    const char* const letters = valid.c_str();
    write_attribute(name, text_type(H5T_VARIABLE), static_cast<const void*>(&letters));
  }

  template <class Number>
  void add_attribute(const std::string& name, Number number) {
    write_attribute(name, type_of(number), &number);
  }

  void add_dataset(const std::string& path, const Cells& cells) {
    const hsize_t count = cells.count();
    const Handle space(H5Screate_simple(1, &count, nullptr), "H5Screate_simple");
    const Handle links(H5Pcreate(H5P_LINK_CREATE), "H5Pcreate");
    check(H5Pset_create_intermediate_group(links.id(), 1), "H5Pset_create_intermediate_group");
    const hid_t type = cells.type.id();
    const Handle dataset(
        H5Dcreate2(file_.id(), path.c_str(), type, space.id(), links.id(), H5P_DEFAULT, H5P_DEFAULT),
        "H5Dcreate");
    if (count == 0) return;
    check(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells.bytes.data()), "H5Dwrite");
  }

  std::vector<std::uint8_t> image() {
    check(H5Fflush(file_.id(), H5F_SCOPE_LOCAL), "H5Fflush");
    const ssize_t size = H5Fget_file_image(file_.id(), nullptr, 0);
    check(size, "H5Fget_file_image");
    std::vector<std::uint8_t> bytes(narrow<std::size_t>(size));
    check(H5Fget_file_image(file_.id(), bytes.data(), bytes.size()), "H5Fget_file_image");
    return bytes;
  }

 private:
  static Handle create() {
    hdf5::silence_errors();
    const Handle access(H5Pcreate(H5P_FILE_ACCESS), "H5Pcreate");
    check(H5Pset_fapl_core(access.id(), 64 * kib, /*backing_store=*/false), "H5Pset_fapl_core");
    // Even with no backing store, HDF5 first opens and reads any file of this name. So the name is one that
    // no file can have.
    return {H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, access.id()), "H5Fcreate"};
  }

  void write_attribute(const std::string& name, const Handle& type, const void* value) {
    const Handle space(H5Screate(H5S_SCALAR), "H5Screate");
    const Handle attribute(
        H5Acreate2(file_.id(), name.c_str(), type.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT), "H5Acreate");
    check(H5Awrite(attribute.id(), type.id(), value), "H5Awrite");
  }

  Handle file_ = create();
};

}  // namespace

std::vector<std::uint8_t> hdf5_image(const Hdf5Content& content) {
  MemoryFile file;
  for (const auto& entry : content.attributes) {
    std::visit([&](const auto& value) { file.add_attribute(entry.first, value); }, entry.second);
  }
  for (const auto& [path, numbers] : content.arrays) file.add_dataset(path, cells_of(numbers));
  for (const auto& [path, table] : content.tables) file.add_dataset(path, rows_of(table));
  return file.image();
}

std::string hdf5_version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  check(H5get_libversion(&major, &minor, &release), "H5get_libversion");
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace aes_cluster
