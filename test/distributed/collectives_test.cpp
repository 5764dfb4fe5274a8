#include "support.h"
#include "test/support/graph.h"

namespace {
using namespace test;
using weft::Reduction;

class Collectives : public Distributed {
 protected:
  static Value combined(Reduction how, Value a, Value b) {
    if (how == Reduction::Sum || how == Reduction::Product) return how == Reduction::Sum ? a + b : a * b;
    return std::isnan(a.real()) || (how == Reduction::Min ? a.real() < b.real() : a.real() > b.real()) ? a : b;
  }

  /// Each collective against plain loops over all ranks' inputs.
  template <class T>
  void check(const Group& group, const std::vector<Reduction>& reductions) {
    for (int trial = 0; trial < 16; ++trial) {
      const Reduction how = reductions[trial % reductions.size()];
      const Indices extents = trial < 4 ? Indices{5, 1, 12} : random.extents(3, 300);
      const Index axis = trial < 4 ? 2 : random.between(0, 2);
      const auto root = static_cast<int>(random.between(0, ranks() - 1));
      std::vector<Naive> inputs;
      inputs.reserve(ranks());
      for (int rank = 0; rank < ranks(); ++rank)
        inputs.push_back(random.integers(extents, -2, 2, weft::detail::Complex<T>));
      if (weft::detail::RealFloat<T> && how >= Reduction::Min && sizeOf(extents) > 0) inputs[root].values[0] = kNan;
      Naive total = inputs[0];
      Naive joined = inputs[0];
      for (int rank = 1; rank < ranks(); ++rank) {
        total = total.zip(inputs[rank], [how](Value a, Value b) { return combined(how, a, b); });
        joined = joined.concatenate(inputs[rank], axis);
      }

      const auto x = upload<T, 3>(inputs[me()]);
      EXPECT_TRUE(matches(download(weft::allReduce(group, x, {how})), total));
      const auto atRoot = weft::reduce(group, x, root, {how});
      EXPECT_TRUE(me() == root ? atRoot && matches(download(*atRoot), total) : !atRoot);
      EXPECT_TRUE(matches(download(weft::broadcast(group, x, root)), inputs[root]));
      EXPECT_TRUE(matches(download(weft::allGather(group, x, axis)), joined));
      const auto part = weft::reduceScatter(group, x, axis, {how});
      EXPECT_EQ(part.dimension(axis), (extents[axis] + ranks() - 1 - me()) / ranks());
      EXPECT_TRUE(matches(download(weft::allGather(group, part, axis)), total));
    }
  }

