// weft's side of the attention programs in networks_peer.py.
#include "arguments.h"

using Half = weft::half;
using weft::Index;

namespace {

template <class T>
void attend(const weft::GpuDevice& device, const bench::Argument* in, bool causal) {
  in[0].as<T, 4>().device(device) =
      weft::attention(in[1].as<T, 4>(), in[2].as<T, 4>(), in[3].as<T, 4>(), {.causal = causal});
}

}  // namespace

extern "C" weft::GpuDevice* makeDevice(cudaStream_t stream) { return new weft::GpuDevice(stream); }
extern "C" void freeDevice(weft::GpuDevice* device) { delete device; }

WEFT_PROGRAM(attendInHalf) { attend<Half>(device, in, option != 0); }
WEFT_PROGRAM(attendInFloat) { attend<float>(device, in, option != 0); }

WEFT_PROGRAM(attendWithAlibi) {
  const auto q = in[1].as<Half, 4>();
  const Index heads = q.dimension(1);
  const Index length = q.dimension(2);
  const auto stretched = [&](const auto& vector, const std::array<Index, 3>& extents) {
    return vector.reshape(extents).broadcastTo({heads, length, length});
  };
  const auto positions = weft::arange<float>(length);
  const auto bias = stretched(in[4].as<float, 1>(), {heads, 1, 1}) *
                    (stretched(positions, {1, 1, length}) - stretched(positions, {1, length, 1}));
  in[0].as<Half, 4>().device(device) =
      weft::attention(q, in[2].as<Half, 4>(), in[3].as<Half, 4>(), bias, {.causal = option != 0});
}

WEFT_PROGRAM(attendWithSoftCap) {
  const auto cap = static_cast<float>(option);
  const auto q = in[1].as<Half, 4>();
  const auto scores = weft::einsum<"bhqd,bhkd->bhqk">(q, in[2].as<Half, 4>()).cast<float>();
  const auto capped = (scores * (1 / cap / std::sqrt(static_cast<float>(q.dimension(3))))).tanh() * cap;
  in[0].as<Half, 4>().device(device) =
      weft::einsum<"bhqk,bhkd->bhqd">(weft::softmax(capped).cast<Half>(), in[3].as<Half, 4>());
}

/// A block of GPT-2 on whole sequences, with `option` heads.
WEFT_PROGRAM(transformerBlock) {
  using Activations = weft::GpuTensor<Half, 3, weft::RowMajor>;
  const auto x = in[1].as<Half, 3>();
  const Index batch = x.dimension(0);
  const Index length = x.dimension(1);
  const auto norm = [&](const auto& h, int first) {
    return weft::evaluate(device, weft::layerNorm(h, in[first].as<Half, 1>(), in[first + 1].as<Half, 1>()));
  };
  const auto linear = [&](const Activations& h, int first) {
    return weft::einsum<"bti,oi->bto">(h, in[first].as<Half, 2>()) +
           in[first + 1].as<Half, 1>().broadcastTo({batch, length, in[first].extents[0]});
  };

  Activations h = norm(x, 2);
  const Activations joined = linear(h, 4);
  const auto qkv = joined.reshape({batch, length, 3, option, x.dimension(2) / option}).shuffle({2, 0, 3, 1, 4});
  h = weft::attention(qkv.chip(0, 0), qkv.chip(1, 0), qkv.chip(2, 0), {.causal = true})
          .shuffle({0, 2, 1, 3})
          .reshape(x.dimensions());
  const Activations mixed = linear(h, 6) + x;
  h = norm(mixed, 8);
  const Activations hidden = linear(h, 10).geluTanh();
  in[0].as<Half, 3>().device(device) = linear(hidden, 12) + mixed;
}
