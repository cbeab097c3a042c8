#pragma once

#include "io/working_place.hpp"
#include "keys/recipients.hpp"

namespace aes_cluster {

// What the user has asked of an output. An empty path or a zero means that they gave none.
struct OutputSpec {
  Path path;                     // the default is filled in; empty for verify
  bool named_as_folder = false;  // the user wrote it with a final slash
  std::uint64_t split_bytes = 0;
  RecipientSpec recipients;
  Path envelope;          // if it is not to have its usual place
  bool verifies = false;  // it is read back before it is published
  bool force = false;
  bool resume = false;
  bool updates = false;  // a finished tree is brought up to date; this sets `resume` too
  bool deletes = false;
  RecipientSpec first_recipients;  // those given to an update of a tree that exists, and must have the same
  bool sync = true;
  bool dry_run = false;
  mode_t public_mode = 0644;  // what the user's umask gives a new file

  [[nodiscard]] bool has_name() const { return !path.empty() && !is_standard(path); }
  // The names that the finished output may take.
  [[nodiscard]] Path target() const { return Path(path) += split_bytes != 0 ? ".parts" : ""; }
  // The name whose companions are its working files.
  [[nodiscard]] Path working_name() const { return split_bytes != 0 ? path : working_name_of(path); }
  [[nodiscard]] Path salvage_target() const { return Path(path) += ".salvaged"; }
};

enum class Form : std::uint8_t { file, parts, tree, stream };

// Where an output goes, and what it is.
struct OutputPlace {
  const OutputSpec& spec;
  Form form = Form::file;
  bool holds_plaintext = false;
  bool may_be_salvaged = false;  // then a file may take its salvage_target
  Path key_file{};               // the one in use, if the user named it
  Path rekeyed_from{};           // the data whose place it is meant to take

  [[nodiscard]] bool is_folder() const { return form == Form::parts || form == Form::tree; }
};

}  // namespace aes_cluster
