#include "job/node_job.hpp"

#include <fmt/core.h>

#include "format/envelope.hpp"
#include "io/folder.hpp"
#include "io/publish.hpp"
#include "job/key_holder.hpp"

namespace aes_cluster {
namespace {

Path record_path(const JobSpec& spec) { return companion_of(spec.output.path, "finished"); }

// Offers the key of a finished job as the user's own, and no other.
class RecordedKey final : public KeyHolder {
 public:
  explicit RecordedKey(const Key& key) : key_(key) {}

  bool has_own_key() override { return true; }
  bool has_identities() override { return false; }
  FoundKey own_key(bool /*may_create*/) override { return {key_}; }
  Key key_in(const std::string& /*envelope*/, const std::string& name) override {
    throw Error(ErrorKind::wrong_key, name, "is the envelope of another job", "");
  }
  FoundKey new_key() override { throw std::logic_error("verify needs no new key"); }
  std::vector<std::string> recipients() override { return {}; }
  KeyRecord job_key() override { throw std::logic_error("verify needs no new key"); }

 private:
  Key key_;
};

// A pipe cannot be read again, and a range cannot be verified.
bool may_have_finished(const JobSpec& spec, const Error& error) {
  const auto input = status_of(spec.input.path);
  return spec.output.resume && error.kind() == ErrorKind::exists && !spec.input.range && input &&
         (S_ISREG(input->st_mode) || S_ISDIR(input->st_mode)) && name_exists(spec.output.target());
}

// It also lists the checksums that the finished job did not get to.
JobSpec verification_of(const JobSpec& job, Team& team) {
  JobSpec spec = job;
  spec.operation = Operation::verify;
  spec.input = {.path = job.input.path,
                .files_from = job.input.files_from,
                .against = job.output.target(),
                .envelope = job.output.envelope.empty() ? job.input.envelope : job.output.envelope};
  if (job.operation == Operation::encrypt) std::swap(spec.input.path, spec.input.against);
  spec.output = {};
  spec.output.dry_run = job.output.dry_run;
  spec.output.public_mode = job.output.public_mode;
  for (Path* list : {&spec.checksums, &spec.plaintext_checksums}) {
    bool is_there = false;
    team.lead([&] { is_there = name_exists(*list); });
    team.share(is_there);
    if (is_there) list->clear();
  }
  return spec;
}

JobResult verify_finished(const JobSpec& spec, Team& team, Console& console, const Gpus& gpus,
                          KeyHolder& keys) {
  std::optional<RecordedKey> recorded;
  team.lead([&] {
    if (!spec.output.recipients.given() || !name_exists(record_path(spec))) return;
    recorded.emplace(read_key_record(record_path(spec), keys.recipients(), keys.own_key(false).key).job_key);
  });
  JobResult result = run_job(verification_of(spec, team), team, console, gpus, recorded ? &*recorded : &keys);
  team.lead([&] {
    if (!result.failures.empty()) throw Error(result.failures.front());
  });
  if (!spec.output.dry_run)
    console.note(
        fmt::format("{} was finished already, and has been verified", spec.output.target().native()));
  result.resumed_bytes = result.bytes;
  result.space = 0;
  return result;
}

}  // namespace

JobResult run_node_job(const JobSpec& spec, Team& team, Console& console, const Gpus& gpus, KeyHolder& keys) {
  try {
    JobResult result = run_job(spec, team, console, gpus, &keys);
    team.lead([&] {
      if (result.key_record.empty() || !result.failures.empty() || spec.output.updates) return;
      write_whole(record_path(spec), bytes_of(result.key_record), 0600, {.replace = true});
    });
    return result;
  } catch (const SharedError& error) {
    bool verifies = false;
    team.lead([&] { verifies = may_have_finished(spec, error); });
    team.share(verifies);
    if (!verifies) throw;
  }
  try {
    return verify_finished(spec, team, console, gpus, keys);
  } catch (const SharedError& error) {
    if (error.code() == ExitCode::stopped) throw;
    const bool lacks_key = error.code() == ExitCode::wrong_key && spec.output.recipients.given();
    throw SharedError(
        {ErrorKind::exists, spec.output.target().native(),
         fmt::format("already exists, and does not pass as this job's output: {}", error.what()),
         lacks_key ? "add --identity, so that it can be verified, or move it away"
                   : "choose another name, or move it away"});
  }
}

void forget_finished_job(const JobSpec& spec) {
  if (spec.output.recipients.given() && !spec.output.dry_run) remove_tree(record_path(spec));
}

}  // namespace aes_cluster
