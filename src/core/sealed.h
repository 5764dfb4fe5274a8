// Argument-dependent lookup searches the namespaces of an argument's class, of its bases and of its template arguments.
// Were `detail` among them, its helpers would compete with a user's own `isNan(t)` or `fill(device, t)`. So the private
// classes behind what users hold live in `sealed`, which has no functions.
#pragma once

namespace weft::detail::sealed {

/// Lookup does not reach T from the nested class.
template <class T>
struct Hidden {
  struct Tag {
    using type = T;
  };
};

}  // namespace weft::detail::sealed
