#pragma once

#include <map>
#include <set>

#include "io/publish.hpp"
#include "support.hpp"

namespace aes_cluster {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

// Each test runs in an empty folder of its own, so that its paths can be short.
class WorkingFolder : public testing::Test {
 protected:
  WorkingFolder() {
    fs::create_directory(folder_);
    fs::current_path(folder_);
  }
  ~WorkingFolder() override {
    fs::current_path(earlier_);
    fs::remove_all(folder_);
  }

  static std::string read(const Path& path) {
    std::string bytes(fs::file_size(path), '\0');
    File::open(path, O_RDONLY).read_at(0, writable_bytes(bytes));
    return bytes;
  }
  static void write(const Path& path, std::string_view bytes) {
    fs::create_directories(fs::absolute(path).parent_path());
    File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write_at(0, bytes_of(bytes));
  }
  static void append(const Path& path, std::string_view bytes) {
    File::open(path, O_WRONLY).write_at(fs::file_size(path), bytes_of(bytes));
  }
  // Random bytes, which the name and the size decide.
  static std::string make_file(const Path& path, std::size_t size) {
    write(path, text_of(seeded_bytes(size, fs::hash_value(path) + size)));
    return read(path);
  }
  static void make_pipe(const Path& path) { ASSERT_EQ(mkfifo(path.c_str(), 0600), 0); }
  static void flip_bit(const Path& path, std::uint64_t offset) {
    const Buffer flipped{static_cast<std::uint8_t>(read(path).at(offset) ^ 1)};
    File::open(path, O_WRONLY).write_at(offset, flipped);
  }
  // Neither the size nor the modification time shows it. The change time does, even if it takes a tick of the
  // file system's clock.
  static void change_quietly(const Path& path) {
    const auto time = fs::last_write_time(path);
    const std::string stamp = stamp_of(path);
    flip_bit(path, 70);
    do {
      fs::last_write_time(path, time);
    } while (stamp_of(path) == stamp);
  }
  // `copy` is replaced.
  static void copy_folder(const Path& folder, const Path& copy) {
    fs::remove_all(copy);
    fs::copy(folder, copy, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  }

  static Names files(const Path& folder, std::string_view prefix = "") {
    Names names;
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (const std::string name = entry.path().filename(); name.starts_with(prefix)) names.insert(name);
    }
    return names;
  }

  // A line for each path in a tree, and for its root: the kind, and a link's target or a hash of the bytes.
  using Listing = std::map<std::string, std::string>;
  static Listing contents_of(const Path& tree) {
    Listing listing{{".", "folder"}};
    for (const auto& entry : fs::recursive_directory_iterator(tree)) {
      listing[entry.path().lexically_relative(tree)] =
          entry.is_symlink()        ? "link " + fs::read_symlink(entry).native()
          : entry.is_regular_file() ? "file " + std::to_string(std::hash<std::string>()(read(entry)))
          : entry.is_directory()    ? "folder"
                                    : "special";
    }
    return listing;
  }
  // The same with modes and modification times, which a restore must also bring back.
  static Listing all_of_tree(const Path& tree) {
    Listing listing = contents_of(tree);
    for (auto& [path, line] : listing) {
      const FileStatus status = link_status_of(tree / path).value();
      line += " " + std::to_string(status.st_mode) + " " + time_text(status.st_mtim);
    }
    return listing;
  }

  // It changes with any touch of the file.
  static std::string stamp_of(const Path& path) {
    const FileStatus status = link_status_of(path).value();
    return std::to_string(status.st_ino) + " " + time_text(status.st_mtim) + " " + time_text(status.st_ctim);
  }

 private:
  static std::string time_text(timespec time) {
    return std::to_string(time.tv_sec) + "s" + std::to_string(time.tv_nsec);
  }

  const Path earlier_ = fs::current_path();
  const Path folder_ = fs::temp_directory_path() / ("aes_cluster-test-" + new_id());
};

}  // namespace aes_cluster
