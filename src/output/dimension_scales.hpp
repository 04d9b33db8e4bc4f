#pragma once

#include <map>
#include <string>

#include "input/hdf5.hpp"
#include "output/record.hpp"

namespace gaussgap {

struct WrittenDataset {
  hdf5::Handle handle;
  AxisNames axes;
};

/// Ties each axis to the dataset that it names, as H5DSattach_scale would. That function rewrites
/// two attributes on every call, which would be most of the cost of a small member of a sweep.
void attach_dimension_scales(const std::map<std::string, WrittenDataset>& datasets);

/// The reverse, for datasets by their paths. One that was never tied has no axes.
std::map<std::string, AxisNames> read_dimension_scales(
    const std::map<std::string, hdf5::Handle>& datasets);
/// Whether it is one of the attributes that make such ties.
bool belongs_to_scales(const std::string& attribute);

void put_attribute(hid_t object, const char* name, hid_t type, hid_t space, const void* values);
void put_fixed_text(hid_t object, const char* name, const std::string& text);

}  // namespace gaussgap
