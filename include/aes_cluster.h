/* libaes_cluster: authenticated encryption of data in GPU or host memory, in the format that
 * `aes_cluster decrypt` reads. library.md, in the manual, has examples.
 *
 * Buffers may be in device, managed, pinned or pageable memory. `stream` is a cudaStream_t of the GPU that
 * holds them, or NULL. The work follows what is already queued there, and is done when the call returns.
 * With no buffer in device memory, the GPU is the stream's, or else the thread's current one, or else the one
 * that pinned the memory. Pageable buffers with a NULL stream wait for nothing.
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
  AES_CLUSTER_FAILED = 1,    /* the GPU, OpenSSL, memory or a file; the output must not be used */
  AES_CLUSTER_INVALID = 2,   /* an argument or a key file */
  AES_CLUSTER_WRONG_KEY = 3, /* or a wrong context, or a damaged header */
  AES_CLUSTER_DAMAGED = 4,   /* or truncated */
  AES_CLUSTER_STOPPED = 75   /* the caller's should_stop said so */
} aes_cluster_status;

typedef struct aes_cluster_key aes_cluster_key;
typedef struct aes_cluster_sealer aes_cluster_sealer;
typedef struct aes_cluster_opener aes_cluster_opener;
typedef struct aes_cluster_writer aes_cluster_writer;
typedef struct aes_cluster_reader aes_cluster_reader;
typedef struct aes_cluster_archive aes_cluster_archive;

const char* aes_cluster_version(void);

/* One line on this thread's latest failure, valid until its next. */
const char* aes_cluster_last_error(void);
/* What the program would advise for it, in terms of the program's options, or "". */
const char* aes_cluster_last_hint(void);
/* The errno behind it, or 0. */
int aes_cluster_last_errno(void);

/* Keys. Keep one for as long as it is needed: it also holds the GPU buffers that its calls reuse. */

/* 16 or 32 bytes; 24 will do for aes_cluster_ctr. */
aes_cluster_status aes_cluster_key_from_bytes(const void* bytes, size_t size, aes_cluster_key** key);
/* A NULL path means the file that the program would use. No key is ever created. */
aes_cluster_status aes_cluster_key_from_file(const char* path, aes_cluster_key** key);
/* Takes NULL too. Every copy, on host and GPU, is wiped once the key's sealers and openers have finished. */
void aes_cluster_key_free(aes_cluster_key* key);

/* How aes_cluster_seal, aes_cluster_open and aes_cluster_ctr check a GPU's results, in later calls with this
 * key. The file calls always check every byte. */
#define AES_CLUSTER_CHECK_EVERY_BYTE 0 /* the default: the GPU computes all of it twice */
#define AES_CLUSTER_CHECK_SAMPLE 1     /* twice as fast or more, but a rare fault can spoil the data unseen */
aes_cluster_status aes_cluster_key_set_checking(aes_cluster_key* key, int checking);

/* A message of `message_size` bytes becomes a file: the header, then its sealed slices in order.
 *
 * A slice is `size` bytes of the message from `offset`. It starts at a multiple of AES_CLUSTER_CHUNK_BYTES,
 * and ends at one or at the end of the message. An empty slice may lie anywhere. This gives its place in the
 * file. */
aes_cluster_status aes_cluster_locate(uint64_t message_size, uint64_t offset, uint64_t size,
                                      uint64_t* sealed_offset, uint64_t* sealed_size);

/* The calls for slices are aes_cluster_seal, aes_cluster_open and aes_cluster_ctr. They refuse compressed
 * data.
 *
 * The GPU that holds the input, or else the output, works on device or managed memory where it lies, if that
 * is aligned to 16 bytes. Any other buffer is copied through GPU memory, 16 MiB at a time. If both are
 * pageable, OpenSSL does the work on the calling thread, and CUDA is not started. A build without CUDA takes
 * only host memory and a NULL stream.
 *
 * A call cannot be captured in a CUDA graph. It leaves the thread's current GPU as it found it. A key keeps
 * about 32 MiB of GPU memory for each thread that is in a call at once, so free it before cudaDeviceReset. It
 * also remembers each header that it has met, at about 150 bytes each. */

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

/* Files. These calls read and write as the program does, on many threads, and a file is whole or absent.
 *
 * A chunk is done on the GPU if any of its bytes are in that GPU's memory, and otherwise on up to 16 cores. A
 * reader also takes compressed data, and checks a file of a tree against its manifest. With `force`, a new
 * file takes over the old one's permissions, group and ACL. `identities` alone do not choose the key of a new
 * file, and are refused. A stopped write cannot be resumed.
 *
 * A forked child may make calls on host memory, unless another thread was in a call at the time of the fork.
 * A large call may map its file. It then installs a handler for SIGBUS, so that a file that shrinks is an
 * error, and passes any other fault to the handler that was there before. */

