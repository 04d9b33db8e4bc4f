#include <utility>

#include "output/record.hpp"
#include "output/spool.hpp"

namespace gaussgap {

const std::string& Group::path_of(const std::string& name) const {
  return name.starts_with('/') ? joined_.assign(name)
                               : joined_.assign(path_).append(1, '/').append(name);
}

Group Group::group(const std::string& name) const {
  return {*record_, spool_, path_of(name), keeps_values_};
}

Dataset& Group::fresh(const std::string& name, std::vector<Index> shape,
                      const AxisNames& axes) const {
  Dataset dataset{.shape = std::move(shape)};
  for (const std::string& axis : axes) dataset.axes.push_back(path_of(axis));
  return record_->datasets[path_of(name)] = std::move(dataset);
}

template <class Make>
Dataset& Group::with_new_row(const std::string& name, const Make& make) const {
  auto found = record_->datasets.find(path_of(name));
  if (found == record_->datasets.end()) {
    make();
    found = record_->datasets.find(path_of(name));
  }
  Dataset& dataset = found->second;
  if (!std::exchange(dataset.series, true)) dataset.shape.insert(dataset.shape.begin(), 0);
  ++dataset.shape[0];
  return dataset;
}

void Group::append(const std::string& name, double value, const std::string& clock) const {
  if (keeps_values_) with_new_row(name, [&] { fresh(name, {}, {clock}); }).numbers.push_back(value);
}

void Group::append(const std::string& name, const Vector& value, const std::string& clock,
                   const std::string& axis) const {
  if (!keeps_values_) return;
  const auto make = [&] { fresh(name, {value.size()}, {clock, axis}); };
  std::vector<double>& numbers = with_new_row(name, make).numbers;
  numbers.insert(numbers.end(), value.data(), value.data() + value.size());
}

void Group::append(const std::string& name, const Matrix& value, const std::string& clock) const {
  if (!keeps_values_) return;
  const auto make = [&] {
    fresh(name, {value.rows(), value.cols()}, {clock, coordinate_axis, second_coordinate_axis});
  };
  std::vector<double>& numbers = with_new_row(name, make).numbers;
  const std::size_t first = numbers.size();
  numbers.resize(first + value.size());
  Matrix::Map(numbers.data() + first, value.cols(), value.rows()) = value.transpose();
}

void Group::append(const std::string& name, std::span<const double> row,
                   const std::vector<Index>& shape, const AxisNames& axes) const {
  if (!keeps_values_) return;
  std::vector<double>& numbers = with_new_row(name, [&] { fresh(name, shape, axes); }).numbers;
  numbers.insert(numbers.end(), row.begin(), row.end());
}

void Group::set(const std::string& name, double value) const {
  set(name, {&value, 1}, {1}, {single_axis});
}

void Group::set(const std::string& name, const Vector& value, const std::string& axis) const {
  set(name, as_span(value), {value.size()}, {axis});
}

void Group::set(const std::string& name, const Matrix& value, const AxisNames& axes) const {
  const Matrix rows = value.transpose();
  set(name, as_span(rows), {value.rows(), value.cols()}, axes);
}

void Group::set(const std::string& name, std::span<const double> values,
                const std::vector<Index>& shape, const AxisNames& axes) const {
  if (keeps_values_) fresh(name, shape, axes).numbers.assign(values.begin(), values.end());
}

void Group::set_texts(const std::string& name, std::vector<std::string> texts,
                      const std::string& axis) const {
  if (!keeps_values_) return;
  Dataset& dataset = fresh(name, {std::ssize(texts)}, {axis});
  dataset.texts = std::move(texts);
}

void Group::mark_whole_numbers(const std::string& name) const {
  if (keeps_values_) record_->datasets.at(path_of(name)).whole_numbers = true;
}

void Group::set_field(const std::string& name, std::span<const double> values, const Block& block,
                      const AxisNames& axes) const {
  std::vector<Piece> pieces = spool_->store(values, block);
  if (keeps_values_) fresh(name, block.shape, axes).pieces = std::move(pieces);
}

void Group::append_field(const std::string& name, std::span<const double> values,
                         const Block& block, const AxisNames& axes) const {
  std::vector<Piece> pieces = spool_->store(values, block);
  if (!keeps_values_) return;
  Dataset& dataset = with_new_row(name, [&] { fresh(name, block.shape, axes); });
  for (Piece& piece : pieces) {
    piece.block.shape = dataset.shape;
    piece.block.start.insert(piece.block.start.begin(), dataset.shape[0] - 1);
    piece.block.count.insert(piece.block.count.begin(), 1);
    dataset.pieces.push_back(std::move(piece));
  }
}

void Group::attribute(const std::string& name, Attribute value) const {
  if (keeps_values_) record_->attributes[path_][name] = std::move(value);
}

void Group::attribute(const std::string& dataset, const std::string& name, Attribute value) const {
  if (keeps_values_) record_->attributes[path_of(dataset)][name] = std::move(value);
}

void Group::headline(std::string text) const {
  if (keeps_values_) record_->headlines.push_back(std::move(text));
}

void Group::note(std::string text) const {
  if (keeps_values_) record_->notes.push_back(std::move(text));
}

}  // namespace gaussgap
