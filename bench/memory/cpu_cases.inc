// The CPU's devices, and the small cases that only it runs. The including file names its library `tx`.
#include "cases.inc"

namespace {

bench::Cases makeCpuCases(const bench::Buffers& all, int threads) {
  static const tx::DefaultDevice alone;
  if (threads == 1) return makeCases(all, alone);
  static Eigen::ThreadPool pool(threads);
  static const tx::ThreadPoolDevice device(&pool, threads);
  return makeCases(all, device);
}

template <class Out, class A, class B, class Assign>
std::function<void()> repeated(const bench::Buffers& all, Out out, A a, B b, Assign assign) {
  std::copy_n(all.a, a.size(), a.data());
  std::copy_n(all.b, b.size(), b.data());
  return [=]() mutable {
    for (int i = 0; i < bench::kSmallRepeats; ++i) {
      assign(out, a, b);
      asm volatile("" : : "r"(&out), "r"(&a), "r"(&b) : "memory");
    }
    std::copy_n(out.data(), out.size(), static_cast<float*>(all.out));
  };
}

template <bool IsFixed, Index... Extents>
auto small() {
  if constexpr (IsFixed) {
    return tx::TensorFixedSize<float, tx::Sizes<Extents...>>().setZero();
  } else {
    return tx::Tensor<float, sizeof...(Extents)>(Extents...).setZero();
  }
}

template <bool IsFixed>
void addSmallCases(const bench::Buffers& all, const std::string& kind, bench::Cases& cases) {
  using Pair = tx::IndexPair<int>;
  const auto cube = small<IsFixed, 4, 4, 4>();
  const auto stiffness = small<IsFixed, 3, 3, 3, 3>();
  const auto strain = small<IsFixed, 3, 3>();
  cases["4x4x4 a+b" + kind] = repeated(all, cube, cube, cube, [](auto& out, auto& a, auto& b) { out = a + b; });
  cases["ijkl,kl" + kind] = repeated(all, strain, stiffness, strain, [](auto& out, auto& a, auto& b) {
    out = a.contract(b, std::array{Pair(2, 0), Pair(3, 1)});
  });
  cases["ijkl,lm" + kind] = repeated(all, stiffness, stiffness, strain,
                                     [](auto& out, auto& a, auto& b) { out = a.contract(b, std::array{Pair(3, 0)}); });
}

bench::Cases makeSmallCases(const bench::Buffers& all) {
  bench::Cases cases;
  addSmallCases<false>(all, "", cases);
  addSmallCases<true>(all, ", fixed", cases);
  return cases;
}

}  // namespace
