aes_cluster_part(job
  SOURCES checkpoint.cpp damage.cpp inspection.cpp item_reports.cpp job.cpp envelope_lock.cpp key_chooser.cpp key_record.cpp large_items.cpp
          read_back.cpp rewrap.cpp manifest_file.cpp
          pass.cpp protection.cpp runner.cpp seams.cpp small_items.cpp tree_differences.cpp work_list.cpp
          shares.cpp late_gpu.cpp workers.cpp checksums.cpp listing.cpp spec.cpp
          inputs/interrupted_update.cpp inputs/listed_entries.cpp inputs/pack_input.cpp inputs/packing_input.cpp
          inputs/parts_folder.cpp inputs/stored_pack.cpp
          inputs/encrypted_tree_input.cpp inputs/file_input.cpp inputs/input.cpp inputs/parts_input.cpp
          inputs/pipe_input.cpp inputs/plain_tree_input.cpp inputs/single_message.cpp inputs/tree_input.cpp
          inputs/strangers_tree.cpp outputs/envelope_output.cpp outputs/pipe_comparison.cpp
          outputs/comparison.cpp outputs/encrypted_tree_output.cpp outputs/file_output.cpp
          outputs/name_collisions.cpp outputs/output.cpp outputs/parts_output.cpp
          outputs/plain_tree_output.cpp outputs/staged_output.cpp outputs/stream_output.cpp
          outputs/tree_output.cpp outputs/deletion.cpp outputs/digesting_output.cpp outputs/pack_extras.cpp
          outputs/found_folders.cpp outputs/updated_tree_output.cpp
  PUBLIC aes_cluster::core aes_cluster::cuda aes_cluster::format aes_cluster::io aes_cluster::keys
         aes_cluster::mpi aes_cluster::pack aes_cluster::pipeline
  PRIVATE aes_cluster::engine)
