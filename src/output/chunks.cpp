#include "output/chunks.hpp"

#include <algorithm>
#include <cmath>

#include "output/spool.hpp"

namespace gaussgap {
namespace {

/// Half a megabyte, so that a chunk fits the cache that a reader has by default.
constexpr Index largest_chunk = Index{1} << 16;
/// What a rank writes at a time, which bounds its memory.
constexpr Index largest_slab = Index{1} << 21;

std::vector<hsize_t> extents(const std::vector<Index>& numbers) {
  return {numbers.begin(), numbers.end()};
}

Index parts_of(Index whole, Index part) { return (whole + part - 1) / part; }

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

/// Boxes of whole chunks that cover an array, enough of them for all ranks if it has the chunks.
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

/// With no slab, it only takes part in a collective write.
void write_slab(hid_t dataset, const Block* slab, const std::vector<double>& values,
                hid_t transfer) {
  const hdf5::Handle in_file(H5Dget_space(dataset));
  const hdf5::Handle in_memory =
      simple_space(slab != nullptr ? slab->count : std::vector<Index>{1});
  if (slab != nullptr) {
    hdf5::check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, extents(slab->start).data(), nullptr,
                                    extents(slab->count).data(), nullptr));
  } else {
    hdf5::check(H5Sselect_none(in_file));
    hdf5::check(H5Sselect_none(in_memory));
  }
  hdf5::check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, values.data()));
}

}  // namespace

hdf5::Handle simple_space(const std::vector<Index>& shape) {
  return hdf5::Handle(
      H5Screate_simple(static_cast<int>(shape.size()), extents(shape).data(), nullptr));
}

void store_in_checksummed_chunks(hid_t options, const std::vector<Index>& shape) {
  hdf5::check(H5Pset_chunk(options, static_cast<int>(shape.size()),
                           extents(tile_extents(shape, largest_chunk)).data()));
  hdf5::check(H5Pset_fletcher32(options));
}

Index chunked_bytes(const std::vector<Index>& shape) {
  // A checksum and an entry of the index for each chunk, and the index's own blocks.
  constexpr Index beside_a_chunk = 64;
  constexpr Index beside_all = 4096;
  const std::vector<Index> chunk = tile_extents(shape, largest_chunk);
  return beside_all + Block{.count = tiles_along_axes(shape, chunk)}.size() *
                          (Block{.count = chunk}.size() * Index{sizeof(double)} + beside_a_chunk);
}

void write_field(hid_t dataset, const std::vector<Index>& shape, const std::vector<Piece>& pieces,
                 const std::filesystem::path& spool_directory, const Communicator& ranks) {
  const hdf5::Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  if (ranks.size() > 1) hdf5::check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
  const std::vector<Block> slabs = slabs_of(shape, ranks.size());
  std::vector<double> values;
  for (std::size_t first = 0; first < slabs.size(); first += ranks.size()) {
    const std::size_t mine = first + ranks.rank();
    const Block* slab = mine < slabs.size() ? &slabs[mine] : nullptr;
    ranks.agree([&] {
      values.assign(slab != nullptr ? slab->size() : 1, NAN);
      if (slab != nullptr) read_block(spool_directory, pieces, *slab, values);
    });
    ranks.agree([&] { write_slab(dataset, slab, values, transfer); });
  }
}

}  // namespace gaussgap
