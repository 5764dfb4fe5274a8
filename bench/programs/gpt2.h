// GPT-2 small, one token at a time, written the plain way. Tensors are row-major, and weights lie as PyTorch's do.
#pragma once

#include <vector>
#include <weft/Tensor>

namespace bench {

template <int Rank, class T = weft::half>
using Array = weft::GpuTensor<T, Rank, weft::RowMajor>;

struct Linear {
  Array<2> weight;  ///< (output, input)
  Array<1> bias;

  auto operator()(const Array<1>& x) const { return weft::einsum<"oi,i->o">(weight, x) + bias; }
};

struct Norm {
  Array<1> scale;
  Array<1> offset;

  auto operator()(const Array<1>& x) const { return weft::layerNorm(x, scale, offset); }
};

struct Block {
  Norm beforeAttention;
  Linear qkv;
  Linear projection;
  Norm beforeMlp;
  Linear up;
  Linear down;
  Array<3> keys;  ///< (head, position, feature)
  Array<3> values;
};

struct Gpt2 {
  /// Reads `token` at `position`, and leaves the most likely next one and its position there.
  void step() {
    Array<1> x = (weft::gather(tokens, token) + weft::gather(positions, position)).chip(0, 0);
    for (Block& block : blocks) {
      const weft::Index heads = block.keys.dimension(0);
      const weft::Index length = block.keys.dimension(1);
      const weft::Index features = block.keys.dimension(2);
      Array<1> h = block.beforeAttention(x);
      const Array<1> joined = block.qkv(h);
      const auto qkv = joined.reshape({3, heads, 1, features});
      block.keys = weft::scatter(block.keys, position, qkv.chip(1, 0), 1);
      block.values = weft::scatter(block.values, position, qkv.chip(2, 0), 1);
      const auto isSeen = (weft::arange<int>(length) <= position.chip(0, 0)).broadcastTo({heads, length});
      const auto scores =
          weft::einsum<"hd,hpd->hp">(qkv.chip(0, 0).chip(0, 1), block.keys) / std::sqrt(float(features));
      const Array<2> weights = weft::softmax(isSeen.select(scores, -INFINITY));
      h = weft::einsum<"hp,hpd->hd">(weights, block.values).reshape({heads * features});
      x += block.projection(h);
      h = block.beforeMlp(x);
      const Array<1> hidden = block.up(h).cast<float>().unaryExpr(Gelu{}).cast<weft::half>();
      x += block.down(hidden);
    }
    logits = weft::einsum<"vi,i->v">(tokens, last(x));
    token.chip(0, 0) = logits.argmax().cast<int>();
    position += 1;
  }

  struct Gelu {
    __host__ __device__ float operator()(float x) const {
      return 0.5F * x * (1 + std::tanh(0.7978845608F * (x + 0.044715F * x * x * x)));
    }
  };

  Array<2> tokens;
  Array<2> positions;
  std::vector<Block> blocks;
  Norm last;
  Array<1, int> token;
  Array<1, int> position;
  Array<1> logits;
};

}  // namespace bench
