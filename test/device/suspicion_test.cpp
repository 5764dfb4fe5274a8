#include "src/core/macros.h"

#include "src/device/suspicion.h"

#include "test/support/naive.h"

namespace weft::detail {
namespace {

TEST(SuspectMemory, NeverForgetsAByteAndStaysBounded) {
  constexpr Index kBytes = 20000;
  test::Random random(3);
  SuspectMemory memory;
  std::vector<Suspicion> exact(kBytes);
  for (unsigned long long ticket = 1; ticket < 6000; ++ticket) {
    const Index begin = random.between(0, kBytes - 8);
    const AddressRange range{begin, begin + random.between(1, 8)};
    const Suspicion own = random.oneIn(4) ? Suspicion{} : Suspicion{ticket, ticket, std::uint64_t{1} << ticket % 64};
    const bool replaces = random.oneIn(2);
    memory.mark(range, own, replaces);
    for (Index byte = range.begin; byte < range.end; ++byte) replaces ? exact[byte] = own : exact[byte] |= own;
    ASSERT_LE(memory.size(), SuspectMemory::kMostRanges);
  }
  for (Index byte = 0; byte < kBytes; ++byte)
    ASSERT_TRUE(!exact[byte] || memory.of({byte, byte + 1}).meets(exact[byte])) << byte;
  memory.mark({0, kBytes}, {}, true);
  EXPECT_EQ(memory.size(), 0U);
}

TEST(SuspectMemory, ManyRangesAtOnceGiveWhatEachWould) {
  test::Random random(4);
  for (int trial = 0; trial < 200; ++trial) {
    SuspectMemory memory;
    for (unsigned long long ticket = 1; ticket < 9; ++ticket) {
      const Index begin = random.between(0, 400);
      memory.mark({begin, begin + random.between(1, 20)}, {ticket, ticket, std::uint64_t{1} << ticket}, true);
    }
    std::vector<AddressRange> ranges;
    Suspicion each;
    for (Index begin = random.between(0, 50); begin < 420;
         begin = ranges.back().end + random.between(1, 2 + trial / 2)) {
      ranges.push_back({begin, begin + random.between(1, 30)});
      each |= memory.of(ranges.back());
    }
    ASSERT_EQ(memory.ofAll(ranges).records, each.records);
  }
}

TEST(SuspectMemory, OverwrittenBytesAreClean) {
  SuspectMemory memory;
  memory.mark({0, 100}, {7, 7, 1}, true);
  memory.mark({40, 60}, {}, true);
  EXPECT_FALSE(memory.of({40, 60}));
  EXPECT_TRUE(memory.of({39, 40}) && memory.of({60, 61}));
}

}  // namespace
}  // namespace weft::detail
