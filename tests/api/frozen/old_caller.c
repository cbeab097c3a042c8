/* A program as it was written for version 0.1.0 of the library. The header beside it is that version's, and
 * neither file may change. It calls every function of that version, on host memory.
 *
 *   old_caller seal PLAIN SEALED | open SEALED PLAIN | ctr INPUT OUTPUT
 *
 * It exits with the status of the first call that fails, or with 100 for a failure of its own. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "aes_cluster.h"

enum { own_failure = 100, most_bytes = 1 << 20 };

static const char context[] = "old caller";
static uint8_t input[most_bytes], output[2 * most_bytes];

static void require(int condition, const char* action) {
  if (condition) return;
  fprintf(stderr, "old_caller: cannot %s\n", action);
  exit(own_failure);
}

static void check(aes_cluster_status status) {
  if (status == AES_CLUSTER_OK) return;
  fprintf(stderr, "old_caller: %s\n", aes_cluster_last_error());
  exit((int)status);
}

static aes_cluster_key* usual_key(void) {
  aes_cluster_key* key = NULL;
  check(aes_cluster_key_from_file(NULL, &key));
  return key;
}

/* Seals one slice into its place in the file, and returns where it ends there. */
static size_t seal_slice(aes_cluster_sealer* sealer, size_t message_size, size_t offset, size_t size) {
  uint64_t at = 0, sealed_size = 0;
  check(aes_cluster_locate(message_size, offset, size, &at, &sealed_size));
  check(aes_cluster_seal(sealer, offset, input + offset, size, output + at, sealed_size, NULL));
  return at + sealed_size;
}

/* One key handle begins the message and seals its first chunk. Another joins it, as a second rank would. */
static size_t seal_message(size_t size) {
  aes_cluster_key *first_key = usual_key(), *second_key = usual_key();
  aes_cluster_sealer *first = NULL, *second = NULL;
  require(size > AES_CLUSTER_CHUNK_BYTES, "cut so short an input into two slices");
  check(aes_cluster_seal_begin(first_key, context, size, output, &first));
  check(aes_cluster_seal_join(second_key, context, size, output, &second));
  seal_slice(first, size, 0, AES_CLUSTER_CHUNK_BYTES);
  const size_t end = seal_slice(second, size, AES_CLUSTER_CHUNK_BYTES, size - AES_CLUSTER_CHUNK_BYTES);
  check(aes_cluster_seal_finish(&first));
  check(aes_cluster_seal_finish(&second));
  aes_cluster_key_free(first_key);
  aes_cluster_key_free(second_key);
  return end;
}

/* Prints the number of the first damaged chunk, if there is one. */
static size_t open_message(size_t file_size) {
  aes_cluster_key* key = usual_key();
  aes_cluster_opener* opener = NULL;
  uint64_t size = 0, first_damaged = 0, damaged_count = 0;
  check(aes_cluster_open_begin(key, context, input, file_size, &size, &opener));
  const aes_cluster_status status = aes_cluster_open(
      opener, 0, input + AES_CLUSTER_HEADER_BYTES, file_size - AES_CLUSTER_HEADER_BYTES, output, size, NULL);
  if (status != AES_CLUSTER_DAMAGED) check(status);
  check(aes_cluster_damaged_chunks(opener, &first_damaged, 1, &damaged_count));
  if (damaged_count != 0) require(printf("%llu\n", (unsigned long long)first_damaged) > 0, "print");
  aes_cluster_key_free(key);
  check(aes_cluster_open_finish(&opener));
  return size;
}

/* The key is the bytes 00, 01, 02 and so on, and the IV is zeros. The second call starts inside a block. */
static size_t run_ctr(size_t size) {
  const uint8_t iv[AES_CLUSTER_IV_BYTES] = {0};
  const size_t first_size = 21;
  uint8_t bytes[32];
  aes_cluster_key* key = NULL;
  require(size > first_size, "cut so short an input in two");
  for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = (uint8_t)i;
  check(aes_cluster_key_from_bytes(bytes, sizeof bytes, &key));
  check(aes_cluster_ctr(key, iv, 0, input, output, first_size, NULL));
  check(
      aes_cluster_ctr(key, iv, first_size, input + first_size, output + first_size, size - first_size, NULL));
  aes_cluster_key_free(key);
  return size;
}

int main(int argc, char** argv) {
  require(argc == 4, "run without a command, an input and an output");
  require(strlen(aes_cluster_version()) != 0, "learn the library's version");
  FILE* file = fopen(argv[2], "rb");
  require(file != NULL, "open the input");
  const size_t input_size = fread(input, 1, sizeof input, file);
  require(feof(file) && fclose(file) == 0, "read all of the input");

  const size_t output_size = strcmp(argv[1], "seal") == 0   ? seal_message(input_size)
                             : strcmp(argv[1], "open") == 0 ? open_message(input_size)
                                                            : run_ctr(input_size);
  file = fopen(argv[3], "wb");
  require(file != NULL, "create the output");
  require(fwrite(output, 1, output_size, file) == output_size && fclose(file) == 0, "write the output");
  return 0;
}
