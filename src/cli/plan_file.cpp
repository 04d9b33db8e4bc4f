#include "cli/plan_file.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "grid/field.hpp"
#include "input/checksum.hpp"
#include "input/hdf5.hpp"
#include "output/file.hpp"
#include "output/record_file.hpp"
#include "transport/geodesic.hpp"

namespace gaussgap {
namespace {

constexpr const char* fingerprint_name = "problem_crc32";

std::string fingerprint_of(const MassPair& pair) {
  std::vector<double> axes;
  for (const Axis& axis : pair.grid.axes) {
    axes.insert(axes.end(),
                {static_cast<double>(axis.cells), axis.spacing(), axis.periodic() ? 1.0 : 0.0});
  }
  return fmt::format("{:08x} {:08x} {:08x}", crc_of(axes), crc_of(pair.source),
                     crc_of(pair.target));
}

bool holds_plan(const std::filesystem::path& path, const std::string& fingerprint) {
  try {
    return hdf5::text_attribute(hdf5::open_to_read(path), fingerprint_name) == fingerprint;
  } catch (const InputError&) {
    return false;
  }
}

/// Returns the names of the scales.
AxisNames write_axes(const Group& top, const Grid& grid) {
  AxisNames names;
  for (const Axis& axis : grid.axes) {
    const std::string name = fmt::format("x{}", names.size());
    names.push_back("/" + name);
    top.set(name, Vector(cell_centres({{axis}}, {0, axis.cells})), names.back());
    top.attribute(name, "periodic", std::int64_t{axis.periodic() ? 1 : 0});
  }
  return names;
}

void write_shipments(const Group& group, std::span<const transport::Shipment> plan) {
  const auto write_column = [&](const std::string& name, auto member) {
    std::vector<double> column;
    column.reserve(plan.size());
    for (const transport::Shipment& shipment : plan) {
      column.push_back(static_cast<double>(shipment.*member));
    }
    group.set(name, column, {std::ssize(plan)}, {"entry"});
  };
  write_column("source", &transport::Shipment::source);
  write_column("target", &transport::Shipment::target);
  write_column("mass", &transport::Shipment::mass);
  group.mark_whole_numbers("source");
  group.mark_whole_numbers("target");
}

void write_interpolation(const Group& group, const Grid& grid, AxisNames axes,
                         std::span<const transport::Shipment> plan, std::span<const double> times) {
  const Block whole{grid.shape(), std::vector<Index>(grid.dimension()), grid.shape()};
  axes.insert(axes.begin(), "time");
  for (const double time : times) {
    group.append("time", time, "time");
    group.append_field("mass", transport::displacement_interpolation(grid, plan, time), whole,
                       axes);
  }
}

}  // namespace

PlanFile::PlanFile(const std::filesystem::path& path, const MassPair& pair, bool force)
    : fingerprint_(fingerprint_of(pair)) {
  std::error_code ignored;
  path_ = std::filesystem::absolute(follow_links(path));
  if (!std::filesystem::is_directory(path_.parent_path(), ignored)) {
    throw InputError("cannot write {}: there is no such directory", path.string());
  }
  if (!std::filesystem::exists(path, ignored)) return;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    throw InputError("cannot write {}: it is not a regular file", path.string());
  }
  if (!force && !holds_plan(path_, fingerprint_)) {
    throw InputError("{} exists and is not the plan of these arrays; --force replaces it",
                     path.string());
  }
}

void PlanFile::write(const Grid& grid, const transport::ExactResult& result,
                     std::span<const double> times) const {
  write_record_file(path_, Communicator::self(), [&](const Group& top) {
    top.attribute("status", "complete");
    top.attribute(fingerprint_name, fingerprint_);
    top.set("w2", std::sqrt(result.w2_squared));
    top.set("w2_squared", result.w2_squared);
    top.set("gap", result.gap);
    AxisNames axes = write_axes(top, grid);
    write_shipments(top.group("plan"), result.plan);
    write_interpolation(top.group("interpolation"), grid, axes, result.plan, times);
    std::vector<Index> shape = grid.shape();
    top.set("source_potential", result.source_potential, shape, axes);
    top.set("target_potential", result.target_potential, shape, axes);
    shape.push_back(grid.dimension());
    axes.push_back(coordinate_axis);
    top.set("barycentric_map", result.barycentric_map, shape, axes);
  });
}

}  // namespace gaussgap
