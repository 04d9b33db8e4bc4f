#include "output/dimension_scales.hpp"

#include <cstddef>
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

}  // namespace gaussgap
