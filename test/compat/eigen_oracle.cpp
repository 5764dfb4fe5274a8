#include <unsupported/Eigen/CXX11/Tensor>

#include "results.h"

namespace tx = Eigen;

namespace {

struct Runner : test::RunnerBase {
  using RunnerBase::RunnerBase;

  template <class T, int Layout, int Rank>
  tx::Tensor<T, Rank, Layout> input(const tx::DSizes<test::Index, Rank>& shape, double low, double high) {
    const test::Naive values = draw<T>({&shape[0], &shape[0] + Rank}, low, high);
    tx::Tensor<T, Rank, Layout> tensor(shape);
    test::forEachElement(values.extents, [&](const test::Indices& at) {
      if constexpr (std::is_same_v<T, test::Value>) {
        tensor(arrayOf<Rank>(at)) = values(at);
      } else {
        tensor(arrayOf<Rank>(at)) = static_cast<T>(values(at).real());
      }
    });
    return tensor;
  }

  template <class Expression>
  void record(const char* name, const Expression& expression) {
    using Traits = tx::internal::traits<Expression>;
    using T = std::remove_const_t<typename Traits::Scalar>;
    add<T>(name, Traits::Layout, naiveOf(tx::Tensor<T, Traits::NumDimensions, Traits::Layout>(expression)));
  }

  template <int Rank>
  static tx::array<test::Index, Rank> arrayOf(const test::Indices& at) {
    tx::array<test::Index, Rank> coords{};
    if constexpr (Rank > 0) std::copy_n(at.begin(), Rank, &coords[0]);
    return coords;
  }

  template <class T, int Rank, int Layout>
  static test::Naive naiveOf(const tx::Tensor<T, Rank, Layout>& tensor) {
    if constexpr (Rank == 0) {
      return {{}, [&](const test::Indices&) { return test::Value(tensor()); }};
    } else {
      const test::Index* extents = &tensor.dimensions()[0];
      return {{extents, extents + Rank},
              [&](const test::Indices& at) { return test::Value(tensor(arrayOf<Rank>(at))); }};
    }
  }
};

}  // namespace

#include "cases.inc"

test::Results test::eigenResults(std::uint64_t seed) { return runCases(seed); }

#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
#include "printouts.inc"
std::vector<std::string> test::eigenPrintouts() { return printouts(); }
#else
std::vector<std::string> test::eigenPrintouts() { return {}; }
#endif
