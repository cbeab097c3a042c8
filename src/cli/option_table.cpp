#include "cli/option_table.hpp"

#include <algorithm>

namespace aes_cluster {
namespace {

constexpr unsigned bit(Command command) { return 1U << static_cast<unsigned>(command); }

constexpr unsigned encrypt = bit(Command::encrypt);
constexpr unsigned decrypt = bit(Command::decrypt);
constexpr unsigned verify = bit(Command::verify);
constexpr unsigned list = bit(Command::list);
constexpr unsigned mount = bit(Command::mount);
constexpr unsigned keygen = bit(Command::keygen);
constexpr unsigned inspect = bit(Command::inspect);
constexpr unsigned rewrap = bit(Command::rewrap);
constexpr unsigned rekey = bit(Command::rekey);
constexpr unsigned bench = bit(Command::bench);
constexpr unsigned tune = bit(Command::tune);
constexpr unsigned info = bit(Command::info);
constexpr unsigned one_key_jobs = encrypt | decrypt | verify;
constexpr unsigned jobs = one_key_jobs | rekey;
constexpr unsigned writers = encrypt | decrypt | rekey;

constexpr std::string_view basics = "Input, output and keys";
constexpr std::string_view sharing = "Keys for other people (these need the program age)";
constexpr std::string_view archives = "Archives (a pack is a whole folder in one encrypted tar)";
constexpr std::string_view long_jobs = "Long jobs";
constexpr std::string_view recovery = "Partial or damaged data";
constexpr std::string_view scripts = "Scripts";
constexpr std::string_view speed = "Speed (the defaults suit most machines)";
constexpr std::string_view search = "Narrowing the search";
constexpr std::string_view clusters = "Clusters (a rank is one process that srun or mpirun starts)";
constexpr std::string_view raw = "The raw format (as openssl enc writes it; it detects no damage)";
constexpr std::string_view study = "Study settings (a design is a GPU kernel from a published paper)";

// clang-format off
constexpr auto options = std::to_array<OptionSpec>({
    {basics, "input", "PATH", encrypt, "the file or folder to encrypt, or - for standard input"},
    {basics, "input", "PATH", decrypt | verify | inspect | rekey,
     "an encrypted file or folder, a folder of parts from --split, or - for standard input"},
    {basics, "input", "PATH", list, "an encrypted folder, a pack, or a pack's folder of parts"},
    {basics, "input", "PATH", mount | rewrap, "an encrypted file or folder, or a folder of parts from --split"},
    {basics, "at", "PATH", mount, "an empty folder, in which the data appears; it is created if there is none"},
    {basics, "output", "PATH", rekey, "where to write, or - for standard output"},
    {basics, "output", "PATH", encrypt,
     "where to write, or - for standard output; default: the input's name with .enc added"},
    {basics, "output", "PATH", decrypt,
     "where to write, or - for standard output; default: the input's name without .enc"},
    {basics, "output", "FILE", keygen,
     "the key file to create; default: $AES_CLUSTER_KEY_FILE, or else ~/.config/aes_cluster/key"},
    {basics, "output", "FILE", tune, "also save the configuration here; with -, print it and nothing else"},
    {basics, "against", "PATH", verify, "also compare with this original file or folder, or - for standard input"},
    {basics, "contents-only", "", verify,
     "do not compare the modes, owners, times, hard links, attributes and ACLs of a pack with the original"},
    {basics, "verify", "", encrypt | rekey,
     "before the output gets its name, read it back from the storage, open it on the CPU, and compare it with the input"},
    {basics, "key-file", "FILE", inspect, "a key to try; may be repeated. Default: your usual keys", true},
    {basics, "key-file", "FILE", rekey,
     "the file that holds the old key; default: $AES_CLUSTER_KEY_FILE, or else ~/.config/aes_cluster/key"},
    {basics, "new-key-file", "FILE", rekey, "the file that holds the new key; keygen makes one"},
    {basics, "key-file", "FILE", one_key_jobs | list | mount,
     "the file that holds the key; default: $AES_CLUSTER_KEY_FILE, or else ~/.config/aes_cluster/key"},
    {basics, "bits", "128|192|256", keygen, "the key's length; default: 256. Only the raw format takes 192"},
    {basics, "context", "TEXT", encrypt,
     "a label, such as a project's name, that decrypt must be given too; it is not stored, so keep it"},
    {basics, "context", "TEXT", decrypt | verify | list | mount | inspect | rewrap | rekey,
     "the label that encrypt was given, if any"},
    {basics, "new-context", "TEXT", rekey, "the output's label, which may be empty; default: the same as --context"},
    {basics, "files-from", "FILE", encrypt | verify | list,
     "of a folder or a pack, take only the paths that FILE lists, one on each line or separated by NUL"},
    {basics, "files-from", "FILE", decrypt,
     "of a folder or a pack, take only the paths that FILE lists, one on each line or separated by NUL. They may be "
     "added to a folder that exists, where nothing is replaced"},
    {basics, "exclude", "PATTERN", jobs | list,
     "of a folder or a pack, leave out what matches, as in .gitignore: '*.tmp' at any depth, /scratch at the top, "
     "cache/ for folders; may be repeated", true},
    {basics, "exclude-from", "FILE", jobs | list, "a list of such patterns, one on each line; may be repeated", true},
    {basics, "follow-links", "", encrypt, "in a folder, store what symbolic links point to, and not the links"},
    {basics, "follow-links", "", verify, "in the folder of --against, compare what symbolic links point to"},
    {basics, "force", "", writers, "replace an existing file, but never a key or a folder"},
    {basics, "dry-run", "", writers, "show the plan and the space that it needs, and write nothing"},
    {basics, "dry-run", "", verify, "show the plan, and stop there"},
    {basics, "only", "GROUP,...", bench,
     "what to measure; default: kernels, pipeline, designs, openssl and files, or on several ranks storage in place of "
     "files. storage copies a cold file on all ranks. transfers, baselines and leaks run only when named"},
    {basics, "size", "SIZE,...", bench,
     "how much data to measure with, such as 256M (powers of 1024); default: up to 1G, and for storage that much for each rank"},
    {basics, "size", "SIZE,...", tune,
     "how much data to tune for, such as 256M (powers of 1024); the configuration is for the last size"},
    {basics, "repeats", "N", bench | tune, "timed runs of each measurement; default: 5"},
    {basics, "directory", "PATH", bench, "the folder whose storage is measured; default: the current one"},
    {basics, "force", "", tune, "replace an existing --output"},

    {sharing, "recipient", "KEY", encrypt | rewrap | rekey,
     "an age or SSH public key; may be repeated. Only the recipients can open the output, and its envelope must "
     "travel with it", true},
    {sharing, "recipients-file", "FILE", encrypt | rewrap | rekey,
     "a list of such keys, one on each line; may be repeated", true},
    {sharing, "passphrase", "", encrypt | rewrap | rekey,
     "in place of recipients, ask on the terminal for a new passphrase"},
    {sharing, "passphrase", "", decrypt | verify | list | mount,
     "accepted; an envelope that has a passphrase asks for it anyway"},
    {sharing, "identity", "FILE", decrypt | verify | list | mount | inspect | rewrap | rekey,
     "a recipient's private key, which opens the input's envelope; may be repeated. Default: $AES_CLUSTER_IDENTITY", true},
    {sharing, "identity", "FILE", encrypt,
     "a private key that opens --key-file, if that is an age file, or the envelope of a folder for --update", true},
    {sharing, "envelope", "FILE", encrypt,
     "where to write the envelope; default: OUTPUT.key.age, or aes_cluster.key.age inside a folder. Standard "
     "output needs this"},
    {sharing, "envelope", "FILE", decrypt | verify | list | mount | inspect | rewrap,
     "where the envelope is; default: INPUT.key.age, or aes_cluster.key.age inside a folder"},
    {sharing, "envelope", "FILE", rekey,
     "with recipients, where to write the new envelope, and --key-file can name the old one; without, where the "
     "old one is"},

    {archives, "pack", "", encrypt,
     "write a folder as a pack, by default INPUT.tar.enc. It hides names and sizes, and keeps hard links, holes, "
     "attributes, ACLs and owners"},
    {archives, "compress", "", encrypt,
     "compress with zstd first, on the GPU where that is faster. Readers need no option; sizes then tell of the contents"},
    {archives, "compress-level", "N", encrypt, "compress on the cores at this level, from 1 to 22, for a smaller output"},
    {archives, "unpack", "", decrypt, "restore the folder in a pack; without this, the output is its tar"},
    {archives, "update", "", encrypt,
     "encrypt only what is new or changed since the output folder was written; --dry-run lists that"},
    {archives, "delete", "", encrypt, "with --update, also remove what has gone from the input, unless it is excluded"},
    {archives, "checksums", "FILE", encrypt | verify | rekey,
     "write the SHA-256 of each encrypted file or part to FILE, for sha256sum -c"},
    {archives, "plaintext-checksums", "FILE", encrypt | verify, "the same for each original file"},

    {long_jobs, "resume", "", writers, "continue a stopped job, or start afresh if there is none"},
    {long_jobs, "checkpoint-interval", "SECONDS", writers,
     "how often progress is saved for --resume; default: 30"},
    {long_jobs, "split", "SIZE", encrypt,
     "write parts of at most SIZE, such as 4G (powers of 1024), named OUTPUT.parts/000000, 000001, ..."},
    {long_jobs, "split", "SIZE", rekey, "write parts of at most SIZE, in OUTPUT.parts; default: as the input has them"},

    {recovery, "range", "START:LENGTH", decrypt,
     "decrypt only these bytes of the original, such as 4G:16M (powers of 1024)"},
    {recovery, "salvage", "", decrypt,
     "write what is intact of a damaged file to NAME.salvaged, with zeros for the rest. It does without a "
     "folder's manifest or a pack's index, if that is lost"},
    {recovery, "salvage", "", list, "do without a folder's manifest or a pack's index, if that is lost"},

    {scripts, "config", "FILE", jobs | list | mount | inspect | rewrap | bench,
     "read options from a YAML file, with lines such as 'threads: 4'; the command line wins"},
    {scripts, "json", "", jobs | rewrap, "print a summary as JSON on standard output"},
    {scripts, "json", "", list | inspect | bench | tune | info, "print the results as JSON instead of text"},
    {scripts, "quiet", "", jobs | rewrap, "show no progress and no summary"},
    {scripts, "quiet", "", mount, "do not say when the mount is ready"},
    {scripts, "quiet", "", list | keygen | inspect | info, "accepted, but changes nothing for this command"},
    {scripts, "quiet", "", bench | tune, "show no progress"},
    {scripts, "force", "", keygen, "accepted, but nothing ever replaces a key"},

    {speed, "backend", "auto|gpu|cpu", jobs,
     "where the cipher runs; auto starts on the CPU, and adds a GPU if the job is long enough to gain by it"},
    {speed, "threads", "N", jobs, "threads in each process; default: one for each of its cores, and at least 8 for direct I/O"},
    {speed, "threads", "N", bench, "threads for the CPU and file measurements; default: one for each core, and for storage the better of 2 and many"},
    {speed, "fragment-size", "SIZE", jobs | bench, "how much data is processed in one piece, such as 16M"},
    {speed, "streams", "N", jobs | bench, "how many such pieces are on the GPU at once"},
    {speed, "read-mode", "auto|pread|direct|mapped", jobs,
     "read through the page cache, directly from the storage, or in place through a memory map; MPI-IO ignores this"},
    {speed, "write-mode", "auto|pwrite|mapped|direct", writers,
     "write through the page cache with system calls or a memory map, or directly to the storage; MPI-IO "
     "ignores this"},
    {speed, "no-sync", "", writers,
     "do not wait for the disk; a crash can then lose the output, and the job cannot be resumed"},

    {search, "kernel", "NAME,...", tune, "try only these GPU kernels; info lists their names"},
    {search, "fragment-size", "SIZE", tune, "try only this size for the pieces that go to the GPU"},
    {search, "streams", "N", tune, "try only this number of pieces on the GPU at once"},

    {clusters, "io", "auto|mpiio|scatter|posix", jobs,
     "with auto, the ranks that share the files do the job; with mpiio or posix, all must share them; with scatter, "
     "only rank 0 opens them, and sends the data to the others, unprotected"},
    {clusters, "per-node", "", one_key_jobs,
     "run one job on each node, on what lies there; {node} in a path stands for the host's name"},
    {clusters, "stripe-count", "N", writers,
     "ask MPI-IO to spread the output over N storage targets (its striping_factor hint)"},
    {clusters, "stripe-size", "SIZE", writers,
     "ask MPI-IO for stripes of this size (its striping_unit hint); ranks divide the output at its multiples"},
    {clusters, "link-timeout", "SECONDS", jobs, "fail if another rank is silent for this long; default: 120"},

    {raw, "format", "cobblestone|raw", one_key_jobs | tune,
     "cobblestone, the default, detects damage and tampering; raw is the bare cipher"},
    {raw, "iv", "HEX", encrypt,
     "the first counter block, as 32 hex digits; using one twice with a key reveals both inputs"},
    {raw, "iv", "HEX", decrypt | verify, "the 32 hex digits that encrypt was given"},
    {raw, "cipher", "aes-ctr|aes-ecb|blowfish-ecb", one_key_jobs | tune,
     "default: aes-ctr; the others are for study and for old data"},

    {study, "timings", "FILE", jobs,
     "write the time of each phase to this HDF5 file; default under srun or mpirun: a new aes_cluster-*.h5"},
    {study, "timings", "FILE", bench, "also write the results to this HDF5 file"},
    {study, "no-timings", "", jobs | bench, "write no such file"},
    {study, "force", "", verify | bench, "replace an existing --timings file"},
    {study, "no-overlap", "", jobs, "run one phase (read, cipher, write, ...) at a time, so that their times add up"},
    {study, "kernel", "NAME", jobs, "the GPU kernel or design to use; info lists their names"},
    {study, "kernel", "NAME,...", bench, "the GPU kernels or designs to measure; info lists their names"},
    {study, "cipher", "aes-ctr|aes-ecb|blowfish-ecb", bench, "the cipher for the designs; default: each paper's own"},
    {study, "bits", "N", bench | tune, "the key's length: 128, 192 or 256 for AES, and 32 to 448 for Blowfish"},
    {study, "block-threads", "N", one_key_jobs, "threads in each CUDA block of a design: a multiple of 8, up to 1024"},
    {study, "block-threads", "N,...", bench | tune,
     "threads in each CUDA block of a design: multiples of 8, up to 1024"},
    {study, "multiprocessors", "N,...", bench, "run the designs on about this many of the GPU's multiprocessors"},
    {study, "host-memory", "pinned|pageable", jobs | bench,
     "the memory that the GPU copies from and to; default: pinned, or the design's own choice"},
    {study, "stream-order", "independent|serial", jobs | bench,
     "serial waits for each CUDA stream before it starts the next; default: independent, or the design's "
     "own choice"},
});
// clang-format on

// The parser reads a word before it knows the command, so an option is a switch for all commands or for none.
constexpr bool rows_of_one_option_agree() {
  for (const OptionSpec& one : options) {
    for (const OptionSpec& other : options) {
      if (&one == &other || one.name != other.name) continue;
      if ((one.commands & other.commands) != 0 || one.value.empty() != other.value.empty()) return false;
    }
  }
  return true;
}
static_assert(rows_of_one_option_agree());

}  // namespace

std::span<const OptionSpec> option_table() { return options; }

const OptionSpec* find_option(std::string_view name) {
  const auto* const found = std::ranges::find(options, name, &OptionSpec::name);
  return found == options.end() ? nullptr : found;
}

const OptionSpec* find_option(std::string_view name, Command command) {
  const auto* const found = std::ranges::find_if(
      options, [&](const OptionSpec& spec) { return spec.name == name && spec.serves(command); });
  return found == options.end() ? nullptr : found;
}

}  // namespace aes_cluster
