// cliff_bench times statements whose cost could be out of proportion, each beside its dense or plain counterpart, at a
// size and at ten times that size. nvcc builds it for the GPU.
#include <algorithm>
#include <cstdio>
#include <weft/Tensor>

#include "bench/support/measure.h"
#if defined(__CUDACC__)
#include "bench/support/gpu.h"
#endif

namespace {
using weft::Index;

#if defined(__CUDACC__)
using Device = weft::GpuDevice;
template <class T, int Rank, int Layout = weft::ColMajor>
using Tensor = weft::GpuTensor<T, Rank, Layout>;
#else
using Device = weft::DefaultDevice;
template <class T, int Rank, int Layout = weft::ColMajor>
using Tensor = weft::Tensor<T, Rank, Layout>;
#endif

const Device& device() {
  static const Device one;
  return one;
}

template <class T = float, int Layout = weft::ColMajor, class... I>
Tensor<T, sizeof...(I), Layout> uniform(I... extents) {
  const weft::TensorMap<const weft::Tensor<float, sizeof...(I), Layout>> shape(nullptr, Index{extents}...);
  return weft::evaluate(device(), shape.random(weft::internal::UniformRandomGenerator<float>(7)).template cast<T>());
}

double secondsFor(const std::function<void()>& work) {
#if defined(__CUDACC__)
  return bench::measureOnGpu(device(), work);
#else
  return bench::measureOnHost(work);
#endif
}

template <class A, class B>
bool agree(const A& a, const B& b) {
  const auto distance =
      weft::evaluate(device(), (a.template cast<double>() - b.template cast<double>()).abs().maximum());
  const auto largest = weft::evaluate(device(), b.template cast<double>().abs().maximum());
  return distance.item() <= 1e-4 * largest.item();
}

struct Outcome {
  double seconds;
  double plainSeconds;
  bool isRight;
};

/// Times two statements that must leave the same values in `out`.
template <class Out>
Outcome compare(Out& out, const std::function<void()>& statement, const std::function<void()>& plain) {
  plain();
  const Out expected = weft::evaluate(device(), out);
  statement();
  const bool isRight = agree(out, expected);
  return {secondsFor(statement), secondsFor(plain), isRight};
}

Outcome gatherFromASlice(Index scale) {
  const auto x = uniform(1000, 2000 * scale);
  const auto slice = x.slice({1, 0}, {998, 2000 * scale});
  const Tensor<float, 2> dense = slice;
  const auto indices = weft::evaluate(device(), weft::arange<int>(5, 7));
  auto out = uniform(998, 2);
  return compare(out, [&] { out = weft::gather(slice, indices, 1); }, [&] { out = weft::gather(dense, indices, 1); });
}

Outcome scatterIntoAView(Index scale) {
  auto x = uniform(1000, 2000 * scale);
  auto view = x.slice({1, 0}, {998, 2000 * scale});
  Tensor<float, 2> dense = view;
  const auto indices = weft::evaluate(device(), weft::arange<int>(5, 7));
  const auto updates = uniform(998, 2);
  const double seconds = secondsFor([&] { view = weft::scatter(view, indices, updates, 1); });
  return {seconds, secondsFor([&] { dense = weft::scatter(dense, indices, updates, 1); }), agree(view, dense)};
}

Outcome sliceOfAGather(Index scale) {
  const auto x = uniform(1000, 1000);
  const auto indices = weft::evaluate(device(), weft::arange<int>(0, 2000 * static_cast<int>(scale)) % 1000);
  const Tensor<int, 1> few = indices.slice({3}, {4});
  auto out = uniform(1000, 4);
  return compare(
      out, [&] { out = weft::gather(x, indices, 1).slice({0, 3}, {1000, 4}); }, [&] { out = weft::gather(x, few, 1); });
}

Outcome rowTimesHalves(Index scale) {
  const auto row = uniform(1, 768);
  const auto halves = uniform<weft::half>(768, 2458 * scale);
  const Tensor<float, 2> floats = halves.cast<float>();
  auto out = uniform(1, 2458 * scale);
  return compare(
      out, [&] { out = row.contract(halves.cast<float>(), {{1, 0}}); }, [&] { out = row.contract(floats, {{1, 0}}); });
}

Outcome poolOfAWholeImage(Index scale) {
  const auto image = uniform<float, weft::RowMajor>(1, 205 * scale, 2048, 3);
  auto out = uniform<float, weft::RowMajor>(1, 1, 1, 3);
  return compare(
      out, [&] { out = weft::avgPool(image, {205 * scale, 2048}); },
      [&] { out = image.mean({1, 2}).reshape({1, 1, 1, 3}); });
}

#if defined(__CUDACC__)
template <bool IsRecorded>
Outcome manyParts(Index scale) {
  const auto x = uniform(1024, 410 * scale);
  std::vector<Tensor<float, 2>> parts;
  for (Index i = 0; i < x.dimension(1); ++i) parts.emplace_back(x.slice({0, i}, {1024, 1}));
  auto out = x;
  const auto join = [&] { out = weft::concatenate(parts, 1); };
  const auto recorded = weft::record(device(), join);
  return compare(
      out, [&] { IsRecorded ? recorded.run() : join(); },
      [&] { out = x.slice({0, 0}, {1024, 1}).concatenate(x.slice({0, 1}, {1024, x.dimension(1) - 1}), 1); });
}

template <class Value, class Gradient, class Moment>
void adam(Value&& value, const Gradient& gradient, Moment&& mean, Moment&& spread) {
  const auto nextMean = mean * 0.9F + gradient * 0.1F;
  const auto nextSpread = spread * 0.999F + gradient.square() * 0.001F;
  weft::tie(value, mean, spread) =
      weft::tuple(value - nextMean * 1e-3F / (nextSpread.sqrt() + 1e-8F), nextMean, nextSpread);
}

template <bool IsRecorded>
Outcome adamOverManyTensors(Index scale) {
  constexpr Index kSize = 166667;
  const std::vector each(30 * scale, uniform(kSize));
  std::array many{each, each, each, each};
  std::vector one(4, uniform(30 * scale * kSize));
  const auto loop = weft::record(device(), [&] {
    for (std::size_t i = 0; i < each.size(); ++i) adam(many[0][i], many[1][i], many[2][i], many[3][i]);
  });
  const auto joined = [&](int role) { return weft::concatenate(many[role]); };
  const auto step = [&] { IsRecorded ? loop.run() : adam(joined(0), joined(1), joined(2), joined(3)); };
  const auto plain = [&] { adam(one[0], one[1], one[2], one[3]); };
  step();
  plain();
  const bool isRight = agree(many[0].back(), one[0].slice({0}, {kSize}));
  return {secondsFor(step), secondsFor(plain), isRight};
}

Outcome histogramOfEqualValues(Index scale) {
  const auto spread = uniform(3000000 * scale);
  const Tensor<float, 1> equal = spread.constant(0.5F);
  Tensor<Index, 1> counts(device());
  const double plain = secondsFor([&] { counts = weft::histogram(spread, 100000, 0.0, 1.0); });
  const double seconds = secondsFor([&] { counts = weft::histogram(equal, 100000, 0.0, 1.0); });
  return {seconds, plain, weft::evaluate(device(), counts.maximum()).item() == equal.size()};
}

template <Index Length>
Outcome sortOfRows(Index scale) {
  const auto x = uniform(Length, 1638400 * scale / Length);
  const auto usual = uniform(4096, 400 * scale);
  auto out = x;
  const double plain = secondsFor([&] { out = weft::sort(usual, 0); });
  const double seconds = secondsFor([&] { out = weft::sort(x, 0); });
  const auto upper = out.slice({1, 0}, {Length - 1, out.dimension(1)});
  const auto lower = out.slice({0, 0}, {Length - 1, out.dimension(1)});
  return {seconds, plain, weft::evaluate(device(), (lower <= upper).all()).item() && agree(out.sum({0}), x.sum({0}))};
}

using Vector = weft::TensorMap<weft::Tensor<float, 1>>;

template <class Softmax>
__global__ void softmaxInOneThread(Vector out, Softmax softmax) {
  out = softmax;
}

__global__ void softmaxByHand(Vector out, Vector x) {
  float largest = x(0);
  float sum = 0;
  for (Index i = 0; i < x.size(); ++i) largest = fmaxf(largest, x(i));
  for (Index i = 0; i < x.size(); ++i) sum += expf(x(i) - largest);
  for (Index i = 0; i < x.size(); ++i) out(i) = expf(x(i) - largest) / sum;
}

Outcome softmaxInAKernel(Index scale) {
  auto x = uniform(100 * scale);
  auto out = x;
  const Vector from(x.data(), x.size());
  const Vector to(out.data(), x.size());
  return compare(
      out, [&] { softmaxInOneThread<<<1, 1, 0, device().stream()>>>(to, weft::softmax(from)); },
      [&] { softmaxByHand<<<1, 1, 0, device().stream()>>>(to, from); });
}
#else
Outcome stackOfReductions(Index scale) {
  const auto x = uniform(500, 2000 * scale);
  std::vector<decltype(x.chip(0, 1).sum())> sums;
  for (Index i = 0; i < x.dimension(1); ++i) sums.push_back(x.chip(i, 1).sum());
  auto out = uniform(x.dimension(1));
  return compare(
      out, [&] { out = weft::stack(sums, 0); },
      [&] {
        for (Index i = 0; i < x.dimension(1); ++i) out.chip(i, 0) = sums[i];
      });
}

Outcome einsumOfTwelve(Index /*scale*/) {
  const auto m = uniform(4, 4);
  auto out = m;
  return compare(
      out, [&] { out = weft::einsum<"ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm->am">(m, m, m, m, m, m, m, m, m, m, m, m); },
      [&] {
        out = m;
        for (int i = 1; i < 12; ++i) out = out.contract(m, {{1, 0}});
      });
}

Outcome medianOfAVector(Index scale) {
  const auto x = uniform(400000 * scale + 1);
  Tensor<float, 0> out;
  return compare(
      out, [&] { out = weft::percentile(x, 50); },
      [&] {
        std::vector<float> copy(x.data(), x.data() + x.size());
        std::nth_element(copy.begin(), copy.begin() + x.size() / 2, copy.end());
        out() = copy[x.size() / 2];
      });
}

Outcome topFive(Index scale) {
  const auto x = uniform(400000 * scale);
  auto out = uniform(5);
  return compare(
      out, [&] { out = weft::topK(x, 5).values; },
      [&] { std::partial_sort_copy(x.data(), x.data() + x.size(), out.data(), out.data() + 5, std::greater<>()); });
}

Outcome oneElementOfASoftmax(Index scale) {
  const auto x = uniform(1000 * scale, 50);
  const weft::TensorRef<const Tensor<float, 2>> ref = weft::softmax(x, 0);
  Tensor<float, 0> out;
  return compare(
      out, [&] { out() = ref(3, 4); },
      [&] {
        const float* row = &x(0, 4);
        const float largest = *std::max_element(row, row + x.dimension(0));
        double sum = 0;
        for (Index i = 0; i < x.dimension(0); ++i) sum += std::exp(row[i] - largest);
        out() = static_cast<float>(std::exp(row[3] - largest) / sum);
      });
}
#endif

}  // namespace

