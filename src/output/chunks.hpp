#pragma once

#include <filesystem>
#include <vector>

#include "input/hdf5.hpp"
#include "output/record.hpp"
#include "parallel/communicator.hpp"

// HDF5 keeps a checksum for each chunk of a dataset, so numbers are stored and written by chunks.
namespace gaussgap {

/// The values that a rank reads or writes at a time, which bounds its memory.
inline constexpr Index largest_slab = Index{1} << 21;

inline Index parts_of(Index whole, Index part) { return (whole + part - 1) / part; }

hdf5::Handle simple_space(const std::vector<Index>& shape);

/// Sets the options for creating a dataset of that shape, which must not be empty. `rows`, unless
/// 0, is a chunk's first extent.
void store_in_checksummed_chunks(hid_t options, const std::vector<Index>& shape, Index rows = 0);
/// At least the bytes that such a dataset takes in its file.
Index chunked_bytes(const std::vector<Index>& shape, Index rows = 0);

/// Boxes of whole chunks that cover an array, enough of them for all ranks if it has the chunks.
std::vector<Block> slabs_of(const std::vector<Index>& shape, int ranks);
std::vector<double> read_slab(hid_t dataset, const Block& slab);
/// Collective. Each rank's slab is empty or of whole chunks.
void write_slab(hid_t dataset, const Block& slab, const std::vector<double>& values,
                bool whole_numbers, const Communicator& ranks);

/// Collective. Writes such a dataset from its pieces, with NaN where there are none. Every chunk is
/// written once and by one rank. On several ranks the file must be open on all of them.
void write_field(hid_t dataset, const std::vector<Index>& shape, const std::vector<Piece>& pieces,
                 const std::filesystem::path& spool_directory, const Communicator& ranks);

}  // namespace gaussgap
