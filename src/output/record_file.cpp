#include "output/record_file.hpp"

#include <fcntl.h>

#include <optional>

#include "output/record_writer.hpp"
#include "output/spool.hpp"
#include "output/tape.hpp"
#include "parallel/errors.hpp"

#ifndef H5_HAVE_PARALLEL
#error "gaussgap needs an HDF5 that was built with MPI"
#endif

namespace gaussgap {
namespace {

/// Collective.
void fill_deferred_fields(const std::filesystem::path& path,
                          const std::filesystem::path& spool_directory,
                          const std::vector<DeferredField>& fields, const Communicator& ranks) {
  const hdf5::Handle access(H5Pcreate(H5P_FILE_ACCESS));
  const hdf5::Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  if (ranks.size() > 1) {
    hdf5::check(H5Pset_fapl_mpio(access, ranks.get(), MPI_INFO_NULL));
    hdf5::check(H5Pset_all_coll_metadata_ops(access, true));
    hdf5::check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
  }
  std::optional<hdf5::Handle> file;
  ranks.agree([&] { file.emplace(H5Fopen(path.c_str(), H5F_ACC_RDWR, access)); });
  for (const DeferredField& field : fields) {
    std::optional<hdf5::Handle> dataset;
    ranks.agree([&] { dataset.emplace(H5Dopen2(*file, field.path.c_str(), H5P_DEFAULT)); });
    for (std::size_t first = 0; first < field.pieces.size(); first += ranks.size()) {
      const std::size_t mine = first + ranks.rank();
      const Piece* piece = mine < field.pieces.size() ? &field.pieces[mine] : nullptr;
      std::vector<double> values;
      ranks.agree([&] {
        if (piece != nullptr) values = read_piece(spool_directory, *piece);
      });
      ranks.agree([&] { write_piece(*dataset, piece, values, transfer); });
    }
    ranks.agree([&] { dataset->close(); });
  }
  ranks.agree([&] { hdf5::check(H5Fflush(*file, H5F_SCOPE_GLOBAL)); });
  ranks.agree([&] { file->close(); });
}

/// Collective. `path` with a suffix that no other process uses.
std::filesystem::path unique_variant(const std::filesystem::path& path, const Communicator& ranks) {
  return fmt::format("{}-{:013x}.tmp", path.string(), ranks.broadcast(unique_number()));
}

}  // namespace

void stamp_versions(const Group& top) {
  top.attribute("format_version", format_version);
  top.attribute("gaussgap_version", GAUSSGAP_VERSION);
}

void write_records(const std::filesystem::path& path, const std::filesystem::path& spool_directory,
                   const Communicator& ranks,
                   const std::function<void(const RecordSink&)>& produce) {
  const Scratch draft(unique_variant(spool_directory / "result", ranks));
  try {
    Tape outgoing;
    ranks.on_root([&] {
      RecordWriter writer(draft.path(), spool_directory);
      produce([&](const std::string& place, const Record& record) { writer.write(place, record); });
      std::vector<DeferredField> deferred = writer.close();
      // A full disk must show here: in a collective write it can leave the other ranks waiting.
      if (!deferred.empty()) File(draft.path(), O_RDWR).reserve();
      keep_item(outgoing, deferred);
    });
    std::vector<double> message = outgoing.contents();
    broadcast_resizing(ranks, message);
    Tape incoming(std::move(message));
    std::vector<DeferredField> deferred;
    keep_item(incoming, deferred);
    if (!deferred.empty()) fill_deferred_fields(draft.path(), spool_directory, deferred, ranks);
    ranks.on_root([&] { commit_file(draft.path(), path); });
  } catch (const StorageError& error) {
    throw StorageError("cannot write {}: {}", path.string(), error.what());
  }
}

void write_record_file(const std::filesystem::path& path, const Communicator& ranks,
                       const std::function<void(const Group&)>& fill) {
  const Scratch directory(unique_variant(path, ranks));
  ranks.agree([&] {
    std::error_code failure;
    if (ranks.is_root()) std::filesystem::create_directory(directory.path(), failure);
    if (failure) throw StorageError("cannot write {}: {}", path.string(), failure.message());
  });
  Record record;
  Spool spool(directory.path(), ranks);
  const Group top(record, &spool, "", ranks.is_root());
  stamp_versions(top);
  fill(top);
  spool.sync();
  write_records(path, directory.path(), ranks, [&](const RecordSink& sink) { sink("", record); });
}

}  // namespace gaussgap
