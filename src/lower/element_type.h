#pragma once

#include "../layout/nest.h"
#include "tree.h"

namespace weft::detail {

template <class Backend, class Leaf>
void copyOn(Program& program, const Access& to, const Access& from) {
  std::array<Access, 2> operands{to, from};
  reconcile(operands, program);
  static_cast<Backend&>(program).template elementwise<Leaf::kLoads != 0>(Leaf{}, operands);
}

template <class Backend, class T>
inline constexpr ElementType kElementType{sizeof(T), &copyOn<Backend, Load<T, 1>>, Backend::template kLifecycleOf<T>};

template <class Backend>
inline constexpr ElementType kPositionType{0, &copyOn<Backend, Position<1, true>>, nullptr,
                                           &kElementType<Backend, Index>};

}  // namespace weft::detail
