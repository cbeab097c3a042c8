/* libaes_cluster: authenticated encryption of data in GPU or host memory, in the format that
 * `aes_cluster decrypt` reads. library.md, in the manual, has examples.
 *
 * Buffers may be in device, managed, pinned or pageable memory. `stream` is a cudaStream_t of the GPU that
 * holds them, or NULL. The work follows what is already queued there, and is done when the call returns.
 * Two exceptions: with no buffer in device memory the GPU is the thread's current one, so a new thread must
 * call cudaSetDevice first; and two pageable buffers with a NULL stream wait for nothing.
 *
 * Any number of threads may use a handle at once, except while it is finished or freed.
 * Make no call once the process has begun to exit: not from atexit, nor from a static destructor.
 * Nothing is printed, and MPI is not used. */

#ifndef AES_CLUSTER_H
#define AES_CLUSTER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AES_CLUSTER_HEADER_BYTES 56
#define AES_CLUSTER_CHUNK_BYTES 16384
#define AES_CLUSTER_IV_BYTES 16

/* The program's exit codes. Later versions may add to them: all but AES_CLUSTER_OK are failures. */
typedef enum aes_cluster_status {
  AES_CLUSTER_OK = 0,
  AES_CLUSTER_FAILED = 1,    /* the GPU, OpenSSL or memory; the output must not be used */
  AES_CLUSTER_INVALID = 2,   /* an argument or a key file */
  AES_CLUSTER_WRONG_KEY = 3, /* or a wrong context, or a damaged header */
  AES_CLUSTER_DAMAGED = 4    /* or truncated */
} aes_cluster_status;

typedef struct aes_cluster_key aes_cluster_key;
typedef struct aes_cluster_sealer aes_cluster_sealer;
typedef struct aes_cluster_opener aes_cluster_opener;

const char* aes_cluster_version(void);

/* One line on this thread's latest failure, valid until its next. */
const char* aes_cluster_last_error(void);

/* Keys. Keep one for as long as it is needed: it also holds the GPU buffers that its calls reuse. */

/* 16 or 32 bytes; 24 will do for aes_cluster_ctr. */
aes_cluster_status aes_cluster_key_from_bytes(const void* bytes, size_t size, aes_cluster_key** key);
/* A NULL path means the file that the program would use. No key is ever created. */
aes_cluster_status aes_cluster_key_from_file(const char* path, aes_cluster_key** key);
/* Takes NULL too. Every copy, on host and GPU, is wiped once the key's sealers and openers have finished. */
void aes_cluster_key_free(aes_cluster_key* key);

/* A message of `message_size` bytes becomes a file: the header, then its sealed slices in order.
 *
 * A slice is `size` bytes of the message from `offset`. It starts at a multiple of AES_CLUSTER_CHUNK_BYTES,
 * and ends at one or at the end of the message. An empty slice may lie anywhere. This gives its place in the
 * file. */
aes_cluster_status aes_cluster_locate(uint64_t message_size, uint64_t offset, uint64_t size,
                                      uint64_t* sealed_offset, uint64_t* sealed_size);

/* Sealing. `context` is the program's --context; NULL is the same as "". */

/* Starts a new message under a fresh random salt, and fills in its header, in host memory. */
aes_cluster_status aes_cluster_seal_begin(aes_cluster_key* key, const char* context, uint64_t message_size,
                                          uint8_t header[AES_CLUSTER_HEADER_BYTES],
                                          aes_cluster_sealer** sealer);
/* Takes part in a message that another process has just begun. Refuses a header that `key` has begun, joined
 * or opened before. All processes must give the same `message_size`, and no two may seal the same chunk. Only
 * the caller can see to that. */
aes_cluster_status aes_cluster_seal_join(aes_cluster_key* key, const char* context, uint64_t message_size,
                                         const uint8_t header[AES_CLUSTER_HEADER_BYTES],
                                         aes_cluster_sealer** sealer);
/* Seals one slice, unless this sealer has been given any of it before. `sealed_size` is at least what
 * aes_cluster_locate says. The buffers must not overlap. */
aes_cluster_status aes_cluster_seal(aes_cluster_sealer* sealer, uint64_t offset, const void* plain,
                                    size_t plain_size, void* sealed, size_t sealed_size, void* stream);
/* Frees the sealer and sets it to NULL. Repeats the first failure of aes_cluster_seal on it, if any. */
aes_cluster_status aes_cluster_seal_finish(aes_cluster_sealer** sealer);

/* Opening. A message is known to be whole only when the slice that ends it has opened. */

/* `file_size` counts the header. */
aes_cluster_status aes_cluster_open_begin(aes_cluster_key* key, const char* context,
                                          const uint8_t header[AES_CLUSTER_HEADER_BYTES], uint64_t file_size,
                                          uint64_t* message_size, aes_cluster_opener** opener);
/* Opens the slice of `plain_size` bytes from `offset`; otherwise as aes_cluster_seal. On AES_CLUSTER_DAMAGED,
 * the chunks that failed are zeros and the others are authentic. */
aes_cluster_status aes_cluster_open(aes_cluster_opener* opener, uint64_t offset, const void* sealed,
                                    size_t sealed_size, void* plain, size_t plain_size, void* stream);
/* How many chunks have failed so far, and the numbers in the message of the first `capacity` of them. */
aes_cluster_status aes_cluster_damaged_chunks(aes_cluster_opener* opener, uint64_t* chunks, size_t capacity,
                                              uint64_t* count);
/* Frees the opener and sets it to NULL. Repeats the first failure of aes_cluster_open on it, if any. */
aes_cluster_status aes_cluster_open_finish(aes_cluster_opener** opener);

/* AES-CTR as `openssl enc` does it, from any byte `offset` of the keystream; `input` may equal `output`.
 * Nothing is authenticated, and nothing stops an IV from being used twice, which gives away both texts. */
aes_cluster_status aes_cluster_ctr(aes_cluster_key* key, const uint8_t iv[AES_CLUSTER_IV_BYTES],
                                   uint64_t offset, const void* input, void* output, size_t size,
                                   void* stream);

#ifdef __cplusplus
}
#endif

#endif
