#include "job/key_service.hpp"

#include "core/serialize.hpp"

namespace aes_cluster {
namespace {

// A question is a text. Its answer is a text and then a Key, which does not go through a Serializer, whose
// memory is not wiped.
constexpr int question_tag = 0;
constexpr int answer_tag = 1;

// One for each member of KeyHolder.
enum class Question : std::uint8_t {
  has_own_key,
  has_identities,
  own_key,
  own_key_or_a_new_one,
  new_key,
  contents_of,
  recipients,
  job_key,
};

struct Answer {
  Key key{};
  bool flag = false;
  std::vector<std::string> texts{};
};

Answer answer_from(KeyHolder& keys, Question question, const std::string& envelope, const std::string& name) {
  const auto of_found = [](const FoundKey& found) { return Answer{found.key, found.from_envelope}; };
  switch (question) {
    case Question::has_own_key:
      return {.flag = keys.has_own_key()};
    case Question::has_identities:
      return {.flag = keys.has_identities()};
    case Question::own_key:
    case Question::own_key_or_a_new_one:
      return of_found(keys.own_key(question == Question::own_key_or_a_new_one));
    case Question::new_key:
      return of_found(keys.new_key());
    case Question::contents_of: {
      const EnvelopeContents contents = keys.contents_of(envelope, name);
      return {.key = contents.key, .texts = {contents.recipients_digest}};
    }
    case Question::recipients:
      return {.texts = keys.recipients()};
    case Question::job_key:
      break;
  }
  const KeyRecord record = keys.job_key();
  return {.key = record.job_key, .texts = {record.envelope}};
}

class RemoteKeys final : public KeyHolder {
 public:
  explicit RemoteKeys(Communicator& world) : world_(world) {}

  bool has_own_key() override { return ask(Question::has_own_key).flag; }
  bool has_identities() override { return ask(Question::has_identities).flag; }
  FoundKey own_key(bool may_create) override {
    return found(may_create ? Question::own_key_or_a_new_one : Question::own_key);
  }
  FoundKey new_key() override { return found(Question::new_key); }
  EnvelopeContents contents_of(const std::string& envelope, const std::string& name) override {
    const Answer answer = ask(Question::contents_of, envelope, name);
    return {answer.key, answer.texts.at(0)};
  }
  std::vector<std::string> recipients() override { return ask(Question::recipients).texts; }
  KeyRecord job_key() override {
    const Answer answer = ask(Question::job_key);
    return {answer.key, answer.texts.at(0)};
  }

 private:
  FoundKey found(Question question) {
    const Answer answer = ask(question);
    return {answer.key, answer.flag};
  }

  Answer ask(Question question, const std::string& envelope = "", const std::string& name = "") {
    world_.send_text(0, question_tag, serialize(question, envelope, name));
    const std::string text = world_.receive_text(0, answer_tag);
    Answer answer;
    world_.receive(0, answer_tag, object_bytes(answer.key));
    Deserializer reply(text);
    if (!reply.next<bool>()) throw reply.next<Error>();
    reply(answer.flag);
    reply(answer.texts);
    return answer;
  }

  Communicator& world_;
};

}  // namespace

void KeyService::serve(const std::stop_token& stop) try {
  while (!stop.stop_requested()) {
    const std::optional<int> rank = world_.sender_of_next(question_tag);
    rank ? answer(*rank) : std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
} catch (const std::exception&) {
  world_.give_up();  // or a rank would wait for its answer for ever
}

void KeyService::answer(int rank) {
  Question question{};
  std::string envelope, name;
  deserialize(world_.receive_text(rank, question_tag), question, envelope, name);
  Answer answer;
  std::string text;
  try {
    answer = answer_from(keys_, question, envelope, name);
    text = serialize(true, answer.flag, answer.texts);
  } catch (const std::exception&) {
    text = serialize(false, as_error(std::current_exception()));
  }
  world_.send_text(rank, answer_tag, text);
  world_.send(rank, answer_tag, object_bytes(answer.key));
}

std::unique_ptr<KeyHolder> make_remote_keys(Communicator& world) {
  return std::make_unique<RemoteKeys>(world);
}

}  // namespace aes_cluster
