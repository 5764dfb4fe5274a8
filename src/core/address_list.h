// Planning does not know where temporaries will lie, so it gives them placeholders: addresses that no memory has.
// Whatever a step holds must list its addresses, so that real ones can take their place before it runs.
#pragma once

#include <cstring>

#include "support/small_vector.h"

namespace weft::detail {

/// Set in the address of a position that is read from a table.
inline constexpr Index kTableTag = std::numeric_limits<Index>::min();

/// Placeholders are negative, unlike the positions that stand where addresses do.
inline constexpr Index kFirstPlaceholder = kTableTag / 2;

/// A table's placeholder has the tag in place of the first placeholder's bits.
constexpr Index tablePlaceholder(Index placeholder) { return placeholder - kFirstPlaceholder + kTableTag; }

class AddressList;

template <class T>
concept ListsAddresses = requires(T& holder, AddressList& list) { holder.listAddresses(list); };

/// The places in a step that hold an address.
class AddressList {
 public:
  /// Each field is a pointer, an address, an array of them, or something that lists its own.
  template <class... Fields>
  void add(Fields&... fields) {
    (addField(fields), ...);
  }

  WEFT_HOST_LIBRARY void addPlaces(void* first, Index count) {
    for (Index i = 0; i < count; ++i) places.push(static_cast<char*>(first) + i * sizeof(Index));
  }

  SmallVector<void*, 64> places;

 private:
  void addField(Index& address) { addPlaces(&address, 1); }
  void addField(PerSlot& addresses) { addPlaces(addresses.data(), addresses.size()); }
  template <class T>
  void addField(T*& pointer) {
    addPlaces(&pointer, 1);
  }
  template <class T, std::size_t Count>
  void addField(T (&fields)[Count]) {
    for (T& field : fields) addField(field);
  }
  template <ListsAddresses T>
  void addField(T& holder) {
    holder.listAddresses(*this);
  }
};

}  // namespace weft::detail
