#include "../support/graph.h"
#include "support.h"

namespace {

using namespace test;
using weft::ColMajor;
using weft::IndexError;
using weft::RowMajor;
using weft::ScatterMode;
using weft::SegmentReduction;

WEFT_DEVICE_SUITE(Indexing);

Indices wrapped(const Naive& indices, Index extent) {
  Indices all;
  for (const Value value : indices.values) all.push_back((indexOf(value) + extent) % extent);
  return all;
}

template <class T, int Layout, class Test>
void checkGather(Test& test) {
  for (int trial = 0; trial < 20; ++trial) {
    const bool picksMany = trial % 4 == 3;
    const Naive x = test.random.integers(test.random.extents(3, picksMany ? 60 : 3000), -100, 100);
    const Index axis = test.random.between(0, 2);
    const Index extent = x.extents[axis];
    const Index picks = extent == 0 ? 0 : test.random.between(0, picksMany ? 700 : 9);
    const Naive indices = test.random.integers({picks}, -extent, extent - 1);
    const auto picked =
        weft::gather(test.template tensor<T, 3, Layout>(x), test.template tensor<int, 1>(indices), axis);
    EXPECT_TRUE(matches(trial % 2 == 0 ? test.valueOf(picked) : test.scatteredValueOf(picked),
                        gathered(x, wrapped(indices, extent), axis)));
  }
}

TYPED_TEST(Indexing, GatherAlongAnyAxis) {
  checkGather<float, ColMajor>(*this);
  checkGather<weft::half, RowMajor>(*this);
}

TYPED_TEST(Indexing, GatherTakesIndicesOfAnyRankLayoutAndType) {
  const Naive x = this->random.integers({4, 9, 3}, -100, 100);
  const Naive indices = this->random.integers({5, 2}, 0, 8);
  const Naive expected({4, 5, 2, 3},
                       [&](const Indices& at) { return x({at[0], indexOf(indices({at[1], at[2]})), at[3]}); });
  const auto source = this->template scattered<float>(x);
  EXPECT_TRUE(matches(this->valueOf(weft::gather(source.template strided<3>(),
                                                 this->template tensor<std::uint8_t, 2, RowMajor>(indices), 1)),
                      expected));
  EXPECT_TRUE(matches(
      this->valueOf(weft::gather(source.template strided<3>(), this->template tensor<std::size_t, 2>(indices), 1)),
      expected));
}

template <int Layout, class Test>
void checkCoordinates(Test& test) {
  const Naive x = test.random.integers({5, 7, 4}, -100, 100);
  const Naive at({40, 2}, [&](const Indices& p) { return Value(test.random.between(0, x.extents[p[1]] - 1)); });
  const auto coordsOf = [&](const Indices& p) { return Indices{indexOf(at({p[0], 0})), indexOf(at({p[0], 1})), p[1]}; };
  const auto data = test.template tensor<float, 3, Layout>(x);
  const auto indices = test.template tensor<Index, 2>(at);
  EXPECT_TRUE(matches(test.valueOf(weft::gatherNd<2>(data, indices)),
                      {{40, 4}, [&](const Indices& p) { return x(coordsOf(p)); }}));

  const Naive updates = test.random.integers({40, 4});
  Naive sums = x;
  forEachElement(updates.extents, [&](const Indices& p) { elementOf(sums, coordsOf(p)) += updates(p); });
  EXPECT_TRUE(matches(
      test.valueOf(weft::scatterNd(data, indices, test.template tensor<float, 2>(updates), {.mode = ScatterMode::Add})),
      sums));
  EXPECT_TRUE(fails("must have extent 3", [&] { weft::gatherNd(data, indices).size(); }));
}

TYPED_TEST(Indexing, ByCoordinates) {
  checkCoordinates<ColMajor>(*this);
  checkCoordinates<RowMajor>(*this);
}

TYPED_TEST(Indexing, TakeAlongAxis) {
  for (Index axis = 0; axis < 3; ++axis) {
    const Naive x = this->random.integers({7, 33, 5}, -100, 100);
    const Index n = x.extents[axis];
    const Naive indices = this->random.integers(with(x.extents, axis, axis * 3), -n, n - 1);
    EXPECT_TRUE(matches(
        this->valueOf(weft::takeAlongAxis(this->template tensor<float, 3>(x),
                                          this->template tensor<int, 3, RowMajor>(indices), axis)),
        {indices.extents, [&](const Indices& at) { return x(with(at, axis, (indexOf(indices(at)) + n) % n)); }}));
  }
}

template <class T, class Test>
void checkScatter(Test& test) {
  for (int trial = 0; trial < 24; ++trial) {
    const Naive updates = test.random.integers(trial < 4 ? Indices{4, 1500, 2} : test.random.extents(3, 5000));
    const Index axis = trial < 4 ? 1 : test.random.between(0, 2);
    const Index n = test.random.between(1, trial % 3 == 0 ? 3 : 40);
    const Naive x = test.random.integers(with(updates.extents, axis, n));
    const Naive indices = test.random.integers({updates.extents[axis]}, -n, n - 1);
    const Indices targets = wrapped(indices, n);
    const auto mode = static_cast<ScatterMode>(trial % 4);
    Naive expected = x;
    forEachElement(updates.extents, [&](const Indices& at) {
      Value& target = elementOf(expected, with(at, axis, targets[at[axis]]));
      const double a = target.real();
      const double b = updates(at).real();
      target = std::array{b, a + b, std::min(a, b), std::max(a, b)}[trial % 4];
    });
    auto data = test.template tensor<T, 3>(x);
    const auto scattered =
        weft::scatter(data, test.template tensor<int, 1>(indices), test.template tensor<T, 3>(updates), axis,
                      {.mode = mode, .atomics = trial % 8 < 4});
    EXPECT_TRUE(matches(test.scatteredValueOf(scattered), expected)) << trial;
    data.device(test.device()) = scattered;
    EXPECT_TRUE(matches(test.valueOf(data), expected)) << trial;
  }
}

TYPED_TEST(Indexing, ScatterWithRepeatedIndices) {
  checkScatter<float>(*this);
  checkScatter<int>(*this);
}

TYPED_TEST(Indexing, ScatterInPlaceCopiesNothingUnlessItsUpdatesAreThere) {
  auto x = this->template tensor<float, 1>(vectorOf({1, 2, 3, 4}));
  const auto indices = this->template tensor<int, 1>(vectorOf({1, 2}));
  const weft::Plan plan =
      weft::explain(this->device(), x, weft::scatter(x, indices, this->template filled<float, 1>({2}, 0)));
  for (const auto& kernel : plan.kernels) EXPECT_NE(kernel.name, "elementwise");
  x.device(this->device()) = weft::scatter(x, indices, x.slice({0}, {2}));
  EXPECT_TRUE(matches(this->valueOf(x), vectorOf({1, 1, 2, 4})));
}

double reduced(const std::vector<double>& segment, SegmentReduction how, bool isSorted) {
  const double sum = std::accumulate(segment.begin(), segment.end(), 0.0);
  const auto count = static_cast<double>(std::max<std::size_t>(segment.size(), 1));
  const double none = isSorted ? 0 : std::numeric_limits<float>::max();
  return std::array{sum,
                    std::accumulate(segment.begin(), segment.end(), 1.0, std::multiplies()),
                    segment.empty() ? none : *std::min_element(segment.begin(), segment.end()),
                    segment.empty() ? -none : *std::max_element(segment.begin(), segment.end()),
                    sum / count,
                    sum / std::sqrt(count)}[static_cast<int>(how)];
}

TYPED_TEST(Indexing, SegmentsSortedAndUnsorted) {
  for (int trial = 0; trial < 36; ++trial) {
    const auto how = static_cast<SegmentReduction>(trial % 6);
    const bool isSorted = trial / 6 % 2 == 0;
    const Indices extents = trial < 12 ? Indices{700, 8} : this->random.extents(2, 10000);
    const Index axis = trial < 12 ? 0 : this->random.between(0, 1);
    Naive x = this->random.integers(extents, -9, 9);
    if (how == SegmentReduction::Product) x = x.map([](Value v) { return v.real() < 0 ? -1.0 : 1.0; });
    const Index segments = this->random.between(1, trial % 5 == 0 ? 3 : 90);
    Naive ids = this->random.integers({extents[axis]}, isSorted ? 0 : -1, segments - 1);
    if (isSorted) std::sort(ids.values.begin(), ids.values.end(), [](Value a, Value b) { return a.real() < b.real(); });
    if (extents[1 - axis] * segments > 20000) continue;
    const Naive expected = mapLines(x, axis, segments, [&](std::vector<double> line) {
      std::vector<std::vector<double>> groups(segments + 1);
      for (std::size_t j = 0; j < line.size(); ++j) groups[indexOf(ids.values[j]) + 1].push_back(line[j]);
      line.resize(segments);
      for (Index s = 0; s < segments; ++s) line[s] = reduced(groups[s + 1], how, isSorted);
      return line;
    });
    EXPECT_TRUE(matches(this->valueOf(weft::segmentReduce(
                            this->template tensor<float, 2, RowMajor>(x), this->template tensor<Index, 1>(ids),
                            segments, axis, {.reduction = how, .sorted = isSorted, .atomics = trial >= 18})),
                        expected, 1e-6))
        << trial;
  }
}

TYPED_TEST(Indexing, RunsMayStartAndEndAnywhereInABlock) {
  const Indices lengths{1, 31, 32, 33, 63, 64, 65, 1023, 1024, 2100};
  for (const Index spacing : {1, 2, 500}) {  // The last gives more targets than ids.
    std::vector<double> ids;
    for (Index id = 0; const Index pick : this->random.permutation(std::ssize(lengths)))
      ids.insert(ids.end(), lengths[pick], static_cast<double>(id++ * spacing));
    const Index width = spacing == 1 ? 4 : 3;
    const Index segments = std::ssize(lengths) * spacing;
    const Naive x = this->random.integers({std::ssize(ids), width});
    Naive expected({segments, width}, [](const Indices&) { return 0.0; });
    forEachElement(x.extents, [&](const Indices& at) { elementOf(expected, {indexOf(ids[at[0]]), at[1]}) += x(at); });
    for (const bool isSorted : {false, true}) {
      const auto sums =
          weft::segmentReduce(this->template tensor<float, 2, RowMajor>(x),
                              this->template tensor<Index, 1>(vectorOf(ids)), segments, 0, {.sorted = isSorted});
      EXPECT_TRUE(matches(this->valueOf(sums), expected)) << spacing;
    }
  }
}

TYPED_TEST(Indexing, SortedSumsOfSingleElementsWithRunsOfAnyLength) {
  const auto sumsOf = [this](const Naive& x, const Naive& ids, Index segments) {
    return this->valueOf(weft::segmentReduce(this->template tensor<float, 1>(x), this->template tensor<int, 1>(ids),
                                             segments, 0, {.sorted = true, .atomics = true}));
  };
  for (const Index segments : {1, 3, 40, 5000}) {
    const Naive x = this->random.integers({this->random.between(2000, 3000)});
    Naive ids = this->random.integers(x.extents, 0, segments - 1);
    std::sort(ids.values.begin(), ids.values.end(), [](Value a, Value b) { return a.real() < b.real(); });
    std::vector<double> expected(segments);
    for (std::size_t j = 0; j < x.values.size(); ++j) expected[indexOf(ids.values[j])] += x.values[j].real();
    EXPECT_TRUE(matches(sumsOf(x, ids, segments), vectorOf(expected))) << segments;
  }
  for (const Index drop : {1, 32, 256, 599}) {
    const Naive ids({600}, [&](const Indices& at) { return at[0] < drop ? 1 : 0; });
    EXPECT_TRUE(fails<weft::IndexError>("position [" + std::to_string(drop) + "]", [&] { sumsOf(ids, ids, 2); }));
    EXPECT_TRUE(fails<weft::IndexError>("1 at position [0] is out of range", [&] { sumsOf(ids, ids, 1); }));
  }
}

TYPED_TEST(Indexing, SegmentSumsAreAccurateAndTheSameOnEveryDevice) {
  const auto ones = this->template filled<weft::half, 1>({40000}, 1);
  EXPECT_TRUE(matches(this->valueOf(weft::segmentReduce(ones, this->template filled<int, 1>({40000}, 1), 2)),
                      vectorOf({0, 40000})));

  const Naive x = this->random.integers({30000}, 1, 1000).map([](Value v) { return static_cast<float>(1 / v.real()); });
  const Naive ids = this->random.integers({30000}, 0, 2);
  weft::Tensor<float, 1> values(30000);
  weft::Tensor<int, 1> segments(30000);
  for (Index i = 0; i < 30000; ++i)
    std::tie(values(i), segments(i)) = std::pair(x.values[i].real(), indexOf(ids.values[i]));
  const weft::Tensor<float, 1> onOneThread = weft::segmentReduce(values, segments, 3);
  EXPECT_TRUE(matches(
      this->valueOf(weft::segmentReduce(this->template tensor<float, 1>(x), this->template tensor<int, 1>(ids), 3)),
      vectorOf({onOneThread(0), onOneThread(1), onOneThread(2)})));
}

TYPED_TEST(Indexing, InvertPermutation) {
  for (const Index n : {0, 1, 5000}) {
    const Indices order = this->random.permutation(n);
    std::vector<double> inverse(n);
    for (Index i = 0; i < n; ++i) inverse[order[i]] = static_cast<double>(i);
    EXPECT_TRUE(matches(
        this->valueOf(weft::invertPermutation(this->template tensor<int, 1>(vectorOf({order.begin(), order.end()})))),
        vectorOf(inverse)));
  }
}

TYPED_TEST(Indexing, Counts) {
  for (const auto& [size, bins] : {std::pair<Index, Index>{0, 3}, {50000, 7}, {9000, 70000}}) {
    const Naive x = this->random.integers({size}, 0, bins - 1);
    const Naive weights = this->random.integers({size});
    std::vector<double> counts(bins);
    std::vector<double> sums(bins);
    for (Index i = 0; i < size; ++i) {
      ++counts[indexOf(x.values[i])];
      sums[indexOf(x.values[i])] += weights.values[i].real();
    }
    const auto indices = this->template tensor<int, 1>(x);
    EXPECT_TRUE(matches(this->valueOf(weft::bincount(indices, bins)), vectorOf(counts)));
    EXPECT_TRUE(matches(this->valueOf(weft::bincount(indices, this->template tensor<float, 1>(weights), bins)),
                        vectorOf(sums)));
    EXPECT_TRUE(matches(this->valueOf(weft::histogram(indices, bins, 0, static_cast<double>(bins))), vectorOf(counts)));
  }
  const Naive labels = this->random.integers({30, 20}, 0, 4);
  const Naive predictions = this->random.integers({30, 20}, 0, 2);
  Naive confusion({5, 5}, std::vector<double>(25));
  forEachElement(labels.extents, [&](const Indices& at) {
    elementOf(confusion, {indexOf(labels(at)), indexOf(predictions(at))}) += 1;
  });
  EXPECT_TRUE(matches(this->valueOf(weft::confusionMatrix(this->template tensor<int, 2, RowMajor>(labels),
                                                          this->template tensor<int, 2>(predictions), 5)),
                      confusion));
}

TYPED_TEST(Indexing, HistogramEdgesBelongToTheBinAboveButForTheLast) {
  std::vector<double> edges{kNan, kInfinity, -0.001, 1.001};
  for (int i = 0; i <= 10; ++i) edges.push_back(i * 0.1);
  EXPECT_TRUE(matches(this->valueOf(weft::histogram(this->template tensor<float, 1>(vectorOf(edges)), 10, 0, 1)),
                      vectorOf({1, 1, 1, 1, 1, 1, 1, 1, 1, 2})));
  EXPECT_TRUE(
      fails<weft::Error>("the range from 1 to 1 is empty", [&] { weft::histogram(weft::arange(3), 2, 1, 1).size(); }));
}

template <int Layout, class Test>
void checkWhere(Test& test) {
  for (int trial = 0; trial < 12; ++trial) {
    const Index rarity = 1 + trial % 4 * trial;
    const Naive x(test.random.extents(2, 20000),
                  [&](const Indices&) { return Value(test.random.oneIn(rarity) ? -2 : 0); });
    std::vector<double> found;
    forEachElement({x.extents[1], x.extents[0]}, [&](const Indices& at) {
      if (x({at[1], at[0]}) != 0.0) found.insert(found.end(), {static_cast<double>(at[1]), static_cast<double>(at[0])});
    });
    const auto data = test.template tensor<float, 2, Layout>(x);
    EXPECT_TRUE(
        matches(test.valueOf(trial % 2 == 0 ? weft::where(test.device(), data) : weft::where(test.device(), data < 0)),
                {{std::ssize(found) / 2, 2}, found}));
  }
}

TYPED_TEST(Indexing, WhereListsCoordinatesWithTheLastAxisFastest) {
  checkWhere<ColMajor>(*this);
  checkWhere<RowMajor>(*this);
}

TYPED_TEST(Indexing, CompressPartitionAndStitch) {
  for (int trial = 0; trial < 16; ++trial) {
    const Naive x =
        this->random.integers(trial < 5 ? Indices{trial * 1500, 1} : this->random.extents(2, 6000), -100, 100);
    const Index axis = trial < 5 ? 0 : this->random.between(0, 1);
    const Index count = 1 + trial % 7;
    const Naive parts = this->random.integers({x.extents[axis]}, 0, count - 1);
    std::vector<Indices> members(count);
    for (Index j = 0; j < x.extents[axis]; ++j) members[indexOf(parts.values[j])].push_back(j);
    const auto data = this->template tensor<float, 2>(x);
    const auto numbers = this->template tensor<int, 1>(parts);
    EXPECT_TRUE(matches(this->valueOf(weft::compress(this->device(), numbers == 0, data, axis)),
                        gathered(x, members[0], axis)));

    const auto pieces = weft::dynamicPartition(this->device(), data, numbers, count, axis);
    ASSERT_EQ(std::ssize(pieces), count);
    std::vector<weft::TensorMap<weft::Tensor<int, 1>>> places;
    for (Index part = 0; part < count; ++part) {
      EXPECT_TRUE(matches(this->valueOf(pieces[part]), gathered(x, members[part], axis)));
      places.push_back(this->template tensor<int, 1>(vectorOf({members[part].begin(), members[part].end()})));
    }
    EXPECT_TRUE(matches(this->valueOf(weft::dynamicStitch(this->device(), places, pieces, axis)), x));
  }
}

TYPED_TEST(Indexing, StitchKeepsTheLastOfEqualIndicesAndZeroesGaps) {
  const std::array indices{this->template tensor<int, 1>(vectorOf({3, 0})),
                           this->template tensor<int, 1>(vectorOf({3}))};
  const std::array parts{this->template tensor<float, 1>(vectorOf({1, 2})),
                         this->template tensor<float, 1>(vectorOf({5}))};
  EXPECT_TRUE(matches(this->valueOf(weft::dynamicStitch(this->device(), indices, parts)), vectorOf({2, 0, 0, 5})));
}

TYPED_TEST(Indexing, TheFirstBadIndexIsNamedAndTheDeviceStaysUsable) {
  const auto raises = [&](const std::string& text, const auto& expression) {
    return fails<IndexError>(text, [&] { this->valueOf(expression); });
  };
  const auto x = this->template filled<float, 1>({5}, 1);
  const auto bad = this->template tensor<int, 1>(vectorOf({0, 1, 7, -6, 2}));
  const Naive many({90, 300}, [](const Indices& at) { return Value(at[1] >= 100 && at[0] >= 4 ? 1e12 + at[0] : 0); });
  EXPECT_TRUE(raises("gather: index 1000000000004 at position [4, 100] is out of range for extent 5",
                     weft::gather(x, this->template tensor<Index, 2>(many))));
  EXPECT_TRUE(raises("gather: index 0 at position [0] is out of range for extent 0",
                     weft::gather(this->template filled<float, 1>({0}, 0), bad)));
  EXPECT_TRUE(raises("is out of range", weft::gather(x, this->template tensor<unsigned, 1>(vectorOf({4294967295.0})))));
  EXPECT_TRUE(raises("takeAlongAxis: index 7 at position [2]", weft::takeAlongAxis(x, bad, 0)));
  EXPECT_TRUE(raises("gatherNd: index -1 at position [1, 0]",
                     weft::gatherNd(x, this->template tensor<int, 2>({{2, 1}, {0, -1}}))));
  for (const auto mode : {ScatterMode::Assign, ScatterMode::Add, ScatterMode::Max}) {
    EXPECT_TRUE(
        raises("scatter: index 7 at position [2]", weft::scatter(x, bad, x, 0, {.mode = mode, .atomics = true})));
  }
  EXPECT_TRUE(raises("segmentReduce: index 7 at position [2]", weft::segmentReduce(x, bad, 3)));
  EXPECT_TRUE(
      raises("segmentReduce: the index at position [2] is less than the one before it",
             weft::segmentReduce(x, this->template tensor<int, 1>(vectorOf({0, 2, 1, 1, 2})), 3, 0, {.sorted = true})));
  EXPECT_TRUE(raises("bincount: index -6 at position [3]", weft::bincount(bad, 8)));
  EXPECT_TRUE(raises("confusionMatrix: prediction 7 at position [2]",
                     weft::confusionMatrix(this->template filled<int, 1>({5}, 0), bad, 3)));
  EXPECT_TRUE(raises("invertPermutation: index 1 at position [2] is repeated",
                     weft::invertPermutation(this->template tensor<int, 1>(vectorOf({1, 0, 1})))));
  for (const Index count : {3, 6}) {
    EXPECT_TRUE(fails<IndexError>("dynamicPartition: index 7 at position [2]",
                                  [&] { weft::dynamicPartition(this->device(), x, bad, count); }));
  }
  EXPECT_TRUE(matches(this->valueOf(x), vectorOf({1, 1, 1, 1, 1})));
}

TYPED_TEST(Indexing, ShapesAreChecked) {
  const auto x = this->template filled<float, 2>({4, 3}, 0);
  const auto two = this->template filled<int, 1>({2}, 0);
  EXPECT_TRUE(fails("gather: axis 2 is out of range", [&] { weft::gather(x, two, 2).size(); }));
  EXPECT_TRUE(
      fails("scatter: the updates are [4, 3], but the indices pick [2, 3]", [&] { weft::scatter(x, two, x).size(); }));
  EXPECT_TRUE(
      fails("there are 2 ids, but axis 0 of [4, 3] has extent 4", [&] { weft::segmentReduce(x, two, 5).size(); }));
  EXPECT_TRUE(fails("there are 2 conditions", [&] { weft::compress(this->device(), two == 0, x); }));
  EXPECT_TRUE(fails<weft::Error>("SqrtN needs floating",
                                 [&] { weft::segmentReduce(two, two, 1, 0, {.reduction = SegmentReduction::SqrtN}); }));
}

#if defined(__CUDACC__)
TYPED_TEST(Indexing, GraphsAndOtherStreamsReportBadIndicesToo) {
  const weft::GpuDevice gpu;
  const weft::GpuTensor<float, 1> ones(gpu, weft::arange<float>(9000).constant(1));
  weft::GpuTensor<int, 1> ids(gpu, weft::arange(9000) % 2);
  weft::GpuTensor<float, 1> sums(gpu, 2);
  const auto sum = [&] { sums = weft::segmentReduce(ones, ids, 2); };
  replayTwice(gpu, sum);
  EXPECT_EQ(sums.toHost()(1), 4500);
  EXPECT_EQ(weft::where(ids).toHost()(2, 0), 5);
  ids += 1;
  EXPECT_TRUE(fails<IndexError>("index 2 at position [1]", [&] { replayTwice(gpu, sum); }));
  const weft::GpuDevice other;
  sums.device(other) = weft::segmentReduce(ones, ids, 2);
  EXPECT_TRUE(fails<IndexError>("index 2 at position [1]", [&] { sums.toHost(); }));
  EXPECT_EQ(sums.toHost()(1), 4500);
}
#else
TYPED_TEST(Indexing, ElementsNeedNotBeRealNumbers) {
  weft::Tensor<std::string, 1> words(3);
  words.setValues({"a", "b", "c"});
  const auto indices = this->template tensor<int, 1>(vectorOf({2, 0, 0}));
  words.device(this->device()) = weft::scatter(words, indices, weft::gather(words, weft::arange(3)));
  EXPECT_EQ(words(0) + words(1) + words(2), "cba");
  EXPECT_EQ(weft::compress(this->device(), indices, words)(0), "c");

  const auto z = this->template tensor<std::complex<float>, 1>(
      {{3}, [](const Indices& at) { return Value(3, 4) * (at[0] + 1.0); }});
  EXPECT_EQ(this->valueOf(weft::segmentReduce(z, indices, 3, 0, {.reduction = SegmentReduction::Mean})).values,
            Row({{7.5, 10}, 0, {3, 4}}));
  EXPECT_TRUE(matches(this->valueOf(weft::norm(z, {0}, weft::keepDims, {.order = 1})), vectorOf({30}), 1e-6));
  EXPECT_TRUE(matches(this->valueOf(weft::variance(z, {0}, weft::keepDims)), vectorOf({50.0 / 3}), 1e-6));
  EXPECT_TRUE(fails<weft::Error>("complex numbers have no minimum",
                                 [&] { weft::scatter(z, indices, z, 0, {.mode = ScatterMode::Max}); }));
}

TYPED_TEST(Indexing, ABadIndexLeavesTheDestinationAsItWas) {
  auto x = this->template tensor<float, 1>(vectorOf({1, 2, 3}));
  const auto bad = this->template tensor<int, 1>(vectorOf({1, 0, 3}));
  const auto other = this->template filled<float, 1>({3}, 9);
  EXPECT_TRUE(fails<IndexError>("index 3", [&] { x.device(this->device()) = weft::gather(other, bad); }));
  EXPECT_TRUE(fails<IndexError>("index 3", [&] { x.device(this->device()) = weft::scatter(x, bad, other); }));
  EXPECT_TRUE(matches(this->valueOf(x), vectorOf({1, 2, 3})));
}
#endif

}  // namespace
