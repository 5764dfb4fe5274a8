#pragma once

#include "../layout/nest.h"
#include "tree.h"

namespace weft::detail {

template <class Backend, class T>
Index allocateOn(Program& program, Index count) {
  return static_cast<Backend&>(program).template allocateElements<T>(count);
}

template <class Backend, class Leaf>
void copyOn(Program& program, const Access& to, const Access& from) {
  std::array<Access, 2> operands{to, from};
  reconcile(operands, program);
  static_cast<Backend&>(program).template elementwise<Leaf::kLoads != 0>(Leaf{}, operands);
}

template <class Backend, class T>
inline constexpr ElementType kElementType{sizeof(T), &allocateOn<Backend, T>, &copyOn<Backend, Load<T, 1>>};

template <class Backend>
inline constexpr ElementType kPositionType{0, nullptr, &copyOn<Backend, Position<1, true>>,
                                           &kElementType<Backend, Index>};

}  // namespace weft::detail
