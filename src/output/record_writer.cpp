#include "output/record_writer.hpp"

#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "output/chunks.hpp"
#include "output/dimension_scales.hpp"
#include "output/tape.hpp"

namespace gaussgap {
namespace {

/// Up to this many values, writing a field on all ranks together costs more than it saves.
constexpr Index largest_serial_field = Index{1} << 20;

hdf5::Handle create_result_file(const std::filesystem::path& path) {
  const hdf5::Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // With the superblock of 1.10, a file could not be read while anything has it open to write, nor
  // after that program was killed.
  hdf5::check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110));
  hdf5::Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  // The chunk indices of 1.10 have checksums, and a dataset of one chunk needs none.
  hdf5::check(H5Fset_libver_bounds(file, H5F_LIBVER_V110, H5F_LIBVER_V110));
  return file;
}

void write_text_checksums(hid_t object, const Dataset* dataset,
                          const std::map<std::string, Attribute>& attributes) {
  std::string checksums;
  if (dataset != nullptr && !dataset->texts.empty()) checksums = hdf5::checksum_of(dataset->texts);
  for (const auto& [name, value] : attributes) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      checksums += (checksums.empty() ? "" : " ") + hdf5::checksum_of(name, *text);
    }
  }
  if (!checksums.empty()) put_fixed_text(object, hdf5::text_checksums_name, checksums);
}

void write_attribute(hid_t object, const std::string& name, const Attribute& value) {
  const hdf5::Handle scalar(H5Screate(H5S_SCALAR));
  if (const auto* text = std::get_if<std::string>(&value)) {
    const char* letters = text->c_str();
    put_attribute(object, name.c_str(), hdf5::text_type(), scalar, &letters);
  } else if (const auto* real = std::get_if<double>(&value)) {
    put_attribute(object, name.c_str(), H5T_NATIVE_DOUBLE, scalar, real);
  } else {
    put_attribute(object, name.c_str(), H5T_NATIVE_INT64, scalar, &std::get<std::int64_t>(value));
  }
}

/// The scales that the record does not hold itself, counting from 0.
std::map<std::string, Dataset> counting_scales(const Record& record) {
  std::map<std::string, Dataset> scales;
  for (const auto& [path, dataset] : record.datasets) {
    if (dataset.axes.size() != dataset.shape.size()) throw ComputeError("{} lacks an axis", path);
    for (std::size_t k = 0; k < dataset.axes.size(); ++k) {
      const std::string& axis = dataset.axes[k];
      const auto own = record.datasets.find(axis);
      if (own == record.datasets.end() && !scales.contains(axis)) {
        scales[axis] = counting_scale(axis, dataset.shape[k]);
      }
      const Index length = (own != record.datasets.end() ? own->second : scales[axis]).shape[0];
      if (length != dataset.shape[k]) {
        throw ComputeError("{} has {} entries along {}, which has {}", path, dataset.shape[k], axis,
                           length);
      }
    }
  }
  return scales;
}

}  // namespace

Dataset counting_scale(const std::string& axis, Index length) {
  Dataset scale{{axis}, {length}, true};
  scale.numbers.resize(length);
  std::iota(scale.numbers.begin(), scale.numbers.end(), 0.0);
  return scale;
}

void DeferredField::persist(Tape& tape) {
  keep_item(tape, path);
  keep_item(tape, shape);
  keep_item(tape, pieces);
}

RecordWriter::RecordWriter(const std::filesystem::path& file, std::filesystem::path spool_directory,
                           bool defers)
    : file_(create_result_file(file)),
      link_options_(H5Pcreate(H5P_LINK_CREATE)),
      spool_directory_(std::move(spool_directory)),
      defers_(defers) {
  hdf5::check(H5Pset_create_intermediate_group(link_options_, 1));
}

