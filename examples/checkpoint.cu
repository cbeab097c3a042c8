// Writes a field that is spread over the GPUs of an MPI job as one encrypted file. No plaintext is written,
// and no rank handles another's part.
//
//   aes_cluster keygen
//   mpirun -n 4 checkpoint field.enc 1000000
//   aes_cluster decrypt --input field.enc

#include <aes_cluster.h>
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

namespace {

// MPI's own errors end the job by default.
void require(bool succeeded, const char* cause) {
  if (succeeded) return;
  std::fprintf(stderr, "checkpoint: %s\n", cause);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }
void check(aes_cluster_status status) { require(status == AES_CLUSTER_OK, aes_cluster_last_error()); }
void check_system(bool succeeded) { require(succeeded, std::strerror(errno)); }

// One rank's part of the field.
struct Part {
  uint64_t field_bytes;
  uint64_t offset;
  uint64_t bytes;
  double* values;  // in GPU memory
};

// Each part is a slice of the message, so it must start on a chunk.
Part allocate_part(uint64_t field_bytes, int rank, int ranks) {
  const uint64_t chunks = field_bytes / AES_CLUSTER_CHUNK_BYTES + 1;
  const auto start = [&](int of) {
    return std::min(field_bytes, chunks * of / ranks * AES_CLUSTER_CHUNK_BYTES);
  };
  Part part{field_bytes, start(rank), start(rank + 1) - start(rank), nullptr};
  check(cudaMalloc(&part.values, part.bytes));
  return part;
}

// Stands for the simulation: each value is its own index in the field.
__global__ void simulate(Part part) {
  for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < part.bytes / sizeof(double);
       i += gridDim.x * blockDim.x) {
    part.values[i] = static_cast<double>(part.offset / sizeof(double) + i);
  }
}

void choose_gpu() {
  MPI_Comm node;
  int place = 0, gpus = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &place);
  MPI_Comm_free(&node);
  check(cudaGetDeviceCount(&gpus));
  check(cudaSetDevice(place % gpus));
}

void write_at(int file, uint64_t offset, const uint8_t* bytes, uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const ssize_t written = pwrite(file, bytes + done, size - done, static_cast<off_t>(offset + done));
    check_system(written > 0);
    done += written;
  }
}

void write_part(int file, aes_cluster_sealer* sealer, const Part& part, cudaStream_t stream) {
  uint64_t sealed_offset = 0, sealed_bytes = 0;
  check(aes_cluster_locate(part.field_bytes, part.offset, part.bytes, &sealed_offset, &sealed_bytes));
  if (sealed_bytes == 0) return;
  uint8_t* sealed = nullptr;
  check(cudaMallocHost(&sealed, sealed_bytes));
  check(aes_cluster_seal(sealer, part.offset, part.values, part.bytes, sealed, sealed_bytes, stream));
  write_at(file, sealed_offset, sealed, sealed_bytes);
  check(cudaFreeHost(sealed));
}

// Call it for each checkpoint: every message has a salt of its own.
void write_checkpoint(const std::string& path, aes_cluster_key* key, const Part& part, int rank,
                      cudaStream_t stream) {
  const std::string partial = path + ".partial";
  uint8_t header[AES_CLUSTER_HEADER_BYTES];
  aes_cluster_sealer* sealer = nullptr;
  int file = -1;
  if (rank == 0) {
    check(aes_cluster_seal_begin(key, nullptr, part.field_bytes, header, &sealer));
    check_system((file = open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600)) >= 0);
    write_at(file, 0, header, sizeof header);
  }
  MPI_Bcast(header, sizeof header, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank != 0) {
    check(aes_cluster_seal_join(key, nullptr, part.field_bytes, header, &sealer));
    check_system((file = open(partial.c_str(), O_WRONLY)) >= 0);
  }
  write_part(file, sealer, part, stream);
  check(aes_cluster_seal_finish(&sealer));
  check_system(fsync(file) == 0 && close(file) == 0);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 0) return;
  check_system(std::rename(partial.c_str(), path.c_str()) == 0);
  const int folder = open(std::filesystem::absolute(path).parent_path().c_str(), O_RDONLY);
  check_system(folder >= 0 && fsync(folder) == 0 && close(folder) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  require(argc == 3 && std::atoll(argv[2]) > 0, "usage: checkpoint FILE NUMBER_OF_VALUES");

  choose_gpu();
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  aes_cluster_key* key = nullptr;
  check(aes_cluster_key_from_file(nullptr, &key));
  const Part part = allocate_part(std::atoll(argv[2]) * sizeof(double), rank, ranks);

  simulate<<<256, 256, 0, stream>>>(part);
  check(cudaGetLastError());
  write_checkpoint(argv[1], key, part, rank, stream);

  aes_cluster_key_free(key);
  check(cudaFree(part.values));
  check(cudaStreamDestroy(stream));
  MPI_Finalize();
}
