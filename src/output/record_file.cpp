#include "output/record_file.hpp"

#include <fcntl.h>

#include <optional>

#include "base/errors.hpp"
#include "output/chunks.hpp"
#include "output/record_writer.hpp"
#include "output/spool.hpp"
#include "output/tape.hpp"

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
  hdf5::check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  hdf5::check(H5Pset_fapl_mpio(access, ranks.get(), MPI_INFO_NULL));
  std::optional<hdf5::Handle> file;
  ranks.agree([&] { file.emplace(H5Fopen(path.c_str(), H5F_ACC_RDWR, access)); });
  for (const DeferredField& field : fields) {
    std::optional<hdf5::Handle> dataset;
    ranks.agree([&] { dataset.emplace(H5Dopen2(*file, field.path.c_str(), H5P_DEFAULT)); });
    write_field(*dataset, field.shape, field.pieces, spool_directory, ranks);
    ranks.agree([&] { dataset->close(); });
  }
  ranks.agree([&] { hdf5::check(H5Fflush(*file, H5F_SCOPE_GLOBAL)); });
  ranks.agree([&] { file->close(); });
}

/// Creates the file, and tells whether MPI-IO can write it: that takes locks, and reads what comes
/// before a colon as the name of a driver.
bool create_for_mpi_io(const std::filesystem::path& path) {
  return File(path, O_RDWR | O_CREAT | O_EXCL).try_lock() &&
         path.string().find(':') == std::string::npos;
}

/// A full disk must show here: in a collective write it can leave the other ranks waiting.
void reserve_for(const std::filesystem::path& path, const std::vector<DeferredField>& fields) {
  Index bytes = 0;
  for (const DeferredField& field : fields) bytes += chunked_bytes(field.shape);
  if (bytes > 0) File(path, O_RDWR).reserve(bytes);
}

}  // namespace

void stamp_versions(const Group& top) {
  top.attribute("format_version", format_version);
  top.attribute("gaussgap_version", GAUSSGAP_VERSION);
}

void write_records(const std::filesystem::path& path, const std::filesystem::path& spool_directory,
                   const Communicator& ranks, const std::function<void(const RecordSink&)>& produce,
                   const std::function<void()>& confirm) {
  const Draft draft(spool_directory / "result", ranks);
  try {
    Tape outgoing;
    ranks.on_root([&] {
      RecordWriter writer(draft.path(), spool_directory,
                          ranks.size() > 1 && create_for_mpi_io(draft.path()));
      produce([&](const std::string& place, const Record& record) { writer.write(place, record); });
      std::vector<DeferredField> deferred = writer.close();
      reserve_for(draft.path(), deferred);
      keep_item(outgoing, deferred);
    });
    std::vector<double> message = outgoing.contents();
    ranks.broadcast_resizing(message);
    Tape incoming(std::move(message));
    std::vector<DeferredField> deferred;
    keep_item(incoming, deferred);
    if (!deferred.empty()) fill_deferred_fields(draft.path(), spool_directory, deferred, ranks);
    ranks.on_root([&] {
      confirm();
      commit_file(draft.path(), path);
    });
  } catch (const StorageError& error) {
    throw StorageError("cannot write {}: {}", path.string(), error.what());
  }
}

void write_small_file(const std::filesystem::path& path, const Record& record) {
  try {
    RecordWriter writer(path, "", false);
    writer.write("", record);
    writer.close();
  } catch (const StorageError& error) {
    throw StorageError("cannot write {}: {}", path.string(), error.what());
  }
}

void write_record_file(const std::filesystem::path& path, const Communicator& ranks,
                       const std::function<void(const Group&)>& fill) {
  const Draft directory(path, ranks);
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
