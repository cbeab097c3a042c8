#pragma once

#include <map>
#include <string>

#include "core/range.hpp"
#include "core/secret.hpp"

namespace aes_cluster {

// What a stopped job leaves for --resume. Three lines of text:
//
//   aes_cluster journal 1
//   {"id": ..., "settings": {...}, "header": HEX, "input": ..., "done": [[BEGIN, END], ...]}
//   HMAC-SHA-256, in hex, of the two lines above
//
// The HMAC's key is 32 bytes that HKDF-Expand with SHA-512 derives from the job's key, with the info string
// "aes_cluster journal key". A tree has no header and no ranges here, but a progress file. A job that
// compresses counts its input, in units of 16 KiB. It draws a new salt when it resumes, and until it has
// sealed the earlier frames again, `header` has up to 8 headers, the newest first.
struct Journal {
  std::string id;                               // of the partial output
  std::map<std::string, std::string> settings;  // those that shape the output
  std::string header;
  std::string input;  // the input's stamp
  RangeSet done;      // units that are durable in the partial output

  bool operator==(const Journal&) const = default;
};

std::string write_journal(const Journal& journal, const Key& key);

// `name` is what errors call the file.
Journal parse_journal(std::string_view text, const Key& key, std::string_view name);

bool is_journal_of_another_version(std::string_view text);

// The ID in a journal that has not been authenticated, or nothing. It serves only to find the partial output.
std::string id_in_journal(std::string_view text);

// Appends the third line to the first two.
std::string sign_journal(std::string lines, const Key& key);

}  // namespace aes_cluster
