// The header of NumPy's .npy format: a Python dict that gives the type, the order and the shape.
#pragma once

#include <bit>
#include <string_view>
#include <vector>

#include "../core/number_format.h"
#include "../core/shape.h"
#include "files.h"

namespace weft::detail {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
/// In the order of NumberFormat::Kind. NumPy has no bfloat16.
inline constexpr std::string_view kNpyKinds = "biuf c";
inline constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

struct NpyHeader {
  /// All that comes before the elements, in version 1.0.
  WEFT_HOST_LIBRARY std::string text() const {
    constexpr std::size_t kAlignment = 64;
    constexpr std::size_t kPrefix = kNpyMagic.size() + 4;
    const char type[] = {format.bytes == 1 ? '|' : kNativeOrder, kNpyKinds[static_cast<int>(format.kind)], '\0'};
    std::string dict = join(
        {"{'descr': '", type, format.bytes, "', 'fortran_order': ", isColumnMajor ? "True" : "False", ", 'shape': ("});
    for (const Index extent : extents) dict += join({extent, ", "});
    dict += "), }";
    dict.resize(roundUp(kPrefix + dict.size() + 1, kAlignment) - kPrefix, ' ');
    dict.back() = '\n';
    const char versionAndSize[] = {1, 0, static_cast<char>(dict.size() % 256), static_cast<char>(dict.size() / 256)};
    return std::string(kNpyMagic).append(versionAndSize, sizeof(versionAndSize)) + dict;
  }

  bool holdsNumbers() const { return format.bytes != 0; }
  std::string typeName() const { return holdsNumbers() ? format.name() : otherType; }

  NumberFormat format{};
  bool isColumnMajor = false;
  std::vector<Index> extents;
  bool isSwapped = false;
  std::string otherType = {};
};

class NpyHeaderParser {
 public:
  NpyHeaderParser(const File& file, std::string_view text) : file_(file), text_(text) {}

  WEFT_HOST_LIBRARY NpyHeader parse() {
    constexpr std::array<std::string_view, 3> kKeys{"descr", "fortran_order", "shape"};
    bool hasKey[3]{};
    expect("{");
    readList("}", [&] {
      const std::size_t key = std::find(kKeys.begin(), kKeys.end(), quoted()) - kKeys.begin();
      if (key == kKeys.size() || std::exchange(hasKey[key], true)) expected("a key that is known and not repeated");
      expect(":");
      key == 0 ? readType() : key == 1 ? readOrder() : readShape();
    });
    skipSpace();
    if (at_ != text_.size()) expected("its end");
    for (std::size_t key = 0; key < kKeys.size(); ++key) {
      if (!hasKey[key]) file_.refuse("the header has no '", std::string(kKeys[key]).c_str(), "'");
    }
    return header_;
  }

 private:
  [[noreturn]] void expected(const std::string& what) const {
    file_.refuse("the header is malformed: expected ", what.c_str(), " at character ", at_);
  }

  void skipSpace() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  bool accept(std::string_view token) {
    skipSpace();
    const bool isThere = text_.substr(at_).starts_with(token);
    if (isThere) at_ += token.size();
    return isThere;
  }

  void expect(const char* token) {
    if (!accept(token)) expected(join({"'", token, "'"}));
  }

  template <class ReadItem>
  void readList(const char* end, const ReadItem& readItem) {
    while (!accept(end)) {
      readItem();
      if (!accept(",")) return expect(end);
    }
  }

  std::string_view quoted() {
    if (!accept("'") && !accept("\"")) expected("a string");
    const std::size_t end = text_.find(text_[at_ - 1], at_);
    if (end == std::string_view::npos) expected("the end of a string");
    const std::size_t start = std::exchange(at_, end + 1);
    return text_.substr(start, end - start);
  }

  void readType() {
    if (accept("[")) return skipRecordType();
    const std::string type(quoted());
    std::string_view rest = type;
    if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
    const std::size_t kind = rest.empty() || rest[0] == ' ' ? std::string_view::npos : kNpyKinds.find(rest[0]);
    for (int bytes = 1; bytes <= 32 && kind != std::string_view::npos; ++bytes) {
      if (rest.substr(1) == join({bytes})) header_.format = {static_cast<NumberFormat::Kind>(kind), bytes};
    }
    if (!header_.holdsNumbers())
      header_.otherType = rest.starts_with('O') ? "Python objects" : "the type '" + type + "'";
    header_.isSwapped = (type[0] == '<' || type[0] == '>') && type[0] != kNativeOrder;
  }

  void skipRecordType() {
    header_.otherType = "records";
    for (int depth = 1; depth > 0;) {
      if (at_ == text_.size()) expected("the end of a record's type");
      if (text_[at_] == '\'' || text_[at_] == '"') {
        quoted();
      } else {
        depth += int{text_[at_] == '['} - int{text_[at_] == ']'};
        ++at_;
      }
    }
  }

  void readOrder() {
    header_.isColumnMajor = accept("True");
    if (!header_.isColumnMajor && !accept("False")) expected("True or False");
  }

  void readShape() {
    expect("(");
    readList(")", [&] {
      const std::size_t start = at_;
      Index extent = 0;
      for (; at_ < text_.size() && text_[at_] >= '0' && text_[at_] <= '9'; ++at_) {
        if (extent >= std::numeric_limits<Index>::max() / 10) file_.refuse("an extent is too large");
        extent = 10 * extent + (text_[at_] - '0');
      }
      if (at_ == start) expected("an extent");
      accept("L");  // Python 2 wrote long integers so.
      if (std::ssize(header_.extents) == kMaxRank) file_.refuse("it has more than ", kMaxRank, " axes");
      header_.extents.push_back(extent);
    });
  }

  const File& file_;
  std::string_view text_;
  std::size_t at_ = 0;
  NpyHeader header_;
};

/// Leaves the file at its first element.
WEFT_LIBRARY NpyHeader readNpyHeader(Input& file) {
  const std::string start = file.read(kNpyMagic.size() + 2, "signature");
  if (start.starts_with("PK")) file.refuse("it is a zip archive, such as an .npz file, which loadNpz reads");
  if (!start.starts_with(kNpyMagic)) file.refuse("it is not an .npy file");
  const int major = static_cast<unsigned char>(start[kNpyMagic.size()]);
  const int minor = static_cast<unsigned char>(start.back());
  if (major < 1 || major > 3 || minor != 0) file.refuse("format version ", major, ".", minor, " is unknown");
  Index size = 0;
  for (int shift = 0; const char byte : file.read(major == 1 ? 2 : 4, "header"))
    size |= Index{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
  constexpr Index kLongestHeader = 1 << 20;
  file.expect(size, "header");
  if (size > kLongestHeader) file.refuse("its header has ", size, " bytes, which is more than ", kLongestHeader);
  const std::string text = file.read(size, "header");
  return NpyHeaderParser(file, text).parse();
}

}  // namespace weft::detail
