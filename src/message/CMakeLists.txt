aes_cluster_part(message
  SOURCES chunk_reader.cpp header_copy.cpp item_reader.cpp last_part_note.cpp message_data.cpp message_writer.cpp
          partial_output.cpp stored_message.cpp unreadable.cpp
  PUBLIC aes_cluster::io aes_cluster::pipeline)
