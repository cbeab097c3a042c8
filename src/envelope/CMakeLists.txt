aes_cluster_part(envelope
  SOURCES claim.cpp envelope_file.cpp envelope_lock.cpp envelope_writer.cpp inspection.cpp key_chooser.cpp
          key_holder.cpp key_record.cpp rewrap.cpp
  PUBLIC aes_cluster::archive)
