// Only long contractions are searched for their best schedule, so here small ones are made to take each.
#include <set>

#include "test/planners/kernel_shapes.h"
#include "test/support/devices.h"

namespace test {
namespace {

using weft::detail::ContractionChoice;
using weft::detail::ContractionKernel;
using weft::detail::RowOrder;

class ContractionChoices : public DeviceTest<weft::GpuDevice> {
 protected:
  template <class T>
  void checkAll() {
    // M, N and K, as two axes each: odd, round, with axes shorter than a sector, and with few columns.
    const std::vector<Indices> shapes{{7, 41, 3, 49, 5, 43},
                                      {8, 40, 16, 10, 8, 24},
                                      {2, 150, 3, 70, 2, 71},
                                      {4, 77, 2, 67, 3, 75},
                                      {9, 51, 1, 51, 7, 53}};
    for (const Indices& extents : shapes) {
      const Naive a = random.integers({extents[0], extents[1], extents[4], extents[5]}, -1, 1);
      const Naive b = random.integers({extents[4], extents[5], extents[2], extents[3]}, -1, 1);
      const Naive expected = a.contract(b, 2);
      for (const auto kernel : {ContractionKernel::Mma128, ContractionKernel::Wgmma32, ContractionKernel::Wgmma128,
                                ContractionKernel::Mma32}) {
        for (int i = 0; i < 12; ++i) {
          const ContractionChoice choice{i % 2 == 0, kernel, static_cast<RowOrder>(i / 4), i / 2 % 2 == 0};
          ASSERT_TRUE(matches(multiply<T>(a, b, expected.extents, choice), expected))
              << testing::PrintToString(extents) << " in kernel " << static_cast<int>(kernel) << ", choice " << i;
        }
      }
    }
    // A choice whose panels would be too large gives way to the mma kernel, as all do before Hopper.
    const bool hasHopper = weft::detail::gpu::TmaKernel<T, T>::targetOn(weft::detail::Gpu(device())).has_value();
    EXPECT_EQ(kernelsTaken_.size(), hasHopper ? 4 : 2);
  }

 private:
  template <class T>
  Naive multiply(const Naive& a, const Naive& b, const Indices& extents, const ContractionChoice& choice) {
    using namespace weft::detail;
    static constexpr ElementType kType{sizeof(T)};
    const auto accessOf = [](const Buffer<weft::GpuDevice, T>& buffer, const std::array<int, 4>& axes) {
      const auto map = buffer.template strided<4>();
      Access access;
      access.type = &kType;
      access.address = addressOf(buffer.data());
      for (int i = 0; i < 4; ++i) access.add(axes[i], map.dimension(i), map.strides()[i] * kType.size);
      return access;
    };
    const auto x = scattered<T>(a);
    const auto y = scattered<T>(b);
    const Buffer<weft::GpuDevice, T> out(extents, Placement::random(extents, random));
    const ContractionProblem problem(kContractionTypes<T>, storingSums(accessOf(out, {0, 1, 2, 3})),
                                     std::array{Factor(accessOf(x, {0, 1, 4, 5})), Factor(accessOf(y, {4, 5, 2, 3}))});
    Gpu program(device());
    const gpu::TiledKernels<gpu::EpilogueParams<T, Load<T, 1>, 1>> kernels(program);
    const ContractionConfig config =
        configureContraction(problem, {.kernels = kernels.shapes(), .choice = choice}, program.temporaries());
    kernelsTaken_.insert(config.tiled->schedule().shape.kernel);
    kernels.append(config, {});
    if (config.splitK)
      gpu::addSplits<T>(program, config.problem().operands[weft::detail::ContractionProblem::kOut], *config.splitK);
    EXPECT_TRUE(program.tryRun());
    return out.fetch();
  }

  std::set<ContractionKernel> kernelsTaken_;
};

TEST_F(ContractionChoices, AllAgreeInFloat) { checkAll<float>(); }
TEST_F(ContractionChoices, AllAgreeInDouble) { checkAll<double>(); }
TEST_F(ContractionChoices, AllAgreeInHalf) { checkAll<weft::half>(); }

/// The planner's tests have the kernels' own shapes.
template <class T, ContractionKernel Kernel, class Shape>
constexpr bool isShapeOf() {
  const auto copy = kernelShapeOf(Kernel, sizeof(T), 1);
  if constexpr (requires { Shape::kRhsBytes; }) {
    if (std::tuple(copy.mayGatherRhs, copy.leastVectorBytes, copy.rhsColumnBytes) !=
        std::tuple(Shape::kMayGatherRhs, Shape::kLeastVectorBytes, Shape::kRhsBytes / Shape::kColumns))
      return false;
  }
  return std::tuple(copy.rows, copy.columns, copy.depth, copy.blocksPerMultiprocessor, copy.mayDouble) ==
         std::tuple(Shape::kRows, Shape::kColumns, Shape::kDepth, Shape::kResidentBlocks, Shape::kMayDouble);
}

template <class T>
constexpr bool kHasShapes = isShapeOf<T, ContractionKernel::Mma128, weft::detail::gpu::Mma128Shape<T>>() &&
                            isShapeOf<T, ContractionKernel::Mma32, weft::detail::gpu::Mma32Shape<T>>() &&
                            isShapeOf<T, ContractionKernel::Wgmma32, weft::detail::gpu::WgmmaShape<T, false>>() &&
                            isShapeOf<T, ContractionKernel::Wgmma128, weft::detail::gpu::WgmmaShape<T, true>>();
static_assert(kHasShapes<weft::half> && kHasShapes<float> && kHasShapes<double>);

}  // namespace
}  // namespace test
