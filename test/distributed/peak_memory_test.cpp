// The linker sends this program's calls of malloc and free, and so all of weft's tensors, through the counters.
#include <malloc.h>

#include "support.h"

namespace {
thread_local weft::Index liveBytes = 0;
thread_local weft::Index peakBytes = 0;
thread_local weft::Index largestBlock = 0;
}  // namespace

extern "C" {
void* __real_malloc(std::size_t bytes);
void __real_free(void* block);

void* __wrap_malloc(std::size_t bytes) {
  void* block = __real_malloc(bytes);
  const auto size = static_cast<weft::Index>(malloc_usable_size(block));
  peakBytes = std::max(peakBytes, liveBytes += size);
  largestBlock = std::max(largestBlock, size);
  return block;
}
void __wrap_free(void* block) {
  liveBytes -= static_cast<weft::Index>(malloc_usable_size(block));
  __real_free(block);
}
}

namespace {

using PeakMemory = test::Distributed;

TEST_F(PeakMemory, FallsWithTheNumberOfRanks) {
  constexpr weft::Index kSide = 960;
  constexpr weft::Index kScratch = 200'000;
  const weft::Index part = kSide * kSide * weft::Index{sizeof(float)} / ranks();
  // `work` allocates at least one part, so the counters are shown to work, and at most so many.
  const auto takes = [&](double parts, const char* name, const std::function<void()>& work) {
    const weft::Index before = peakBytes = liveBytes;
    largestBlock = 0;
    work();
    EXPECT_GE(peakBytes - before, part) << name;
    EXPECT_LE(peakBytes - before, parts * static_cast<double>(part) + kScratch) << name;
    EXPECT_LE(largestBlock, part + kScratch) << name;
  };
  const auto square = weft::eye(kSide, kSide);
  const auto x = weft::shard(test::world(), square, 0);
  const auto y = weft::shard(test::world(), square, 1);
  const auto tall = weft::shard(test::world(), weft::eye(kSide, 4), 0);
  const auto wide = weft::shard(test::world(), weft::eye(4, kSide), 1);
  takes(1, "shard", [&] { weft::shard(test::world(), square, 0); });
  takes(1 + 1.0 / ranks(), "reshard", [&] { weft::reshard(x, 1); });
  takes(2, "element-wise", [&] { weft::Sharded(x + y); });
  takes(1, "rows", [&] { weft::Sharded(x - x.sum({0}, weft::keepDims)); });
  takes(1, "einsum with a large result", [&] { weft::einsum<"ij,jk->ik">(tall, wide); });
  takes(1.5, "einsum with a large visitor", [&] { weft::einsum<"ij,kl->ik">(x, y); });
  takes(3, "einsum that reshards", [&] { weft::einsum<"ij,ij->ij">(x, y); });
}

}  // namespace