int main() {
  const std::pair<const char*, Outcome (*)(Index)> cliffs[] = {
      {"gather of 2 columns from a slice", gatherFromASlice},
      {"scatter of 2 columns into a slice", scatterIntoAView},
      {"4 columns of a gather", sliceOfAGather},
      {"row times a matrix cast from half", rowTimesHalves},
      {"avgPool of a whole image", poolOfAWholeImage},
#if defined(__CUDACC__)
      {"concatenate of 410 parts, recorded", manyParts<true>},
      {"concatenate of 410 parts", manyParts<false>},
      {"Adam over 30 tensors, recorded", adamOverManyTensors<true>},
      {"Adam over 30 tensors, concatenated", adamOverManyTensors<false>},
      {"histogram of equal values", histogramOfEqualValues},
      {"sort in rows of 65", sortOfRows<65>},
      {"sort in rows of 8192", sortOfRows<8192>},
      {"softmax of 100 in a user's kernel", softmaxInAKernel},
#else
      {"stack of 2000 sums", stackOfReductions},
      {"einsum of twelve 4 x 4 matrices", einsumOfTwelve},
      {"median", medianOfAVector},
      {"topK(x, 5)", topFive},
      {"one element of a TensorRef of softmax", oneElementOfASoftmax},
#endif
  };
  std::printf("%-40s us, and times the counterpart | the same at ten times the size\n", "statement");
  bool areRight = true;
  for (const auto& [name, run] : cliffs) {
    std::printf("%-40s", name);
    for (const Index scale : {1, 10}) {
      const Outcome outcome = run(scale);
      std::printf(" | %10.2f %7.2f%s", outcome.seconds * 1e6, outcome.seconds / outcome.plainSeconds,
                  outcome.isRight ? "" : " WRONG");
      areRight = areRight && outcome.isRight;
    }
    std::printf("\n");
  }
  return areRight ? 0 : 1;
}
