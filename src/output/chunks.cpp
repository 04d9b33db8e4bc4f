#include "output/chunks.hpp"

#include <algorithm>
#include <cmath>

#include "output/spool.hpp"

namespace gaussgap {
namespace {

/// Half a megabyte, so that a chunk fits the cache that a reader has by default.
constexpr Index largest_chunk = Index{1} << 16;

std::vector<hsize_t> extents(const std::vector<Index>& numbers) {
  return {numbers.begin(), numbers.end()};
}

/// The extents of equal boxes, of at most `most` entries, that cover an array. Later axes are the
/// last to be cut.
std::vector<Index> tile_extents(std::vector<Index> shape, Index most) {
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    const Index parts = parts_of(*extent, most);
    *extent = parts_of(*extent, parts);
    most = parts > 1 ? 1 : most / *extent;
  }
  return shape;
}

std::vector<Index> tiles_along_axes(std::vector<Index> shape, const std::vector<Index>& tile) {
  std::ranges::transform(shape, tile, shape.begin(), parts_of);
  return shape;
}

std::vector<Index> chunk_extents(std::vector<Index> shape, Index rows) {
  if (rows == 0) return tile_extents(shape, largest_chunk);
  shape[0] = 1;
  shape = tile_extents(shape, largest_chunk / rows);
  shape[0] = rows;
  return shape;
}

/// The slab in the file, and in memory.
std::pair<hdf5::Handle, hdf5::Handle> spaces_of(hid_t dataset, const Block& slab) {
  hdf5::Handle in_file(H5Dget_space(dataset));
  hdf5::Handle in_memory = simple_space(slab.size() > 0 ? slab.count : std::vector<Index>{1});
  if (slab.size() > 0) {
    hdf5::check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, extents(slab.start).data(), nullptr,
                                    extents(slab.count).data(), nullptr));
  } else {
    hdf5::check(H5Sselect_none(in_file));
    hdf5::check(H5Sselect_none(in_memory));
  }
  return {std::move(in_file), std::move(in_memory)};
}

}  // namespace

std::vector<Block> slabs_of(const std::vector<Index>& shape, int ranks) {
  const std::vector<Index> chunk = tile_extents(shape, largest_chunk);
  const std::vector<Index> chunks = tiles_along_axes(shape, chunk);
  const Index chunks_each = std::min(parts_of(Block{.count = chunks}.size(), ranks),
                                     largest_slab / Block{.count = chunk}.size());
  std::vector<Index> slab = tile_extents(chunks, chunks_each);
  std::ranges::transform(slab, chunk, slab.begin(), std::multiplies());
  const std::vector<Index> counts = tiles_along_axes(shape, slab);
  std::vector<Block> slabs(Block{.count = counts}.size(), {shape, shape, shape});
  for (Index k = 0; k < std::ssize(slabs); ++k) {
    Index rest = k;
    for (Index axis = std::ssize(shape) - 1; axis >= 0; rest /= counts[axis--]) {
      slabs[k].start[axis] = rest % counts[axis] * slab[axis];
      slabs[k].count[axis] = std::min(slab[axis], shape[axis] - slabs[k].start[axis]);
    }
  }
  return slabs;
}

std::vector<double> read_slab(hid_t dataset, const Block& slab) {
  std::vector<double> values(slab.size());
  const auto [in_file, in_memory] = spaces_of(dataset, slab);
  hdf5::check(H5Dread(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, H5P_DEFAULT, values.data()));
  return values;
}

void write_slab(hid_t dataset, const Block& slab, const std::vector<double>& values,
                bool whole_numbers, const Communicator& ranks) {
  ranks.agree([&] {
    const hdf5::Handle transfer(H5Pcreate(H5P_DATASET_XFER));
    if (ranks.size() > 1) hdf5::check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
    // HDF5 converts nothing in a collective write, and wants a buffer even for no values.
    std::vector<std::int64_t> integers(1);
    if (whole_numbers) integers.insert(integers.begin(), values.begin(), values.end());
    const void* buffer =
        whole_numbers || values.empty() ? static_cast<const void*>(integers.data()) : values.data();
    const auto [in_file, in_memory] = spaces_of(dataset, slab);
    hdf5::check(H5Dwrite(dataset, whole_numbers ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE, in_memory,
                         in_file, transfer, buffer));
  });
}

hdf5::Handle simple_space(const std::vector<Index>& shape) {
  return hdf5::Handle(
      H5Screate_simple(static_cast<int>(shape.size()), extents(shape).data(), nullptr));
}

void store_in_checksummed_chunks(hid_t options, const std::vector<Index>& shape, Index rows) {
  hdf5::check(H5Pset_chunk(options, static_cast<int>(shape.size()),
                           extents(chunk_extents(shape, rows)).data()));
  hdf5::check(H5Pset_fletcher32(options));
}

Index chunked_bytes(const std::vector<Index>& shape, Index rows) {
  // A checksum and an entry of the index for each chunk, and the index's own blocks.
  constexpr Index beside_a_chunk = 64;
  constexpr Index beside_all = 4096;
  const std::vector<Index> chunk = chunk_extents(shape, rows);
  return beside_all + Block{.count = tiles_along_axes(shape, chunk)}.size() *
                          (Block{.count = chunk}.size() * Index{sizeof(double)} + beside_a_chunk);
}

void write_field(hid_t dataset, const std::vector<Index>& shape, const std::vector<Piece>& pieces,
                 const std::filesystem::path& spool_directory, const Communicator& ranks) {
  const std::vector<Block> slabs = slabs_of(shape, ranks.size());
  std::vector<double> values;
  for (std::size_t first = 0; first < slabs.size(); first += ranks.size()) {
    const std::size_t mine = first + ranks.rank();
    const Block slab = mine < slabs.size() ? slabs[mine] : Block{.count = {0}};
    ranks.agree([&] {
      values.assign(slab.size(), NAN);
      if (!values.empty()) read_block(spool_directory, pieces, slab, values);
    });
    write_slab(dataset, slab, values, false, ranks);
  }
}

}  // namespace gaussgap
