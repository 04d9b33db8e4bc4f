#pragma once

#include <filesystem>
#include <vector>

#include "input/hdf5.hpp"
#include "output/record.hpp"

// HDF5 keeps a checksum for each chunk of a dataset, so numbers are stored and written by chunks.
namespace gaussgap {

hdf5::Handle simple_space(const std::vector<Index>& shape);

/// Sets the options for creating a dataset of that shape, which must not be empty.
void store_in_checksummed_chunks(hid_t options, const std::vector<Index>& shape);
/// At least the bytes that such a dataset takes in its file.
Index chunked_bytes(const std::vector<Index>& shape);

/// Collective. Writes such a dataset from its pieces, with NaN where there are none. Every chunk is
/// written once and by one rank. On several ranks the file must be open on all of them.
void write_field(hid_t dataset, const std::vector<Index>& shape, const std::vector<Piece>& pieces,
                 const std::filesystem::path& spool_directory, const Communicator& ranks);

}  // namespace gaussgap
