aes_cluster_part(tree
  SOURCES commit.cpp commit_encrypted.cpp commit_plain.cpp deletion.cpp entry_maker.cpp exclusions.cpp
          found_folders.cpp hard_links.cpp incomplete_mark.cpp links.cpp name_collisions.cpp original.cpp
          pack_extras.cpp partial_tree.cpp published_tree.cpp reconcile.cpp scan.cpp selection.cpp sieve.cpp
          survey.cpp update_guards.cpp verdict.cpp work_list.cpp
  PUBLIC aes_cluster::envelope)
