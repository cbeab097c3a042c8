#include "job/listing.hpp"

#include "job/inputs/input.hpp"
#include "job/inputs/listed_entries.hpp"
#include "job/key_chooser.hpp"

namespace aes_cluster {

Listing::Listing(const JobSpec& spec, Console& console) {
  const Path& path = spec.input.path;
  KeyChooser keys(spec, console);
  if (find_input_kind(spec) == InputKind::tree) {
    const Folder tree(path);
    const JobKey key =
        keys.for_input(envelope_of(path), [&] { return first_header_of_tree(tree, spec.input); });
    work_ = list_encrypted_tree(tree, spec.input, key, console);
  } else {
    pack_.emplace(path).check_exists();
    const JobKey key = keys.for_input(envelope_of(path), [&] { return FirstHeader::of(path); });
    work_ = pack_->list(key, spec.input.salvage, false, console);
  }
  select_entries(work_, spec.input);
}

RangeSet Listing::parts_to_recall() const {
  RangeSet parts;
  for (const Range sealed : pack_->listed_from().ranges()) parts.add(pack_->parts_of(sealed));
  for (std::uint64_t i = 0; i < work_.size(); ++i) {
    if (!work_.items[i].skipped()) parts.add(parts_of(i));
  }
  return parts;
}

}  // namespace aes_cluster
