#include "output/record_file.hpp"

#include <fcntl.h>

#include "base/errors.hpp"
#include "output/chunks.hpp"
#include "output/spool.hpp"
#include "output/tape.hpp"
#include "output/work_files.hpp"

#ifndef H5_HAVE_PARALLEL
#error "gaussgap needs an HDF5 that was built with MPI"
#endif

namespace gaussgap {
namespace {

/// Collective.
void fill_deferred(const std::filesystem::path& path, const std::filesystem::path& spool_directory,
                   const std::vector<DeferredField>& fields, const RowStack& stack,
                   const Communicator& ranks) {
  const hdf5::Handle access(H5Pcreate(H5P_FILE_ACCESS));
  hdf5::check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  if (ranks.size() > 1) hdf5::check(H5Pset_fapl_mpio(access, ranks.get(), MPI_INFO_NULL));
  std::optional<hdf5::Handle> file;
  ranks.agree([&] { file.emplace(H5Fopen(path.c_str(), H5F_ACC_RDWR, access)); });
  for (const DeferredField& field : fields) {
    std::optional<hdf5::Handle> dataset;
    ranks.agree([&] { dataset.emplace(H5Dopen2(*file, field.path.c_str(), H5P_DEFAULT)); });
    write_field(*dataset, field.shape, field.pieces, spool_directory, ranks);
    ranks.agree([&] { dataset->close(); });
  }
  write_rows(*file, stack, ranks);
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
void reserve_for(const std::filesystem::path& path, const std::vector<DeferredField>& fields,
                 const RowStack& stack) {
  Index bytes = 0;
  for (const DeferredField& field : fields) bytes += chunked_bytes(field.shape);
  for (const auto& named : stack.datasets) {
    bytes += chunked_bytes(named.second.shape, stack.rows_together());
  }
  File(path, O_RDWR).reserve(bytes);
}

void naming_the_file(const std::filesystem::path& path, const std::function<void()>& write) {
  try {
    write();
  } catch (const StorageError& error) {
    throw StorageError("cannot write {}: {}", path.string(), error.what());
  }
}

}  // namespace

void stamp_versions(const Group& top) {
  top.attribute("format_version", format_version);
  top.attribute("gaussgap_version", GAUSSGAP_VERSION);
}

RecordWriter& RecordFile::writer() {
  if (!writer_) {
    draft_.emplace(spool_directory_ / draft_stem, Communicator::self());
    parallel_ = ranks_.size() > 1 && create_for_mpi_io(draft_->path());
    writer_.emplace(draft_->path(), spool_directory_, parallel_);
  }
  return *writer_;
}

void RecordFile::add(const std::string& place, const Record& record) {
  naming_the_file(path_, [&] { writer().write(place, record); });
}

void RecordFile::commit(Record top, const RowStack& stack, const std::function<void()>& confirm) {
  naming_the_file(path_, [&] {
    Tape outgoing;
    ranks_.on_root([&] {
      top.datasets.insert(stack.datasets.begin(), stack.datasets.end());
      writer().write("", top, stack);
      std::vector<DeferredField> deferred = writer().close();
      if (parallel_ && (!deferred.empty() || stack.blocks() > 1)) {
        reserve_for(draft_->path(), deferred, stack);
        std::string name = draft_->path();
        keep_item(outgoing, name);
        keep_item(outgoing, deferred);
      } else if (stack.blocks() > 0) {
        fill_deferred(draft_->path(), spool_directory_, {}, stack, Communicator::self());
      }
    });
    std::vector<double> message = outgoing.contents();
    ranks_.broadcast_resizing(message);
    if (!message.empty()) {
      Tape incoming(std::move(message));
      std::string name;
      std::vector<DeferredField> deferred;
      keep_item(incoming, name);
      keep_item(incoming, deferred);
      fill_deferred(name, spool_directory_, deferred, stack, ranks_);
    }
    ranks_.on_root([&] {
      confirm();
      commit_file(draft_->path(), path_);
    });
  });
}

void write_small_file(const std::filesystem::path& path, const Record& record) {
  naming_the_file(path, [&] {
    RecordWriter writer(path, "", false);
    writer.write("", record);
    writer.close();
  });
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
  RecordFile(path, directory.path(), ranks).commit(std::move(record));
}

}  // namespace gaussgap
