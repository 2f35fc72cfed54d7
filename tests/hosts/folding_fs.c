/* A FUSE file system that treats names as macOS's APFS does: it ignores their case and their
 * Unicode form, and keeps both. The files are those of the folder that it is started in.
 *
 *     folding_fs MOUNT_POINT
 *
 * It prints a line once it is mounted. It is C because every step of every path comes through here.
 */
#define _GNU_SOURCE
#define FUSE_USE_VERSION 35
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

static int top;

#define RESULT(call) ((call) < 0 ? -errno : 0)
/* Declares `real`, the stored spelling of a path. */
#define FIND(real, path) \
    char real[PATH_MAX]; \
    { int error = find(path, real); if (error) return error; }

static int is_ascii(const char *name) {
    for (; *name; name++)
        if (*name & 0x80) return 0;
    return 1;
}

/* NULL if the name is not UTF-8. */
static char *folded(const char *name) {
    utf8proc_uint8_t *result = NULL;
    int how = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD;
    return utf8proc_map((const utf8proc_uint8_t *)name, 0, &result, how) < 0 ? NULL : (char *)result;
}

static int alike(const char *one, const char *other) {
    if (is_ascii(one) && is_ascii(other)) return !strcasecmp(one, other);
    char *a = folded(one), *b = folded(other);
    int same = a && b && !strcmp(a, b);
    free(a), free(b);
    return same;
}

/* The stored spelling of each name in the path. One that is not there stays as it is. */
static int find(const char *path, char *real) {
    struct stat status;
    if (strlen(path) > PATH_MAX / 2) return -ENAMETOOLONG;
    sprintf(real, ".%s", path);
    if (!fstatat(top, real, &status, AT_SYMLINK_NOFOLLOW)) return 0;
    char folder[PATH_MAX];
    const char *name = strrchr(path, '/') + 1;
    snprintf(folder, name - path, "%s", path);
    int error = find(folder, real);
    if (error) return error;
    DIR *listing = fdopendir(openat(top, real, O_RDONLY | O_DIRECTORY));
    struct dirent *entry = NULL;
    while (listing && (entry = readdir(listing)) && !alike(entry->d_name, name)) continue;
    strcat(strcat(real, "/"), entry ? entry->d_name : name);
    if (listing) closedir(listing);
    return 0;
}

/* libfuse renames a file to `.fuse_hiddenN` when it is deleted while open. Here it is deleted all
 * the same, and only a descriptor answers to that name. */
static struct deleted { char name[32]; int fd; struct deleted *next; } *deleted;

static const char *hidden_name(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    return strncmp(name, ".fuse_hidden", 12) ? NULL : name;
}

static struct deleted **place_of(const char *name) {
    struct deleted **place = &deleted;
    while (*place && strcmp((*place)->name, name)) place = &(*place)->next;
    return place;
}

static int hide(const char *real, const char *name) {
    struct deleted *file = *place_of(name) = calloc(1, sizeof *file);
    snprintf(file->name, sizeof file->name, "%s", name);
    file->fd = openat(top, real, O_PATH | O_NOFOLLOW);
    return RESULT(unlinkat(top, real, 0));
}

static int forget(const char *name) {
    struct deleted **place = place_of(name), *file = *place;
    if (!file) return -ENOENT;
    *place = file->next;
    close(file->fd), free(file);
    return 0;
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config) {
    /* The kernel takes two spellings for two files, so it must remember nothing of either. */
    config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
    config->use_ino = config->nullpath_ok = 1;
    puts("mounted");
    fflush(stdout);
    return NULL;
}

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file) {
    if (file) return RESULT(fstat(file->fh, status));
    struct deleted *gone = hidden_name(path) ? *place_of(hidden_name(path)) : NULL;
    if (gone) return RESULT(fstat(gone->fd, status));
    if (!fstatat(top, path[1] ? path + 1 : ".", status, AT_SYMLINK_NOFOLLOW)) return 0;
    FIND(real, path);
    return RESULT(fstatat(top, real, status, AT_SYMLINK_NOFOLLOW));
}

static int on_access(const char *path, int how) {
    FIND(real, path);
    return RESULT(faccessat(top, real, how, 0));
}

static int on_readlink(const char *path, char *target, size_t size) {
    FIND(real, path);
    ssize_t length = readlinkat(top, real, target, size - 1);
    if (length >= 0) target[length] = 0;
    return RESULT(length);
}

static int on_mknod(const char *path, mode_t mode, dev_t device) {
    FIND(real, path);
    return RESULT(mknodat(top, real, mode, device));
}

static int on_mkdir(const char *path, mode_t mode) {
    FIND(real, path);
    return RESULT(mkdirat(top, real, mode));
}