hdf5::Handle RecordWriter::create_dataset(hid_t top, const std::string& place,
                                          const std::string& path, const Dataset& dataset,
                                          Index stacked_rows) {
  const Index size = Block{.count = dataset.shape}.size();
  Index held = stacked_rows > 0 ? size : std::ssize(dataset.numbers) + std::ssize(dataset.texts);
  for (const Piece& piece : dataset.pieces) held += piece.block.size();
  if (dataset.pieces.empty() ? held != size : held > size) {
    throw ComputeError("{} holds {} values in a shape of {}", path, held, size);
  }

  const hdf5::Handle options(H5Pcreate(H5P_DATASET_CREATE));
  hdf5::check(H5Pset_obj_track_times(options, false));
  if (dataset.texts.empty() && size > 0) {
    store_in_checksummed_chunks(options, dataset.shape, stacked_rows);
  }
  if (held < size) {
    const double absent = NAN;
    hdf5::check(H5Pset_fill_value(options, H5T_NATIVE_DOUBLE, &absent));
  }
  const hdf5::Handle type =
      !dataset.texts.empty()
          ? hdf5::text_type()
          : hdf5::Handle(H5Tcopy(dataset.whole_numbers ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE));
  hdf5::Handle created(H5Dcreate2(top, path.c_str() + 1, type, simple_space(dataset.shape),
                                  link_options_, options, H5P_DEFAULT));
  if (stacked_rows > 0) return created;

  const auto write_whole = [&](hid_t memory_type, const void* values) {
    hdf5::check(H5Dwrite(created, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  };
  if (!dataset.texts.empty()) {
    std::vector<const char*> letters;
    letters.reserve(dataset.texts.size());
    for (const std::string& text : dataset.texts) letters.push_back(text.c_str());
    write_whole(type, letters.data());
  } else if (!dataset.numbers.empty() && dataset.whole_numbers) {
    // HDF5 would clear a megabyte of buffer for each conversion.
    write_whole(type,
                std::vector<std::int64_t>(dataset.numbers.begin(), dataset.numbers.end()).data());
  } else if (!dataset.numbers.empty()) {
    write_whole(type, dataset.numbers.data());
  } else if (defers_ && size > largest_serial_field) {
    deferred_.push_back({place + path, dataset.shape, dataset.pieces});
  } else if (size > 0) {
    write_field(created, dataset.shape, dataset.pieces, spool_directory_, Communicator::self());
  }
  return created;
}

void RecordWriter::write(const std::string& place, const Record& record, const RowStack& stack) {
  hdf5::Handle top(place.empty()
                       ? H5Gopen2(file_, "/", H5P_DEFAULT)
                       : H5Gcreate2(file_, place.c_str(), link_options_, H5P_DEFAULT, H5P_DEFAULT));
  const std::map<std::string, Dataset> scales = counting_scales(record);
  std::map<std::string, WrittenDataset> written;
  for (const auto* datasets : {&record.datasets, &scales}) {
    for (const auto& [path, dataset] : *datasets) {
      const Index stacked_rows = stack.datasets.contains(path) ? stack.rows_together() : 0;
      written.emplace(path, WrittenDataset{create_dataset(top, place, path, dataset, stacked_rows),
                                           dataset.axes});
    }
  }
  attach_dimension_scales(written);

  for (const auto& [path, attributes] : record.attributes) {
    const char* const name = path.empty() ? "." : path.c_str() + 1;
    const hid_t opened = H5Oopen(top, name, H5P_DEFAULT);
    // A group may hold attributes alone.
    hdf5::Handle object(
        opened >= 0 ? opened : H5Gcreate2(top, name, link_options_, H5P_DEFAULT, H5P_DEFAULT));
    for (const auto& [key, value] : attributes) write_attribute(object, key, value);
    const auto dataset = record.datasets.find(path);
    write_text_checksums(object, dataset != record.datasets.end() ? &dataset->second : nullptr,
                         attributes);
    object.close();
  }
  for (const auto& [path, dataset] : record.datasets) {
    if (!record.attributes.contains(path))
      write_text_checksums(written.at(path).handle, &dataset, {});
  }
  for (auto& named : written) named.second.handle.close();
  top.close();
}

std::vector<DeferredField> RecordWriter::close() {
  file_.close();
  return std::move(deferred_);
}

}  // namespace gaussgap
