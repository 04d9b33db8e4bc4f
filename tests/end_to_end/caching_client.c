// One client of a cluster's file system: a FUSE view of a folder that remembers for a minute what
// each name led to, and that it was absent. It has no hard links, no fallocate and no flags for
// rename.
//   caching_client FOLDER MOUNT_POINT local|none
// With `local`, locks reach this client alone, and a file that was removed gives ESTALE. With
// `none`, locks are refused, and a removed file lives on.
#define _GNU_SOURCE
#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse_lowlevel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { most_nodes = 1 << 14, cache_seconds = 60 };

// By FUSE's number. A node is never forgotten, and follows its file through renames.
static struct {
  int handle;
  ino_t inode;
} nodes[most_nodes];
static fuse_ino_t node_count = FUSE_ROOT_ID + 1;
static int reports_stale;

static int handle_of(fuse_ino_t node) {
  struct stat status;
  fstat(nodes[node].handle, &status);
  return reports_stale && status.st_nlink == 0 ? -1 : nodes[node].handle;
}

static void reply_status(fuse_req_t request, long result) {
  fuse_reply_err(request, result >= 0 ? 0 : errno == EBADF ? ESTALE : errno);
}

static int reopen(fuse_ino_t node, int flags) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", handle_of(node));
  errno = EBADF;
  return handle_of(node) < 0 ? -1 : open(path, flags & ~O_NOFOLLOW);
}

static int find_entry(fuse_ino_t parent, const char* name, struct fuse_entry_param* entry) {
  *entry = (struct fuse_entry_param){.entry_timeout = cache_seconds};
  const int handle = openat(handle_of(parent), name, O_PATH | O_NOFOLLOW);
  if (handle < 0) return errno == ENOENT ? 0 : -1;
  fstat(handle, &entry->attr);
  nodes[node_count].handle = handle;
  nodes[node_count].inode = entry->attr.st_ino;
  while (nodes[entry->ino].inode != entry->attr.st_ino) ++entry->ino;
  if (entry->ino < node_count) return close(handle);
  if (++node_count == most_nodes) abort();
  return 0;
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char* name) {
  struct fuse_entry_param entry;
  if (find_entry(parent, name, &entry) < 0) return reply_status(request, -1);
  fuse_reply_entry(request, &entry);
}

static void on_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info* file) {
  struct stat status;
  if (fstat(handle_of(node), &status) < 0) return reply_status(request, -1);
  fuse_reply_attr(request, &status, 0);
}

static void on_setattr(fuse_req_t request, fuse_ino_t node, struct stat* wanted, int which,
                       struct fuse_file_info* file) {
  if ((which & FUSE_SET_ATTR_SIZE) && file && ftruncate(file->fh, wanted->st_size) < 0) {
    return reply_status(request, -1);
  }
  on_getattr(request, node, file);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode) {
  if (mkdirat(handle_of(parent), name, mode) < 0) return reply_status(request, -1);
  on_lookup(request, parent, name);
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char* name) {
  reply_status(request, unlinkat(handle_of(parent), name, 0));
}

static void on_rmdir(fuse_req_t request, fuse_ino_t parent, const char* name) {
  reply_status(request, unlinkat(handle_of(parent), name, AT_REMOVEDIR));
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char* name,
                      fuse_ino_t new_parent, const char* new_name, unsigned flags) {
  errno = EINVAL;
  reply_status(request,
               flags ? -1 : renameat(handle_of(parent), name, handle_of(new_parent), new_name));
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode,
                      struct fuse_file_info* file) {
  struct fuse_entry_param entry;
  const int opened = openat(handle_of(parent), name, file->flags | O_CREAT, mode);
  if (opened < 0 || find_entry(parent, name, &entry) < 0) return reply_status(request, -1);
  file->fh = opened;
  fuse_reply_create(request, &entry, file);
}

static void on_open(fuse_req_t request, fuse_ino_t node, struct fuse_file_info* file) {
  const int opened = reopen(node, file->flags);
  if (opened < 0) return reply_status(request, -1);
  file->fh = opened;
  fuse_reply_open(request, file);
}

static void on_release(fuse_req_t request, fuse_ino_t node, struct fuse_file_info* file) {
  reply_status(request, close(file->fh));
}

static void on_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
                    struct fuse_file_info* file) {
  char* bytes = malloc(size);
  const ssize_t count = pread(handle_of(node) < 0 ? -1 : (int)file->fh, bytes, size, offset);
  count < 0 ? reply_status(request, -1) : (void)fuse_reply_buf(request, bytes, count);
  free(bytes);
}

static void on_write(fuse_req_t request, fuse_ino_t node, const char* bytes, size_t size,
                     off_t offset, struct fuse_file_info* file) {
  const ssize_t count = pwrite(file->fh, bytes, size, offset);
  count < 0 ? reply_status(request, -1) : (void)fuse_reply_write(request, count);
}

static void on_readdir(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
                       struct fuse_file_info* file) {
  DIR* directory = fdopendir(dup(file->fh));
  seekdir(directory, offset);
  char* bytes = malloc(size);
  size_t used = 0;
  for (const struct dirent* entry; (entry = readdir(directory));) {
    const struct stat status = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
    const size_t more =
        fuse_add_direntry(request, bytes + used, size - used, entry->d_name, &status, entry->d_off);
    if (more > size - used) break;
    used += more;
  }
  fuse_reply_buf(request, bytes, used);
  free(bytes);
  closedir(directory);
}

static void refuse_getlk(fuse_req_t request, fuse_ino_t node, struct fuse_file_info* file,
                         struct flock* lock) {
  fuse_reply_err(request, ENOLCK);
}

static void refuse_setlk(fuse_req_t request, fuse_ino_t node, struct fuse_file_info* file,
                         struct flock* lock, int waits) {
  fuse_reply_err(request, ENOLCK);
}

static void refuse_flock(fuse_req_t request, fuse_ino_t node, struct fuse_file_info* file,
                         int kind) {
  fuse_reply_err(request, ENOLCK);
}

int main(int count, char** arguments) {
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){most_nodes, most_nodes});
  nodes[FUSE_ROOT_ID].handle = open(arguments[1], O_PATH);
  reports_stale = strcmp(arguments[3], "local") == 0;
  struct fuse_lowlevel_ops operations = {.lookup = on_lookup,
                                         .getattr = on_getattr,
                                         .setattr = on_setattr,
                                         .mkdir = on_mkdir,
                                         .unlink = on_unlink,
                                         .rmdir = on_rmdir,
                                         .rename = on_rename,
                                         .create = on_create,
                                         .open = on_open,
                                         .opendir = on_open,
                                         .release = on_release,
                                         .releasedir = on_release,
                                         .read = on_read,
                                         .write = on_write,
                                         .readdir = on_readdir};
  if (!reports_stale) {
    operations.getlk = refuse_getlk;
    operations.setlk = refuse_setlk;
    operations.flock = refuse_flock;
  }
  struct fuse_args no_options = FUSE_ARGS_INIT(1, arguments);
  struct fuse_session* session =
      fuse_session_new(&no_options, &operations, sizeof operations, NULL);
  if (fuse_set_signal_handlers(session) || fuse_session_mount(session, arguments[2])) return 1;
  fuse_session_loop(session);
  fuse_session_unmount(session);
  return 0;
}
