#include "input/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

using Decoder = double (*)(const char*);

template <class Number>
double decode(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return static_cast<double>(number);
}

double decode_half(const char* bytes) {
  const auto bits = static_cast<int>(decode<std::uint16_t>(bytes));
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double special = fraction == 0 ? HUGE_VAL : std::nan("");
  const double magnitude = exponent == 31  ? special
                           : exponent == 0 ? std::ldexp(fraction, -24)
                                           : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

struct Type {
  char kind;
  std::size_t bytes;
  Decoder decoder;
};

template <class Number>
constexpr Type type_of(char kind) {
  return {kind, sizeof(Number), decode<Number>};
}

constexpr std::array types{
    type_of<std::uint8_t>('b'),  type_of<std::uint8_t>('u'),  type_of<std::uint16_t>('u'),
    type_of<std::uint32_t>('u'), type_of<std::uint64_t>('u'), type_of<std::int8_t>('i'),
    type_of<std::int16_t>('i'),  type_of<std::int32_t>('i'),  type_of<std::int64_t>('i'),
    Type{'f', 2, decode_half},   type_of<float>('f'),         type_of<double>('f'),
    type_of<long double>('f')};

/// Grows with what the stream really holds, whatever its header claims.
std::string read_bytes(std::istream& stream, std::size_t count, const std::string& source) {
  constexpr std::size_t piece = std::size_t{1} << 20;
  std::string bytes;
  while (bytes.size() < count) {
    const std::size_t done = bytes.size();
    bytes.resize(std::min(count, done + piece));
    if (!stream.read(&bytes[done], static_cast<std::streamsize>(bytes.size() - done))) {
      throw InputError("{} is not a whole .npy file: it ends early", source);
    }
  }
  return bytes;
}

/// The Python dictionary at the head of the file.
class Header {
 public:
  Header(std::istream& stream, std::string source) : source_(std::move(source)) {
    const std::string start = read_bytes(stream, 8, source_);
    if (!start.starts_with("\x93NUMPY")) throw InputError("{} is not a .npy file", source_);
    if (start[6] < 1 || start[6] > 3) {
      throw InputError("{} is of .npy version {}; 1 to 3 are known", source_, start[6] & 0xff);
    }
    const std::string digits = read_bytes(stream, start[6] == 1 ? 2 : 4, source_);
    std::size_t length = 0;
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
      length = 256 * length + (*digit & 0xff);
    }
    text_ = read_bytes(stream, length, source_);
    std::erase(text_, ' ');
    std::ranges::replace(text_, '"', '\'');
  }

  Type type() const {
    const std::string_view value = value_of("descr");
    for (const Type& type : types) {
      for (const char order : {'<', '>', '|', '='}) {
        if (value.starts_with(fmt::format("'{}{}{}'", order, type.kind, type.bytes))) return type;
      }
    }
    throw InputError("{} does not hold real numbers; save it with .astype(float)", source_);
  }

  bool swapped() const {
    return value_of("descr").starts_with(std::endian::native == std::endian::little ? "'>" : "'<");
  }

  bool fortran_order() const {
    const std::string_view value = value_of("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) fail("fortran_order");
    return value.starts_with("True");
  }

  std::vector<Index> shape() const {
    constexpr std::size_t most_axes = 64;
    std::string_view rest = value_of("shape");
    if (!rest.starts_with('(')) fail("shape");
    rest.remove_prefix(1);
    std::vector<Index> shape;
    while (!rest.starts_with(')')) {
      Index extent = 0;
      const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), extent);
      if (error != std::errc{} || extent < 0 || shape.size() == most_axes) fail("shape");
      shape.push_back(extent);
      rest.remove_prefix(end - rest.data());
      if (rest.starts_with('L')) rest.remove_prefix(1);  // as Python 2 wrote them
      if (rest.starts_with(',')) rest.remove_prefix(1);
    }
    return shape;
  }

 private:
  [[noreturn]] void fail(std::string_view key) const {
    throw InputError("{} has no valid '{}' in its .npy header", source_, key);
  }

  /// The text from a key's value to the header's end.
  std::string_view value_of(std::string_view key) const {
    const std::string label = fmt::format("'{}':", key);
    const std::size_t start = text_.find(label);
    if (start == std::string::npos) fail(key);
    return std::string_view(text_).substr(start + label.size());
  }

  std::string source_;
  std::string text_;
};

Index column_major_position(const std::vector<Index>& shape, Index row_major) {
  Index position = 0;
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    position = position * *extent + row_major % *extent;
    row_major /= *extent;
  }
  return position;
}

}  // namespace

Array read_npy(std::istream& stream, const std::string& source, Index max_size, Range positions) {
  const Header header(stream, source);
  const Type type = header.type();
  const bool swapped = header.swapped();
  const bool fortran_order = header.fortran_order();
  Array array{header.shape(), {}};
  const Index size = checked_size(array.shape, max_size, source);
  const auto width = static_cast<Index>(type.bytes);
  const std::streamoff data = stream.tellg();
  const std::streamoff held = std::streamoff{stream.seekg(0, std::ios::end).tellg()} - data;
  if (held < size * width) throw InputError("{} is not a whole .npy file: it ends early", source);
  if (held > size * width) {
    throw InputError("{} holds more data than its .npy header describes", source);
  }
  if (fortran_order) positions = whole_array;
  array.first = std::min(positions.begin, size);
  const Index count = std::min(positions.end, size) - array.first;
  std::string bytes = read_bytes(stream.seekg(data + array.first * width), count * width, source);
  array.values.resize(count);
  for (Index entry = 0; entry < count; ++entry) {
    const Index stored = fortran_order ? column_major_position(array.shape, entry) : entry;
    char* const first = &bytes[stored * type.bytes];
    if (swapped) std::reverse(first, first + type.bytes);
    array.values[entry] = type.decoder(first);
  }
  return array;
}

}  // namespace gaussgap
