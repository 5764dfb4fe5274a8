// How the tiles of a scan pass totals on. Each publishes its own, and the last child of a node in a tree publishes the
// node's. A tile then sums the earlier siblings of its ancestors: few steps, in an order that timing cannot change.
#pragma once

#include "evaluate_tree.h"
#include "exchange.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// A total that one block writes and others wait for. Each word carries its own flag, so no fence is needed.
template <class Total>
class Mailbox {
 public:
  __device__ void publish(const Total& total) {
    unsigned words[kWordsIn<Total>] = {};
    memcpy(words, &total, sizeof(Total));
    WEFT_UNROLL
    for (int i = 0; i < kWordsIn<Total>; ++i) slots_[i] = kIsSet | words[i];
  }

  __device__ void await(Total& total) const {
    unsigned words[kWordsIn<Total>];
    WEFT_UNROLL
    for (int i = 0; i < kWordsIn<Total>; ++i) {
      std::uint64_t slot = slots_[i];
      while (slot == 0) slot = slots_[i];
      words[i] = static_cast<unsigned>(slot);
    }
    memcpy(static_cast<void*>(&total), words, sizeof(Total));
  }

 private:
  static constexpr std::uint64_t kIsSet = std::uint64_t{1} << 32;
  volatile std::uint64_t slots_[kWordsIn<Total>];
};

/// The total of all tiles before `tile` in one column. Whole warps call it, each group of 2^radixBits threads for one
/// column. Node i of the column is `nodes[i * pitch]`; a column that does not exist has none.
template <class Reducer, class Total>
__device__ WEFT_INLINE Total carryInto(const Reducer& reducer, Mailbox<Total>* nodes, int pitch, Index tile,
                                       Index tiles, int radixBits, Total own) {
  const unsigned lastDigit = (1U << radixBits) - 1;
  const unsigned sibling = threadIdx.x & lastDigit;
  Total carry = reducer.start();
  for (bool completesNode = true;;
       nodes += nodes != nullptr ? tiles * pitch : 0, tiles >>= radixBits, tile >>= radixBits) {
    if (completesNode && sibling == 0 && nodes != nullptr) nodes[tile * pitch].publish(own);
    if (tile == 0) return carry;
    const unsigned digit = static_cast<unsigned>(tile) & lastDigit;
    Total earlier = reducer.start();
    if (sibling < digit && nodes != nullptr) nodes[(tile - digit + sibling) * pitch].await(earlier);
    mergeAcross(reducer, earlier, lastDigit, static_cast<Total*>(nullptr));
    reducer.merge(carry, earlier);
    reducer.merge(own, earlier);
    completesNode = completesNode && digit == lastDigit;
  }
}

}  // namespace weft::detail::gpu
#endif
