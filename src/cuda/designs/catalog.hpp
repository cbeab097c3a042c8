#pragma once

// Every design, as the choices that make it. results/designs says where the papers leave one open.

#include "cuda/designs/blowfish.hpp"
#include "cuda/designs/byte_aes.hpp"
#include "cuda/designs/tiles.hpp"
#include "cuda/designs/word_aes.hpp"

namespace aes_cluster::designs {

struct Listing {
  std::string_view name;
  std::string_view summary;
  Mode mode;
  unsigned block_threads;
  PipelinePreset pipeline;
  // The papers launch a block for each tile. A persistent design launches only as many blocks as the GPU can
  // hold, and each takes many tiles, so it fills its tables only once.
  bool persistent = false;
  bool automatic = false;  // "auto" may take it for ECB
};

// Decrypting is void for a design that does counter mode alone.
template <class EncryptingKernel, class DecryptingKernel = void>
struct Code {
  using Encrypting = EncryptingKernel;
  using Decrypting = DecryptingKernel;
};

template <template <Direction> class Cipher, Access How>
using BothWays = Code<Tiled<Cipher<forward>, How>, Tiled<Cipher<inverse>, How>>;

template <Memory Place>
using BiagioFine = Code<Tiled<FineAes<PlainTables<forward, Place>>, Access::padded>>;
template <Memory Place, StateLayout Layout = StateLayout::interleaved>
using BiagioCoarse =
    Code<Tiled<CoarseAes<PlainTables<forward, Place>, Memory::constant, Layout>, Access::vectors>>;

using LiFirst =
    Code<Tiled<ByteAes<forward, Memory::global, Memory::global, Mixing::branching>, Access::bytes>>;
template <Access How, Mixing Mix, bool Tuned = false>
using Li = Code<Tiled<ByteAes<forward, Memory::constant, Memory::shared, Mix, Tuned>, How>>;

template <Direction Way>
using Le = CoarseAes<PlainTables<Way, Memory::global>, Memory::shared, StateLayout::contiguous>;
template <Direction Way>
using Replicated = CoarseAes<TablePerBank<Way, 4>, Memory::constant, StateLayout::registers>;
template <Direction Way>
using Striped = CoarseAes<StripedBoxes<Way>, Memory::constant, StateLayout::registers>;
template <Direction Way>
using Banked = CoarseAes<TablePerBank<Way, 1>, Memory::constant, StateLayout::registers>;
template <Direction Way>
using Pousa = ByteAes<Way, Memory::constant, Memory::constant, Mixing::branching>;

template <BoxLayout Layout>
using BlowfishCode = Code<Tiled<Blowfish<Layout>, Access::vectors>, Tiled<Blowfish<Layout>, Access::vectors>>;

// Calls visit(Listing, Code) for each. "auto" prefers the earlier.
template <class Visit>
void for_each_design(const Visit& visit) {
  // nvcc 12.0 does not see that these are used.
  [[maybe_unused]] constexpr Mode ctr = Mode::ctr, ecb = Mode::aes_ecb_encrypt,
                                  blowfish = Mode::blowfish_encrypt;
  [[maybe_unused]] constexpr PipelinePreset own{}, pageable{1, HostMemory::pageable}, pinned{1}, streamed{16};
  [[maybe_unused]] constexpr PipelinePreset serial{16, HostMemory::pinned, StreamOrder::serial};

  // clang-format off
  visit({"banked-aes", "AES with a T-table in each bank", ecb, 1024, own, true, true},
        BothWays<Banked, Access::vectors>{});
  visit({"banked-blowfish", "Blowfish with its S-boxes in each bank", blowfish, 1024, own, true, true},
        BlowfishCode<BoxLayout::banked>{});

  visit({"biagio-fine-shared", "Di Biagio: a thread for each column; shared T-tables", ctr, 256, pageable},
        BiagioFine<Memory::shared>{});
  visit({"biagio-fine-constant", "Di Biagio: a thread for each column; constant T-tables", ctr, 256, pageable},
        BiagioFine<Memory::constant>{});
  visit({"biagio-coarse-shared", "Di Biagio: a thread for each block; shared T-tables", ctr, 256, pageable},
        BiagioCoarse<Memory::shared>{});
  visit({"biagio-coarse-constant", "Di Biagio: a thread for each block; constant T-tables", ctr, 256, pageable},
        BiagioCoarse<Memory::constant>{});
  visit({"biagio-coarse-naive", "Di Biagio: coarse and shared, the state not interleaved", ctr, 256, pageable},
        BiagioCoarse<Memory::shared, StateLayout::contiguous>{});

  visit({"li-v0", "Li: byte-wise rounds, all in global memory", ctr, 256, pageable}, LiFirst{});
  visit({"li-v1", "Li: constant S-box, shared keys, pinned memory", ctr, 256, pinned},
        Li<Access::bytes, Mixing::branching>{});
  visit({"li-v2", "Li: coalesced access", ctr, 256, pinned}, Li<Access::vectors, Mixing::branching>{});
  visit({"li-v3.1", "Li: padding in place of a bounds test", ctr, 256, pinned},
        Li<Access::padded, Mixing::branching>{});
  visit({"li-v3.2", "Li: MixColumns without branches", ctr, 256, pinned}, Li<Access::padded, Mixing::masked>{});
  visit({"li-v4", "Li: unrolling and __ldg", ctr, 256, pinned}, Li<Access::padded, Mixing::masked, true>{});
  visit({"li-v5", "Li: 16 streams, one after another", ctr, 256, serial},
        Li<Access::padded, Mixing::masked, true>{});
  visit({"li-v5.1", "Li: 16 independent streams, fewer registers", ctr, 256, streamed},
        Li<Access::padded, Mixing::merged, true>{});

  visit({"le", "Le: global T-tables; round keys and state in shared memory", ecb, 256, pageable},
        BothWays<Le, Access::vectors>{});

  visit({"mukherjee-aes", "Mukherjee: T-tables replicated over the banks", ecb, 256, pageable},
        BothWays<Replicated, Access::vectors>{});
  visit({"mukherjee-aes-secure", "Mukherjee: entries computed from striped S-boxes", ecb, 256, pageable},
        BothWays<Striped, Access::vectors>{});
  visit({"mukherjee-blowfish", "Mukherjee: Blowfish with shared S-boxes", blowfish, 512, pageable, false, true},
        BlowfishCode<BoxLayout::shared>{});
  visit({"mukherjee-blowfish-secure", "Mukherjee: Blowfish with spread global S-boxes", blowfish, 512, pageable},
        BlowfishCode<BoxLayout::spread>{});

  visit({"pousa", "Pousa: byte-wise; constant keys and S-box; data staged in shared memory", ecb, 256, pageable},
        BothWays<Pousa, Access::staged>{});
  // clang-format on
}

}  // namespace aes_cluster::designs
