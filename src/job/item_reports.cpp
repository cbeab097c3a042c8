#include "job/item_reports.hpp"

namespace aes_cluster {

void ItemReports::written(std::uint64_t index, Range units) {
  const std::lock_guard lock(mutex_);
  written_[index].add(units);
}

void ItemReports::collect(Team& team, WorkList& work) {
  for (const auto& [index, units] : std::exchange(written_, {})) add(Kind::written, index, units);
  for (const std::string& reports : team.communicator().gather(std::exchange(reports_, {}).take())) {
    for (Deserializer report(reports); !report.empty();) apply(report, work);
  }
}

bool ItemReports::completes_unit(std::uint64_t index, std::uint64_t unit, Half half) {
  if (lone_halves_.erase({index, unit, half == Half::first ? Half::second : Half::first}) != 0) return true;
  lone_halves_.emplace(index, unit, half);
  return false;
}

void ItemReports::apply(Deserializer& report, WorkList& work) {
  const auto kind = report.next<Kind>();
  const auto index = report.next<std::uint64_t>();
  Item& item = work.items.at(index);
  const bool alive = !item.skipped() && item.state != State::disproved;
  switch (kind) {
    case Kind::written:
      if (const auto units = report.next<RangeSet>(); alive) work.manifest.partial[index].add(units);
      return;
    case Kind::half_written: {
      const auto unit = report.next<std::uint64_t>();
      if (completes_unit(index, unit, report.next<Half>()) && alive)
        work.manifest.partial[index].add({unit, unit + 1});
      return;
    }
    case Kind::done:
      if (auto header = report.next<std::string>(); alive) {
        work.manifest.entries[index].data = std::move(header);
        work.manifest.partial.erase(index);
        work.leftovers.erase(index);
        item.state = State::done;
      }
      return;
    case Kind::compressed:
      if (const auto stream_bytes = report.next<std::uint64_t>(); alive) {
        work.manifest.entries[index].coding = Coding::compressed;
        work.manifest.entries[index].stream_bytes = stream_bytes;
      }
      return;
    case Kind::flawed: {
      const auto flaw = report.next<Error>();
      findings.flaws.emplace(flaw.what(), flaw);
      return;
    }
    case Kind::damaged:
      return findings.damaged[index].add(report.next<RangeSet>());
    case Kind::unreadable: {
      RangeSet& chunks = findings.unreadable[report.next<std::string>()];
      const auto chunk = report.next<std::uint64_t>();
      return chunks.add({chunk, chunk + 1});
    }
    case Kind::doubtful:
      findings.doubtful.insert(index);
      return;
    case Kind::failed:
      return work.fail(index, report.next<Error>());
    case Kind::disproved:
      findings.disproofs.emplace(index, report.next<Error>());
      if (alive) item.state = State::disproved;
      return;
  }
}

}  // namespace aes_cluster
