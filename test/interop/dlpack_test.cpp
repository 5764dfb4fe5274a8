#include <dlpack/dlpack.h>

#include "test/support/devices.h"

namespace {
using namespace test;

/// Six floats of another library's, as a 2 x 3 tensor.
struct Producer {
  Producer() {
    managed.version = {1, 0};
    managed.dl_tensor = {values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, sizeof(float)};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; };
  }

  std::array<float, 7> values{0, 1, 2, 3, 4, 5, 6};
  std::array<std::int64_t, 2> shape{2, 3};
  DLManagedTensorVersioned managed{};
  int deletions = 0;
};

TEST(DLPack, AnImportLivesAsLongAsItsExpressions) {
  Producer producer;
  {
    const auto doubled = weft::fromDLPack<float, 2>(&producer.managed) * 2;
    EXPECT_EQ(weft::evaluate(doubled)(1, 0), 8);
    auto borrowed = weft::fromDLPack<float, 2>(producer.managed.dl_tensor);
    borrowed = doubled;
    borrowed.device(weft::DefaultDevice()) += 1;
    EXPECT_EQ(producer.values[6], 13);
    EXPECT_EQ(producer.deletions, 0);
  }
  EXPECT_EQ(producer.deletions, 1);
}

TEST(DLPack, ARefusedImportStaysTheCallers) {
  const auto refuses = [](const std::string& cause, void (*spoil)(DLManagedTensorVersioned&)) {
    Producer producer;
    spoil(producer.managed);
    EXPECT_TRUE(fails<weft::Error>(cause, [&] { weft::fromDLPack<float, 2>(&producer.managed); }));
    EXPECT_EQ(producer.deletions, 0);
  };
  using Managed = DLManagedTensorVersioned;
  refuses("are int32, not float32", [](Managed& m) { m.dl_tensor.dtype.code = kDLInt; });
  refuses("4 lanes", [](Managed& m) { m.dl_tensor.dtype.lanes = 4; });
  refuses("rank 1, not 2", [](Managed& m) { m.dl_tensor.ndim = 1; });
  refuses("is on GPU 3", [](Managed& m) { m.dl_tensor.device = {kDLCUDA, 3}; });
  refuses("device type 4", [](Managed& m) { m.dl_tensor.device = {kDLOpenCL, 0}; });
  refuses("negative", [](Managed& m) { m.dl_tensor.shape[0] = -1; });
  refuses("not a multiple of 4", [](Managed& m) { m.dl_tensor.byte_offset = 1; });
  refuses("null pointer", [](Managed& m) { m.dl_tensor.data = nullptr; });
  refuses("read-only", [](Managed& m) { m.flags = DLPACK_FLAG_BITMASK_READ_ONLY; });
  refuses("major version 2", [](Managed& m) { m.version.major = 2; });
}

TEST(DLPack, AnExportGivesAwayATemporaryAndLendsTheRest) {
  weft::Tensor<weft::bfloat16, 2> tensor(2, 3);
  tensor(1, 2) = weft::bfloat16(7);
  const weft::bfloat16* elements = tensor.data();
  auto* lent = weft::toDLPack<DLManagedTensorVersioned>(std::as_const(tensor));
  EXPECT_EQ(lent->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(lent->dl_tensor.dtype.code, kDLBfloat);
  EXPECT_EQ(lent->dl_tensor.strides[1], 2);
  lent->deleter(lent);

  const auto back = weft::fromDLPack<weft::bfloat16, 2>(weft::toDLPack(std::move(tensor)));
  EXPECT_EQ(back.data(), elements);
  EXPECT_EQ(static_cast<float>(back(1, 2)), 7);
}

}  // namespace
