#include "outputs/output.hpp"
#include "tree/commit.hpp"

namespace aes_cluster {
namespace {

class TreePublisher final : public Publisher {
 public:
  TreePublisher(Claim& claim, std::shared_ptr<PartialTree> tree, WorkList& work, const OutputKey& key,
                TreePlan plan, Console& console)
      : tree_(std::move(tree)),
        plan_(std::move(plan)),
        key_(key),
        build_{work, plan_, *tree_, claim, console} {}

  [[nodiscard]] const TreeBuild& build() const { return build_; }

  void restart(std::uint64_t index, const Error& error) override { restart_file(build_, index, error); }

  std::vector<TreeChange> publish(const Outcome& outcome) override {
    tree_->names().is_encrypted ? commit_encrypted_tree(build_, key_, outcome.save_checkpoint)
                                : commit_plain_tree(build_, outcome.save_checkpoint);
    build_.claim.staging().discard();
    return plan_.reconciliation.changes(false);
  }

 private:
  std::shared_ptr<PartialTree> tree_;
  TreePlan plan_;
  const OutputKey& key_;
  TreeBuild build_;
};

}  // namespace

Output make_tree_output(Claim& claim, bool is_resumed, WorkList& work, const OutputKey& key, TreePlan plan,
                        Console& console) {
  PartialOutput partial = claim.partial();
  partial.adds_to_published = plan.adds_to_published;
  if (!is_resumed && mkdir(partial.path.c_str(), 0700) != 0) throw file_error(partial.name, "create it");
  const auto tree = std::make_shared<PartialTree>(partial, work);
  const auto publisher = std::make_shared<TreePublisher>(claim, tree, work, key, std::move(plan), console);
  prepare_partial_tree(publisher->build(), is_resumed);
  return {tree, publisher, partial};
}

}  // namespace aes_cluster