static int on_symlink(const char *target, const char *path) {
    FIND(real, path);
    return RESULT(symlinkat(target, top, real));
}

static int on_link(const char *old, const char *new) {
    FIND(source, old);
    FIND(real, new);
    return RESULT(linkat(top, source, top, real, 0));
}

static int on_unlink(const char *path) {
    if (hidden_name(path)) return forget(hidden_name(path));
    FIND(real, path);
    return RESULT(unlinkat(top, real, 0));
}

static int on_rmdir(const char *path) {
    FIND(real, path);
    return RESULT(unlinkat(top, real, AT_REMOVEDIR));
}

/* What is renamed gets the new name as it was typed, even in place of another spelling. */
static int on_rename(const char *old, const char *new, unsigned flags) {
    FIND(source, old);
    if (hidden_name(new)) return hide(source, hidden_name(new));
    FIND(real, new);
    if (renameat2(top, source, top, real, flags) < 0) return -errno;
    char typed[PATH_MAX];
    strcpy(typed, real);
    strcpy(strrchr(typed, '/'), strrchr(new, '/'));
    return strcmp(real, typed) ? RESULT(renameat(top, real, top, typed)) : 0;
}

static int on_chmod(const char *path, mode_t mode, struct fuse_file_info *file) {
    if (file) return RESULT(fchmod(file->fh, mode));
    FIND(real, path);
    return RESULT(fchmodat(top, real, mode, 0));
}

static int on_chown(const char *path, uid_t user, gid_t group, struct fuse_file_info *file) {
    if (file) return RESULT(fchown(file->fh, user, group));
    FIND(real, path);
    return RESULT(fchownat(top, real, user, group, AT_SYMLINK_NOFOLLOW));
}

static int on_utimens(const char *path, const struct timespec *times, struct fuse_file_info *file) {
    if (file) return RESULT(futimens(file->fh, times));
    FIND(real, path);
    return RESULT(utimensat(top, real, times, AT_SYMLINK_NOFOLLOW));
}

static int on_truncate(const char *path, off_t size, struct fuse_file_info *file) {
    if (file) return RESULT(ftruncate(file->fh, size));
    FIND(real, path);
    return RESULT(truncate(real, size));
}

static int on_create(const char *path, mode_t mode, struct fuse_file_info *file) {
    FIND(real, path);
    int fd = openat(top, real, file->flags, mode);
    file->fh = fd;
    return RESULT(fd);
}

static int on_open(const char *path, struct fuse_file_info *file) { return on_create(path, 0, file); }

static int on_release(const char *path, struct fuse_file_info *file) {
    return RESULT(close(file->fh));
}

static int on_read(const char *path, char *data, size_t size, off_t at, struct fuse_file_info *file) {
    ssize_t count = pread(file->fh, data, size, at);
    return count < 0 ? -errno : count;
}

static int on_write(
    const char *path, const char *data, size_t size, off_t at, struct fuse_file_info *file
) {
    ssize_t count = pwrite(file->fh, data, size, at);
    return count < 0 ? -errno : count;
}

static int on_readdir(
    const char *path, void *names, fuse_fill_dir_t add, off_t at, struct fuse_file_info *file,
    enum fuse_readdir_flags flags
) {
    DIR *listing = fdopendir(dup(file->fh));
    if (!listing) return -errno;
    rewinddir(listing);
    for (struct dirent *entry; (entry = readdir(listing));) {
        struct stat status = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
        add(names, entry->d_name, &status, 0, 0);
    }
    return RESULT(closedir(listing));
}

static int on_statfs(const char *path, struct statvfs *status) {
    return RESULT(fstatvfs(top, status));
}

static const struct fuse_operations operations = {
    .init = on_init, .getattr = on_getattr, .readlink = on_readlink, .mknod = on_mknod,
    .mkdir = on_mkdir, .symlink = on_symlink, .link = on_link, .unlink = on_unlink,
    .rmdir = on_rmdir, .rename = on_rename, .chmod = on_chmod, .chown = on_chown,
    .utimens = on_utimens, .truncate = on_truncate, .create = on_create, .open = on_open,
    .release = on_release, .read = on_read, .write = on_write, .opendir = on_open,
    .readdir = on_readdir, .releasedir = on_release, .statfs = on_statfs, .access = on_access,
};

int main(int count, char **words) {
    if (count != 2 || (top = open(".", O_RDONLY | O_DIRECTORY)) < 0) return 2;
    struct fuse_args arguments = FUSE_ARGS_INIT(1, words);
    struct fuse *fuse = fuse_new(&arguments, &operations, sizeof operations, NULL);
    if (!fuse || fuse_mount(fuse, words[1])) return 1;
    umask(0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return fuse_loop(fuse) != 0;
}
