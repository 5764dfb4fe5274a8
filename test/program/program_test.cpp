// Planning has no effects, and temporaries share a workspace by their lives.
#include "test/support/devices.h"

namespace weft::detail {
namespace {

TEST(Temporaries, ThoseThatLiveTogetherShareNoByte) {
  test::Random random(15);
  for (int trial = 0; trial < 300; ++trial) {
    const Index count = random.between(1, 12);
    const Index steps = random.between(1, 10);
    Temporaries temporaries;
    std::vector<Index> placeholders(count);
    std::vector<Index> sizes(count);
    for (Index i = 0; i < count; ++i) placeholders[i] = temporaries.declare(sizes[i] = random.between(0, 700), 1);
    struct Use {
      Index buffer;
      Index offset;
      Index address;
    };
    std::vector<Use> uses(3 * steps);
    for (std::size_t i = 0; i < uses.size(); ++i) {
      const Index buffer = random.between(0, count - 1);
      const Index offset = random.between(0, sizes[buffer]);
      uses[i] = {buffer, offset, placeholders[buffer] + offset};
      temporaries.noteUse(&uses[i].address, static_cast<Index>(i / 3));
    }
    constexpr Index kWorkspace = 1 << 20;
    const Index bytes = temporaries.layOut(64);
    const auto buffers = temporaries.settle(kWorkspace);
    for (const Use& use : uses) ASSERT_EQ(use.address, buffers[use.buffer].address + use.offset);
    for (const auto& a : buffers) {
      if (!a.isUsed()) continue;
      ASSERT_TRUE(a.address % 64 == 0 && a.address >= kWorkspace && a.address + a.bytes <= kWorkspace + bytes);
      for (const auto& b : buffers) {
        const bool meet = &a != &b && b.isUsed() && a.first <= b.last && b.first <= a.last && a.bytes * b.bytes != 0;
        ASSERT_TRUE(!meet || a.address + a.bytes <= b.address || b.address + b.bytes <= a.address);
      }
    }
  }
}

TEST(Temporaries, PositionsAndRealAddressesAreLeftAlone) {
  Temporaries temporaries;
  const Index placeholder = temporaries.declare(100, 8);
  std::array<Index, 4> addresses{Index{1} << 62, addressOf(&placeholder), tablePlaceholder(placeholder) + 8, 0};
  for (Index& address : addresses) temporaries.noteUse(&address, 0);
  temporaries.layOut(64);
  temporaries.settle(4096);
  EXPECT_EQ(addresses, (std::array<Index, 4>{Index{1} << 62, addressOf(&placeholder), (4096 + 8) | kTableTag, 0}));
}

class CountingAllocator : public Allocator {
 public:
  void* allocate(std::size_t bytes) const override {
    sizes.push_back(bytes);
    if (isExhausted) throw std::bad_alloc();
    return allocateAligned(bytes);
  }
  void deallocate(void* block) const override { freeAligned(block); }

  mutable std::vector<std::size_t> sizes;
  bool isExhausted = false;
};

TEST(Program, AllocatesOnceAndBeforeItWritesAnything) {
  ThreadPool pool(1);
  CountingAllocator allocator;
  const ThreadPoolDevice device(&pool, 1, &allocator);
  Tensor<int, 1> x(5000);
  Tensor<int, 1> y(10000);
  x.setConstant(1);
  y.setConstant(-1);
  const auto halves = (x + 1).concatenate(((x + 1).eval() + 1).eval() + 1, 0);

  const Plan plan = explain(device, y, halves);
  EXPECT_TRUE(allocator.sizes.empty());
  allocator.isExhausted = true;
  EXPECT_THROW(y.device(device) = halves, std::bad_alloc);
  EXPECT_EQ(y(0), -1);
  allocator = {};
  y.device(device) = halves;
  EXPECT_EQ(allocator.sizes, std::vector{static_cast<std::size_t>(plan.workspaceBytes)});
  EXPECT_EQ(std::pair(y(0), y(9999)), std::pair(2, 4));
}

struct Counted {
  Counted() { most = std::max(most, ++alive); }
  Counted(const Counted& other) : Counted() { value = other.value; }
  Counted& operator=(const Counted&) = default;
  ~Counted() { --alive; }

  static inline int alive = 0;
  static inline int most = 0;
  int value = 0;
};

TEST(Program, ElementsOfATemporaryLiveNoLongerThanItDoes) {
  constexpr int kCount = 1000;
  const auto next = [](Counted element) {
    if (++element.value == 12) throw std::domain_error("twelve");
    return element;
  };
  Tensor<Counted, 1> x(kCount);
  const auto once = [&](const auto& values) { return values.unaryExpr(next).eval(); };
  const auto chain = once(once(once(once(once(x))))).unaryExpr(next);
  Counted::most = 0;
  x = chain;
  EXPECT_EQ(x(kCount - 1).value, 6);
  EXPECT_LT(Counted::most, 3 * kCount + 100) << "x and two of its five temporaries";
  EXPECT_EQ(Counted::alive, kCount);
  EXPECT_THROW(x = chain, std::domain_error);
  EXPECT_EQ(Counted::alive, kCount);
}

}  // namespace
}  // namespace weft::detail