  const std::vector<Reduction> all{Reduction::Sum, Reduction::Product, Reduction::Min, Reduction::Max};
};

TEST_F(Collectives, UnsignedIntegersCompareByValue) {
  const auto x = upload<std::uint32_t, 1>(Naive({1}, std::vector{me() == 0 ? 5 : 4294967295.0}));
  EXPECT_EQ(download(weft::allReduce(world(), x, {Reduction::Min})).values[0], 5.0);
  EXPECT_EQ(download(weft::allReduce(world(), x, {Reduction::Max})).values[0], ranks() > 1 ? 4294967295.0 : 5.0);
}

TEST_F(Collectives, MatchPlainLoops) {
  check<float>(world(), all);
  check<std::int64_t>(world(), all);
  check<weft::half>(world(), all);
  check<std::complex<double>>(world().unchecked(), {Reduction::Sum, Reduction::Product});
}

TEST_F(Collectives, HalvesAreSummedInFloat) {
  const auto x = upload<weft::half, 3>(Naive({1, 1, 1}, {me() == 0 ? 2048.0 : 1.0}));
  EXPECT_EQ(download(weft::allReduce(world(), x)).values[0].real(), static_cast<float>(weft::half(2047.F + ranks())));
}

TEST_F(Collectives, TakeExpressionsInEitherLayout) {
  const auto rows = weft::arange(6.F).reshape({2, 3}).swap_layout() + me();
  const Naive expected({3, 2 * Index{ranks()}}, [](const Indices& at) { return at[0] * 2 + at[1] % 2 + (at[1] >> 1); });
  EXPECT_TRUE(matches(download(weft::allGather(world(), rows, 1)), expected));
}

TEST_F(Collectives, EveryRankLearnsOfAMistakeOnOne) {
  const bool isOdd = me() == ranks() - 1;
  const auto x = upload<float, 3>(random.integers({2, 3, 4}));
  const auto y = upload<float, 3>(Naive({2, 3, isOdd ? 5 : 4}, [](const Indices&) { return 1; }));
  EXPECT_TRUE(fails("[2, 3, 4] and [2, 3, 5] differ", [&] { weft::allReduce(world(), x + y); }));
  EXPECT_TRUE(fails("the root, 7, is not", [&] { weft::broadcast(world(), x, isOdd ? 7 : 0); }));
  EXPECT_TRUE(fails("axis -1 is out of range", [&] { weft::reduceScatter(world(), x, isOdd ? -1 : 0); }));
  if (ranks() > 1) {
    const std::string last = "rank " + std::to_string(ranks() - 1) + " has \"";
    EXPECT_TRUE(fails(last + "allReduce sum of float32 [2, 3, 5]", [&] { weft::allReduce(world(), y); }));
    EXPECT_TRUE(fails("disagree", [&] { weft::allGather(world(), y, 0); }));
    EXPECT_TRUE(fails("disagree", [&] { weft::reduce(world(), x, me()); }));
    EXPECT_TRUE(fails("disagree", [&] { weft::allReduce(world(), x, {isOdd ? Reduction::Max : Reduction::Sum}); }));
    EXPECT_TRUE(fails("disagree", [&] { isOdd ? weft::allReduce(world(), x) : weft::broadcast(world(), x, 0); }));
  }
  EXPECT_EQ(weft::allGather(world(), y, 2).dimension(2), 4 * ranks() + 1);
}

#if defined(__CUDACC__)
TEST_F(Collectives, AdoptNcclAndCanBeCaptured) {
  const int ordinal = device().ordinal();
  ncclComm_t own = nullptr;
  ASSERT_EQ(ncclCommInitAll(&own, 1, &ordinal), ncclSuccess);
  {
    const Group alone(device(), own);
    auto x = upload<float, 3>(Naive({1, 1, 2}, {1, 2}));
    EXPECT_TRUE(matches(download(weft::allReduce(alone, x + x)), Naive({1, 1, 2}, {2, 4})));
    replayTwice(device(), [&] {
      EXPECT_TRUE(fails<weft::DeviceError>("use unchecked()", [&] { weft::allReduce(alone, x); }));
      x.device(device()) = weft::allReduce(alone.unchecked(), x + x);
    });
    EXPECT_TRUE(matches(download(x), Naive({1, 1, 2}, {4, 8})));
  }
  ncclCommDestroy(own);
}
#else
TEST_F(Collectives, LongMessagesGoInPieces) {
  world();
  const auto transport = std::make_shared<weft::detail::MpiTransport>(MPI_COMM_WORLD, 7);
  check<float>(weft::detail::CommunicatorAccess::over(device(), transport), all);
}

TEST_F(Collectives, AdoptTheProgramsCommunicator) {
  const int parity = me() % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, parity, 0, &half);
  weft::ThreadPool pool(2);
  const weft::Communicator group(weft::ThreadPoolDevice(&pool, 2), half);
  MPI_Comm_free(&half);
  EXPECT_EQ(weft::allReduce(group, weft::arange(2))(1), (ranks() + 1 - parity) / 2);
  EXPECT_TRUE(fails<weft::DeviceError>("MPI_COMM_NULL", [] { Group(device(), MPI_COMM_NULL); }));
}
#endif

}  // namespace
