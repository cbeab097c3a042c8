#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <vector>

#include "core/error.hpp"

namespace aes_cluster {

// What --json prints: one object on standard output, whether the command succeeds or fails. Only the first
// call in a process prints.

using Json = nlohmann::ordered_json;

// Adds the exit code and the failures to `object`, and prints it. `error` is what ends the command, and
// `failures` are those of single entries that it sums up. With an `error`, it does not throw.
void print_json(Json object, const std::optional<Error>& error = {}, const std::vector<Error>& failures = {});

// The same for an object with a list that would be too large as Json. `entries` holds its elements as text,
// with commas between them.
void print_json_with_entries(Json object, std::string_view entries, const std::optional<Error>& error,
                             const std::vector<Error>& failures);

// Sets object[name] to a file's name. JSON has no way to write one that is not UTF-8, so that gets U+FFFD in
// it, and its bytes go in NAME_hex too.
void set_path(Json& object, const std::string& name, const std::string& path);
std::string json_text(const Json& value);

// Keeps a warning for the object. Any thread may call this.
void add_json_warning(std::string_view text);

// Covers the ways in which the process can end without unwinding.
void promise_json();

}  // namespace aes_cluster
