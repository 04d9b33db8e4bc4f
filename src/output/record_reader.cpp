#include "output/record_reader.hpp"

#include "base/errors.hpp"
#include "output/chunks.hpp"
#include "output/dimension_scales.hpp"
#include "output/spool.hpp"

namespace gaussgap {
namespace {

/// Larger arrays are treated as fields, and never held whole.
constexpr Index largest_held_array = Index{1} << 12;

std::vector<std::string> attribute_names(hid_t object) {
  std::vector<std::string> names;
  const H5A_operator2_t add = [](hid_t, const char* name, const H5A_info_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return herr_t{0};
  };
  hdf5::check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names));
  return names;
}

}  // namespace

RecordReader::RecordReader(hid_t file, const std::string& place, std::string passed_over)
    : passed_over_(std::move(passed_over)), access_(H5Pcreate(H5P_DATASET_ACCESS)) {
  // All chunks of a block of rows, so that reading row by row reads each once.
  hdf5::check(H5Pset_chunk_cache(access_, H5D_CHUNK_CACHE_NSLOTS_DEFAULT,
                                 2 * largest_slab * sizeof(double), H5D_CHUNK_CACHE_W0_DEFAULT));
  open_group(hdf5::Handle(H5Gopen2(file, place.c_str(), H5P_DEFAULT)), "");
  read_axes();
}

void RecordReader::open_group(hid_t group, const std::string& path) {
  read_attributes(group, path);
  for (const std::string& name : hdf5::names_in(group)) {
    const std::string inner = fmt::format("{}/{}", path, name);
    if (inner == passed_over_) continue;
    const hid_t opened = H5Dopen2(group, name.c_str(), access_);
    if (opened < 0) {
      open_group(hdf5::Handle(H5Gopen2(group, name.c_str(), H5P_DEFAULT)), inner);
      continue;
    }
    datasets_.emplace(inner, opened);
    const std::vector<hsize_t> shape = hdf5::shape_of(opened);
    outline_.datasets[inner] = {.shape = {shape.begin(), shape.end()},
                                .whole_numbers = hdf5::holds_whole_numbers(opened)};
    read_attributes(opened, inner);
  }
}

void RecordReader::read_attributes(hid_t object, const std::string& path) {
  for (const std::string& name : attribute_names(object)) {
    if (name == hdf5::text_checksums_name || belongs_to_scales(name)) continue;
    if (auto text = hdf5::text_attribute(object, name.c_str())) {
      outline_.attributes[path][name] = std::move(*text);
    } else if (const auto number = hdf5::number_attribute(object, name.c_str())) {
      const hdf5::Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
      const bool whole = H5Tget_class(hdf5::Handle(H5Aget_type(attribute))) == H5T_INTEGER;
      outline_.attributes[path][name] =
          whole ? Attribute(static_cast<std::int64_t>(*number)) : Attribute(*number);
    }
  }
}

void RecordReader::read_axes() {
  for (auto& [path, axes] : read_dimension_scales(datasets_)) {
    if (axes.empty()) {
      outline_.datasets.erase(path);
      outline_.attributes.erase(path);
    } else {
      outline_.datasets[path].axes = std::move(axes);
    }
  }
}

Record RecordReader::whole(Spool& spool) const {
  Record record = outline_;
  for (auto& [path, dataset] : record.datasets) {
    const hid_t stored = datasets_.at(path);
    if (hdf5::holds_text(stored)) {
      dataset.texts = hdf5::read_texts(stored);
    } else if (dataset.series || dataset.whole_numbers || dataset.axes == AxisNames{path} ||
               Block{.count = dataset.shape}.size() <= largest_held_array) {
      dataset.numbers = hdf5::read_numbers(stored);
    } else if (spool.keeps_fields()) {
      for (const Block& slab : slabs_of(dataset.shape, 1)) {
        const std::vector<Piece> pieces = spool.store(read_slab(stored, slab), slab);
        dataset.pieces.insert(dataset.pieces.end(), pieces.begin(), pieces.end());
      }
    }
  }
  return record;
}

Record RecordReader::row(const std::string& axis, Index index) const {
  Record record{.attributes = outline_.attributes};
  for (const auto& [path, dataset] : outline_.datasets) {
    const hid_t stored = datasets_.at(path);
    if (path == axis || hdf5::holds_text(stored)) continue;
    Dataset& part = record.datasets[path] = dataset;
    Block slab{dataset.shape, std::vector<Index>(dataset.shape.size()), dataset.shape};
    if (dataset.axes[0] == axis) {
      slab.start[0] = index;
      slab.count[0] = 1;
      part.axes.erase(part.axes.begin());
      part.shape.erase(part.shape.begin());
    }
    part.numbers = read_slab(stored, slab);
  }
  return record;
}

}  // namespace gaussgap