/* Zero it, then set `size`. A NULL pointer to it means the same. Each list ends in NULL. */
typedef struct aes_cluster_file_options {
  size_t size;          /* sizeof(aes_cluster_file_options), so that later versions can add members */
  aes_cluster_key* key; /* if NULL, the key is found as the program finds it */
  /* These are the program's options of the same names. */
  const char* key_file;
  const char* context;
  const char* envelope;
  const char* const* identities;
  const char* const* recipients;
  const char* const* recipients_files;
  int passphrase;
  int force;
  int no_sync;
  /* These two may be NULL. They are called only during a call, on its thread.
   * The first is asked every few milliseconds, and ends the call by returning non-zero. The second gets the
   * program's warnings. Without it, the default key is never created, since nobody would be told of that. */
  int (*should_stop)(void* user);
  void (*warn)(const char* message, void* user);
  void* user;
} aes_cluster_file_options;

/* These may have any size and alignment, and each may be in another kind of memory. */
typedef struct aes_cluster_buffer {
  const void* data;
  size_t size;
} aes_cluster_buffer;

typedef struct aes_cluster_range {
  uint64_t offset; /* in the plaintext */
  void* data;      /* where its bytes go */
  size_t size;
} aes_cluster_range;

/* Writes the buffers, end to end, as one encrypted file. */
aes_cluster_status aes_cluster_write_file(const char* path, const aes_cluster_file_options* options,
                                          const aes_cluster_buffer* buffers, size_t count, void* stream);

/* The same for data in host memory whose size is not known at first. */
aes_cluster_status aes_cluster_writer_open(const char* path, const aes_cluster_file_options* options,
                                           aes_cluster_writer** writer);
aes_cluster_status aes_cluster_writer_append(aes_cluster_writer* writer, const void* data, size_t size);
/* Gives the file its name, unless an append has failed. Either way it frees the writer and sets it to NULL.
 */
aes_cluster_status aes_cluster_writer_finish(aes_cluster_writer** writer);
/* The same for data that may not be whole. The file takes `path`, a free name on the same file system, with
 * any envelope beside it. What has the name that the writer was opened with stays as it is. */
aes_cluster_status aes_cluster_writer_finish_as(aes_cluster_writer** writer, const char* path);
/* Frees the writer, and leaves nothing on the disk. Takes NULL too. */
void aes_cluster_writer_abandon(aes_cluster_writer* writer);

/* Opens a file or a folder of parts, and reads only its header. `size` is that of the plaintext. It is known
 * to be true only when a range that ends there has been read, which may be an empty one. */
aes_cluster_status aes_cluster_reader_open(const char* path, const aes_cluster_file_options* options,
                                           uint64_t* size, aes_cluster_reader** reader);
/* Reads only the chunks that hold the ranges, which may come in any order. Their buffers must not overlap. A
 * byte is put there only once it has been authenticated, so after a failure some are as they were. */
aes_cluster_status aes_cluster_read(aes_cluster_reader* reader, const aes_cluster_range* ranges, size_t count,
                                    void* stream);
/* Takes NULL too. */
void aes_cluster_reader_free(aes_cluster_reader* reader);

/* Archives. A tree or a pack is read where it lies, and any other encrypted file counts as a folder that
 * holds just that file. The entries are numbered from 0, which is the top folder. */

#define AES_CLUSTER_FOLDER 0
#define AES_CLUSTER_FILE 1 /* or a hard link to one */
#define AES_CLUSTER_LINK 2

/* Its texts last as long as the archive. */
typedef struct aes_cluster_entry {
  const char* path;   /* from the top folder, for which it is "" */
  const char* target; /* of a symbolic link, and otherwise "" */
  int kind;
  uint32_t mode; /* the permission bits */
  uint64_t size;
  int64_t modified; /* in seconds since 1970 */
  uint32_t modified_ns;
} aes_cluster_entry;

/* Opens the envelope, if there is one, and reads the list of entries. No later call does either again. */
aes_cluster_status aes_cluster_archive_open(const char* path, const aes_cluster_file_options* options,
                                            aes_cluster_archive** archive);
aes_cluster_status aes_cluster_archive_count(aes_cluster_archive* archive, uint64_t* count);
aes_cluster_status aes_cluster_archive_entry(aes_cluster_archive* archive, uint64_t number,
                                             aes_cluster_entry* entry);
/* Follows symbolic links within the archive, and one at the end of `path` only if `follow_last` is not 0.
 * Where there is no such entry, aes_cluster_last_errno is ENOENT, ENOTDIR or ELOOP. */
aes_cluster_status aes_cluster_archive_find(aes_cluster_archive* archive, const char* path, int follow_last,
                                            uint64_t* number);
/* How many entries a folder holds, and the numbers of the first `capacity` of them, ordered by name. */
aes_cluster_status aes_cluster_archive_list(aes_cluster_archive* archive, uint64_t folder, uint64_t* numbers,
                                            size_t capacity, uint64_t* count);
/* Opens a file for aes_cluster_read. Damage and missing parts fail only the reads that need them. The reader
 * may outlast the archive. */
aes_cluster_status aes_cluster_archive_reader(aes_cluster_archive* archive, uint64_t number, uint64_t* size,
                                              aes_cluster_reader** reader);
/* Takes NULL too. */
void aes_cluster_archive_free(aes_cluster_archive* archive);

/* The file calls keep their buffers for the next one, though no key. This frees those that are not in use.
 * Call it before cudaDeviceReset. */
void aes_cluster_release_buffers(void);

#ifdef __cplusplus
}
#endif

#endif
