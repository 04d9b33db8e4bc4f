#include "output/tape.hpp"

#include <cstring>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

/// So that the tape of a small member grows in a step or two.
constexpr std::size_t least_growth = 1024;

/// Doubling would hold a long series four times over.
void make_room(std::vector<double>& contents, std::size_t more) {
  const std::size_t needed = contents.size() + more;
  if (needed > contents.capacity()) contents.reserve(needed + needed / 8 + least_growth);
}

}  // namespace

void Tape::keep(std::vector<double>& values) {
  if (!restoring_) {
    make_room(contents_, 1 + values.size());
    contents_.push_back(static_cast<double>(values.size()));
    contents_.insert(contents_.end(), values.begin(), values.end());
    return;
  }
  const double count = exhausted() ? -1 : contents_[position_++];
  if (!(count >= 0 && count <= static_cast<double>(contents_.size() - position_))) {
    throw StorageError("the stored state ends too early");
  }
  const std::span stored = std::span(contents_).subspan(position_, static_cast<std::size_t>(count));
  values.assign(stored.begin(), stored.end());
  position_ += stored.size();
}

double Tape::keep_number(double number) {
  if (!restoring_) {
    make_room(contents_, 2);
    contents_.insert(contents_.end(), {1, number});
    return number;
  }
  if (contents_.size() - position_ < 2 || contents_[position_] != 1) {
    throw StorageError("a stored number is missing");
  }
  position_ += 2;
  return contents_[position_ - 1];
}

std::size_t Tape::keep_count(std::size_t count) {
  auto stored = static_cast<double>(count);
  keep(stored);
  if (restoring_ && !(stored >= 0 && stored <= static_cast<double>(contents_.size() - position_))) {
    throw StorageError("the stored state ends too early");
  }
  return static_cast<std::size_t>(stored);
}

void keep_item(Tape& tape, std::string& text) {
  std::size_t length = text.size();
  tape.keep(length);
  std::vector<double> packed(text.size() / sizeof(double) + 1);
  std::memcpy(packed.data(), text.data(), text.size());
  tape.keep(packed);
  if (length >= packed.size() * sizeof(double)) throw StorageError("a stored text ends too early");
  text.assign(reinterpret_cast<const char*>(packed.data()), length);
}

void keep_item(Tape& tape, std::vector<Index>& numbers) {
  std::vector<double> reals(numbers.begin(), numbers.end());
  tape.keep(reals);
  numbers.assign(reals.begin(), reals.end());
}

}  // namespace gaussgap
