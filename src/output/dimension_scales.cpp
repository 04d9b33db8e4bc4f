#include "output/dimension_scales.hpp"

#include <cstddef>

#include "base/errors.hpp"
#include "output/chunks.hpp"

// The attributes are those of the HDF5 Dimension Scale Specification.
namespace gaussgap {
namespace {

struct ScaleUse {
  hobj_ref_t dataset;
  int dimension;
};

}  // namespace

void put_attribute(hid_t object, const char* name, hid_t type, hid_t space, const void* values) {
  hdf5::Handle attribute(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
  hdf5::check(H5Awrite(attribute, type, values));
  attribute.close();
}

void put_fixed_text(hid_t object, const char* name, const std::string& text) {
  const hdf5::Handle type(H5Tcopy(H5T_C_S1));
  hdf5::check(H5Tset_size(type, text.size() + 1));
  put_attribute(object, name, type, hdf5::Handle(H5Screate(H5S_SCALAR)), text.c_str());
}

void attach_dimension_scales(const std::map<std::string, WrittenDataset>& datasets) {
  std::map<std::string, hobj_ref_t> references;
  for (const auto& [path, dataset] : datasets) {
    hdf5::check(H5Rcreate(&references[path], dataset.handle, ".", H5R_OBJECT, -1));
  }

  const hdf5::Handle scale_list_type(H5Tvlen_create(H5T_STD_REF_OBJ));
  std::map<std::string, std::vector<ScaleUse>> uses;
  for (const auto& [path, dataset] : datasets) {
    if (dataset.axes == AxisNames{path}) {
      put_fixed_text(dataset.handle, "CLASS", "DIMENSION_SCALE");
      put_fixed_text(dataset.handle, "NAME", path.substr(path.rfind('/') + 1));
      continue;
    }
    std::vector<hvl_t> scales;
    for (const std::string& axis : dataset.axes) {
      uses[axis].push_back({references.at(path), static_cast<int>(scales.size())});
      scales.push_back({1, &references.at(axis)});
    }
    put_attribute(dataset.handle, "DIMENSION_LIST", scale_list_type,
                  simple_space({std::ssize(scales)}), scales.data());
  }

  const hdf5::Handle use_type(H5Tcreate(H5T_COMPOUND, sizeof(ScaleUse)));
  hdf5::check(H5Tinsert(use_type, "dataset", offsetof(ScaleUse, dataset), H5T_STD_REF_OBJ));
  hdf5::check(H5Tinsert(use_type, "dimension", offsetof(ScaleUse, dimension), H5T_NATIVE_INT));
  for (const auto& [axis, list] : uses) {
    put_attribute(datasets.at(axis).handle, "REFERENCE_LIST", use_type,
                  simple_space({std::ssize(list)}), list.data());
  }
}

std::map<std::string, AxisNames> read_dimension_scales(
    const std::map<std::string, hdf5::Handle>& datasets) {
  std::map<hobj_ref_t, std::string> scales;
  std::map<std::string, AxisNames> axes;
  for (const auto& [path, dataset] : datasets) {
    if (hdf5::check(H5Aexists(dataset, "CLASS")) == 0) continue;
    hobj_ref_t reference = 0;
    hdf5::check(H5Rcreate(&reference, dataset, ".", H5R_OBJECT, -1));
    scales[reference] = path;
    axes[path] = {path};
  }
  const hdf5::Handle scale_list_type(H5Tvlen_create(H5T_STD_REF_OBJ));
  for (const auto& [path, dataset] : datasets) {
    AxisNames& own = axes[path];
    if (!own.empty() || hdf5::check(H5Aexists(dataset, "DIMENSION_LIST")) == 0) continue;
    const hdf5::Handle attribute(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT));
    std::vector<hvl_t> lists(
        hdf5::check(H5Sget_simple_extent_npoints(hdf5::Handle(H5Aget_space(attribute)))));
    hdf5::check(H5Aread(attribute, scale_list_type, lists.data()));
    for (const hvl_t& list : lists) {
      const auto scale =
          list.len > 0 ? scales.find(*static_cast<hobj_ref_t*>(list.p)) : scales.end();
      if (scale != scales.end()) own.push_back(scale->second);
      H5free_memory(list.p);
    }
    if (own.size() != lists.size()) throw StorageError("{} lacks the scale of an axis", path);
  }
  return axes;
}

bool belongs_to_scales(const std::string& attribute) {
  return attribute == "CLASS" || attribute == "NAME" || attribute == "DIMENSION_LIST" ||
         attribute == "REFERENCE_LIST";
}

}  // namespace gaussgap
