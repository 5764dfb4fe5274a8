// The tests that every record gets.
#include "parts.h"

namespace test {
namespace {

template <class Device>
class Records : public DeviceTest<Device> {
 public:
  /// Calls `visit` with each type of each operation.
  static void forEachInstance(const std::function<void(const Record&, const Instance&)>& visit) {
    for (const Record& record : allRecords<Device>()) {
      for (const Instance& instance : record.instances) {
        SCOPED_TRACE(record.name + " of " + instance.type);
        EXPECT_NO_THROW(visit(record, instance));
      }
    }
  }

  static void check(const Record& record, const Instance& instance, Operand operand, const Naive& x, const Naive& y) {
    if (const std::optional<Naive> result = instance.run(operand, x, y)) {
      EXPECT_TRUE(matches(*result, record.reference(x, y).map(instance.rounded), instance.tolerance));
    }
  }

  Naive sample(const Record& record, const Instance& instance, const Indices& extents) {
    const Index steps = instance.isFloating ? 16 : 1;
    const Index highest = record.domain == Domain::Unit ? steps - 1
                          : instance.isFloating         ? 2 * steps
                          : instance.largest > 1        ? 3
                                                        : 1;
    const Index lowest = record.domain != Domain::Any ? 1 : instance.isSigned ? -highest : 0;
    return this->random.integers(extents, lowest, highest).map([&](Value v) { return v / static_cast<double>(steps); });
  }

  void checkSamples(Operand operand) {
    forEachInstance([&](const Record& record, const Instance& instance) {
      for (const Indices& extents : {Indices{6, 6}, Indices{37, 4}}) {
        const Naive x = sample(record, instance, extents);
        check(record, instance, operand, x, sample(record, instance, extents));
      }
    });
  }
};
TYPED_TEST_SUITE(Records, Devices, );

TYPED_TEST(Records, StridedOperands) { this->checkSamples(Operand::Strided); }
TYPED_TEST(Records, AResultThatOverwritesItsOperand) { this->checkSamples(Operand::Aliased); }
TYPED_TEST(Records, AnOperandThatIsAScanRunsOnce) { this->checkSamples(Operand::Scan); }
TYPED_TEST(Records, AnOperandThatIsAGeneratorIsCalledOnce) { this->checkSamples(Operand::Generator); }

TYPED_TEST(Records, EmptyOperands) {
  this->forEachInstance([&](const Record& record, const Instance& instance) {
    const Naive empty({0, 4}, std::vector<double>{});
    if (record.takesEmpty) return this->check(record, instance, Operand::Strided, empty, empty);
    EXPECT_THROW(instance.run(Operand::Strided, empty, empty), weft::ShapeError);
  });
}

TYPED_TEST(Records, TheExtremesOfEachType) {
  this->forEachInstance([&](const Record& record, const Instance& instance) {
    std::vector<double> values = record.takesExtremes ? instance.extremes : std::vector<double>{};
    if (record.domain != Domain::Any) std::erase_if(values, [](double value) { return !(value > 0); });
    const auto allOf = [&](std::size_t i) {
      return plain::matrix(5, 4, [&](Index, Index) { return values[i % values.size()]; });
    };
    for (std::size_t i = 0; i < values.size(); ++i) {
      SCOPED_TRACE(values[i]);
      for (const std::size_t other : {i, i + 1})
        this->check(record, instance, Operand::Strided, allOf(i), allOf(other));
    }
  });
}

TYPED_TEST(Records, BadInputsAreNamed) {
  const Naive x({2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
  for (const Record& record : allRecords<TypeParam>()) {
    for (const BadInput& bad : record.badInputs)
      EXPECT_TRUE(fails<weft::Error>(bad.message, [&] { bad.run(x); })) << record.name;
  }
}

TYPED_TEST(Records, EveryElementwiseFunctionAndOperatorHasOne) {
  std::vector<std::string> names;
#define WEFT_UNARY(name, Functor) names.emplace_back(#name);
#define WEFT_BINARY(name, Functor) names.emplace_back(#name);
#define WEFT_OPERATOR(op, Functor) names.emplace_back("operator" #op);
#include "src/expr/functions.inc"
#include "src/expr/operators.inc"
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_OPERATOR
  for (const Record& record : allRecords<TypeParam>())
    std::erase_if(names,
                  [&](const std::string& name) { return name == record.name || name == "(" + record.name + ")"; });
  EXPECT_EQ(names, std::vector<std::string>{});
}

}  // namespace
}  // namespace test
