#include "cli/command_table.hpp"

#include <algorithm>
#include <array>

#include "cli/commands.hpp"

namespace aes_cluster {
namespace {

constexpr auto commands = std::to_array<CommandSpec>({
    {.command = Command::encrypt,
     .name = "encrypt",
     .run = job_command,
     .summary = "encrypt a file, a folder or a pipe; --input alone does so too",
     .usage = "encrypt PATH [-o PATH] [OPTION...]",
     .description =
         "Encrypts a file, a folder with all that is in it, or standard input. The input is never changed, "
         "and the output gets its name only when it is complete. If you have no key yet, the first "
         "encryption creates one. Back it up: nothing can be decrypted without it.",
     .everyday_options = "output key-file recipient recipients-file verify compress pack split update delete "
                         "exclude resume force dry-run",
     .examples = "# Write big.bin.enc.\n"
                 "aes_cluster encrypt big.bin\n"
                 "# Encrypt a folder, or continue if this job was stopped before.\n"
                 "aes_cluster encrypt data --resume\n"
                 "# Bring data.enc up to date, and remove what has gone from data.\n"
                 "aes_cluster encrypt data --update --delete\n"
                 "# Write the folder as one file, data.tar.enc, which hides its names.\n"
                 "aes_cluster encrypt data --pack\n"
                 "# Encrypt a pipe.\n"
                 "gzip <big.bin | aes_cluster encrypt - -o big.gz.enc"},
    {.command = Command::decrypt,
     .name = "decrypt",
     .run = job_command,
     .summary = "get the original back",
     .usage = "decrypt PATH [-o PATH] [OPTION...]",
     .description =
         "Decrypts what encrypt wrote. It needs the same key, and the same --context if one was given. In "
         "the default format every byte is checked, and damaged or altered data is refused.",
     .everyday_options =
         "output key-file identity context unpack files-from exclude range salvage resume force",
     .examples = "aes_cluster decrypt big.bin.enc -o restored.bin\n"
                 "# Decrypt only the first kibibyte, to standard output.\n"
                 "aes_cluster decrypt big.bin.enc --range 0:1K -o -\n"
                 "# Restore the folder in a pack.\n"
                 "aes_cluster decrypt data.tar.enc --unpack -o unpacked"},
    {.command = Command::verify,
     .name = "verify",
     .run = job_command,
     .summary = "check that encrypted data is intact, without writing it out",
     .usage = "verify PATH [--against PATH] [OPTION...]",
     .description =
         "Decrypts in memory to check that every byte is intact, and lists any damage. No plaintext is "
         "written. Run it with --against before you delete an original.",
     .everyday_options = "against key-file identity context exclude checksums json",
     .examples = "aes_cluster verify big.bin.enc --against big.bin"},
    {.command = Command::list,
     .name = "list",
     .run = list_command,
     .summary = "show what an encrypted folder or a pack holds",
     .usage = "list PATH [--files-from FILE] [OPTION...]",
     .description =
         "Prints the type, permissions, size, time and path of each entry. It reads only a folder's manifest "
         "or "
         "a pack's index, so use verify to check the data. For a pack in parts, it also names the parts that "
         "hold each file, and all those that must be recalled from tape to unpack what it lists.",
     .everyday_options = "key-file identity context files-from exclude json",
     .examples = "aes_cluster list data.enc"},
    {.command = Command::mount,
     .name = "mount",
     .run = nullptr,
     .summary = "let any program read encrypted data where it lies",
     .usage = "mount PATH --at FOLDER [OPTION...] [-- COMMAND...]",
     .description = "Shows an encrypted file, folder or pack as a read-only folder that only you can enter. "
                    "No plaintext is written to a disk, and every byte is checked as it is read. With a "
                    "command, the mount lasts as long as that runs, and the tasks of a node share one mount. "
                    "The exit code is the command's, but never 0 if a read has failed. Without a command, "
                    "the mount lasts until Ctrl-C or fusermount3 -u. It needs FUSE, but no root.",
     .everyday_options = "at key-file identity context",
     .examples = "aes_cluster mount data.tar.enc --at view -- ls -lR view\n"
                 "# A single file appears under its plain name.\n"
                 "aes_cluster mount big.bin.enc --at view -- cmp view/big.bin big.bin"},
    {.command = Command::keygen,
     .name = "keygen",
     .run = keygen_command,
     .summary = "create a key file",
     .usage = "keygen [-o FILE] [--bits 128|192|256]",
     .description =
         "Creates a file with a new random key. It never replaces an existing file, and never prints the "
         "key. Back the file up: nothing that the key encrypts can be read without it.",
     .everyday_options = "output bits",
     .examples = "aes_cluster keygen -o project.key\n"
                 "aes_cluster encrypt big.bin --key-file project.key -o project.enc"},
    {.command = Command::inspect,
     .name = "inspect",
     .run = inspect_command,
     .summary = "tell what a file is, and which key opens it",
     .usage = "inspect [PATH] [OPTION...]",
     .description =
         "Tells what a file or folder is, and tries each key and identity on it. It reads only the header or "
         "the manifest, so use verify to check the data. Without a path, it shows the keys' fingerprints.",
     .everyday_options = "key-file identity context json",
     .examples = "aes_cluster inspect project.enc --key-file project.key\n"
                 "# Show the fingerprint of your usual key.\n"
                 "aes_cluster inspect"},
    {.command = Command::rewrap,
     .name = "rewrap",
     .run = rewrap_command,
     .summary = "change who can open the data, without touching it",
     .usage = "rewrap PATH --identity FILE --recipient KEY...",
     .description = "Replaces the envelope of data that was encrypted to recipients, by one for the "
                    "recipients that you name now. Name yourself too, if you still want to open it. This "
                    "does not shut out someone who has kept the old envelope or the key in it; rekey does.",
     .everyday_options = "identity recipient recipients-file passphrase",
     .examples = "age-keygen -o me.txt && age-keygen -o escrow.txt\n"
                 "age-keygen -y me.txt >team.txt\n"
                 "aes_cluster encrypt big.bin -o x.enc --recipients-file team.txt\n"
                 "age-keygen -y escrow.txt >>team.txt\n"
                 "aes_cluster rewrap x.enc --identity me.txt --recipients-file team.txt"},
    {.command = Command::rekey,
     .name = "rekey",
     .run = job_command,
     .summary = "encrypt data anew under another key, with no plaintext on disk",
     .usage = "rekey PATH -o PATH OPTION...",
     .description =
         "Opens encrypted data and seals it again in one pass, under a new key file or for recipients. "
         "Damaged data is refused. The input is never changed: delete it yourself, once you have checked the "
         "output.",
     .everyday_options = "output key-file identity new-key-file recipient recipients-file verify resume",
     .examples = "aes_cluster keygen -o new.key\n"
                 "aes_cluster rekey big.bin.enc -o new.enc --new-key-file new.key\n"
                 "aes_cluster rekey big.bin.enc -o y --recipients-file team.txt"},
    {.command = Command::bench,
     .name = "bench",
     .run = bench_command,
     .summary = "measure how fast this node's GPU, CPU and storage are",
     .usage = "bench [OPTION...]",
     .description = "Measures this node on generated data, or the storage on all ranks, and prints a table "
                    "of rates. It needs no key and no input. "
                    "Without a GPU, it leaves out the measurements that need one.",
     .everyday_options = "only size repeats directory json timings",
     .examples = "# Measure only the CPU and the storage of the current folder.\n"
                 "aes_cluster bench --only openssl,files --size 16M\n"
                 "# Find how fast four nodes can copy a file that no cache holds.\n"
                 "srun --nodes=4 aes_cluster bench --only storage --size 64M"},
    {.command = Command::tune,
     .name = "tune",
     .run = tune_command,
     .summary = "find the fastest settings for this node's GPU",
     .usage = "tune [--size SIZE] [-o FILE] [OPTION...]",
     .description =
         "Tries kernels, fragment sizes and numbers of streams on this node's GPU, and prints the fastest "
         "combination as a configuration that --config reads. It needs a GPU.",
     .everyday_options = "size output repeats force",
     .examples = "aes_cluster tune --size 1G -o tuned.yaml\n"
                 "aes_cluster encrypt big.bin --config tuned.yaml"},
    {.command = Command::info,
     .name = "info",
     .run = info_command,
     .summary = "show the build, the MPI ranks, the GPUs and the kernels",
     .usage = "info [--json]",
     .description =
         "Shows how the program was built, the host and GPU of each MPI rank, and the names that --kernel "
         "takes. Run it under srun or mpirun to check a launch before you start a long job.",
     .everyday_options = "json",
     .examples = "aes_cluster info\n"
                 "srun --nodes=4 aes_cluster info"},
});

constexpr bool rows_follow_the_enumeration() {
  for (std::size_t row = 0; row < commands.size(); ++row) {
    if (commands[row].command != static_cast<Command>(row)) return false;
  }
  return true;
}
static_assert(rows_follow_the_enumeration());

}  // namespace

std::span<const CommandSpec> command_table() { return commands; }

const CommandSpec& spec_of(Command command) { return commands.at(static_cast<std::size_t>(command)); }

const CommandSpec* find_command(std::string_view name) {
  const auto* const found = std::ranges::find(commands, name, &CommandSpec::name);
  return found == commands.end() ? nullptr : found;
}

}  // namespace aes_cluster
