# The keys, the input and the output of one message. They need no MPI, so the library's file calls use them too.
aes_cluster_part(job_files
  SOURCES checkpoint.cpp damage.cpp envelope_lock.cpp key_chooser.cpp key_holder.cpp key_record.cpp manifest_file.cpp
          protection.cpp work_list.cpp
          inputs/file_input.cpp inputs/parts_folder.cpp inputs/parts_input.cpp inputs/single_message.cpp
          outputs/envelope_output.cpp outputs/file_output.cpp outputs/output_errors.cpp outputs/staged_output.cpp
  PUBLIC aes_cluster::engine aes_cluster::format aes_cluster::io aes_cluster::keys aes_cluster::pipeline)

if(NOT AES_CLUSTER_PROGRAM)
  return()
endif()

aes_cluster_part(job
  SOURCES checksums.cpp inspection.cpp item_reports.cpp job.cpp key_service.cpp large_items.cpp late_gpu.cpp
          listing.cpp node_job.cpp other_nodes.cpp pass.cpp read_back.cpp rewrap.cpp runner.cpp seams.cpp
          shared_plan.cpp shares.cpp small_items.cpp spec.cpp tree_differences.cpp workers.cpp
          inputs/encrypted_tree_input.cpp inputs/input.cpp inputs/interrupted_update.cpp inputs/listed_entries.cpp
          inputs/pack_input.cpp inputs/packing_input.cpp inputs/pipe_input.cpp inputs/plain_tree_input.cpp
          inputs/stored_pack.cpp inputs/strangers_tree.cpp inputs/tree_input.cpp
          outputs/comparison.cpp outputs/deletion.cpp outputs/digesting_output.cpp outputs/encrypted_tree_output.cpp
          outputs/found_folders.cpp outputs/name_collisions.cpp outputs/output.cpp outputs/pack_extras.cpp
          outputs/parts_output.cpp outputs/pipe_comparison.cpp outputs/plain_tree_output.cpp
          outputs/stream_output.cpp outputs/tree_output.cpp outputs/updated_tree_output.cpp
  PUBLIC aes_cluster::job_files aes_cluster::cuda aes_cluster::mpi aes_cluster::pack)
