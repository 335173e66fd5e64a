#include "io/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum { MAX_LINKS = 40, NEW_FILE_MODE = 0666 /* less the umask */ };

#define OPEN_FILES "/proc/self/fd"

static jw_status fail_with(const replacement *self, int code)
{
    errno = code;
    return fail(JW_ERR_IO, "cannot write %s: %m", self->path);
}

static jw_status check(const replacement *self, bool succeeded)
{
    return succeeded ? JW_OK : fail_with(self, errno);
}

/* ---- Where it goes ---- */

/* Moves to a path, which may be relative to the present folder. It overwrites the path. */
static jw_status move_to(replacement *self, char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!*name || strlen(name) >= sizeof self->name)
        return fail_with(self, *name ? ENAMETOOLONG : slash ? EISDIR : ENOENT);
    memcpy(self->name, name, strlen(name) + 1);
    int folder = openat(self->folder, dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    TRY(check(self, folder >= 0));
    if (self->folder != AT_FDCWD)
        close(self->folder);
    self->folder = folder;
    return JW_OK;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static jw_status follow_links(replacement *self)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", self->path) >= (int)sizeof path)
        return fail_with(self, ENAMETOOLONG);
    for (int links = 0; links <= MAX_LINKS; links++) {
        TRY(move_to(self, path));
        ssize_t length = readlinkat(self->folder, self->name, path, sizeof path - 1);
        if (length < 0)
            return check(self, errno == EINVAL || errno == ENOENT);
        path[length] = '\0';
    }
    return fail_with(self, ELOOP);
}

/* A rename would get past a file's protection, and would destroy a device or a pipe. */
static jw_status check_replaceable(const replacement *self, const struct stat *old)
{
    if (!S_ISREG(old->st_mode))
        return fail(JW_ERR_IO, "cannot write %s: it is not a regular file", self->path);
    return check(self, faccessat(self->folder, self->name, W_OK, AT_EACCESS) == 0);
}

/* ---- The new file ---- */

/* Creates the file under a fresh name; or, if it is open already, gives it one. */
static jw_status name_temporary(replacement *self, int *file)
{
    char name[sizeof self->temporary], link[sizeof OPEN_FILES + 16];
    uint64_t random;
    TRY(check(self, getrandom(&random, sizeof random, 0) == sizeof random));
    (void)snprintf(name, sizeof name, ".jitweld-%016" PRIx64, random);
    if (*file < 0) {
        *file = openat(self->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
        TRY(check(self, *file >= 0));
    } else {
        (void)snprintf(link, sizeof link, OPEN_FILES "/%d", *file);
        TRY(check(self, linkat(AT_FDCWD, link, self->folder, name, AT_SYMLINK_FOLLOW) == 0));
    }
    memcpy(self->temporary, name, sizeof name);
    return JW_OK;
}

/* A file without a name vanishes even if the process is killed. Not every file system has them. */
static jw_status create(replacement *self)
{
    int file = -1;
    if (access(OPEN_FILES, X_OK) == 0)
        file = openat(self->folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, NEW_FILE_MODE);
    if (file < 0)
        TRY(name_temporary(self, &file));
    if ((self->file = fdopen(file, "wb")))
        return JW_OK;
    close(file);
    return fail_no_memory();
}

/* Only root can give a file away, but a member of the old group can keep that. Another group must
 * not gain the old one's rights. */
static jw_status inherit(const replacement *self, const struct stat *old)
{
    int file = fileno(self->file);
    bool same_group =
        fchown(file, old->st_uid, old->st_gid) == 0 || fchown(file, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO);
    return check(self, fchmod(file, mode) == 0 || errno == EPERM /* it has no modes, as on FAT */);
}

jw_status replacement_start(replacement *self, const char *path)
{
    struct stat old;
    *self = (replacement){.path = path, .folder = AT_FDCWD};
    TRY(follow_links(self));
    if (fstatat(self->folder, self->name, &old, 0) != 0)
        return errno == ENOENT ? create(self) : fail_with(self, errno);
    TRY(check_replaceable(self, &old));
    TRY(create(self));
    return inherit(self, &old);
}

static jw_status commit(replacement *self)
{
    int file = fileno(self->file);
    TRY(check(self, fflush(self->file) == 0 && fsync(file) == 0));
    if (!*self->temporary)
        TRY(name_temporary(self, &file));
    TRY(check(self, renameat(self->folder, self->temporary, self->folder, self->name) == 0));
    *self->temporary = '\0';
    fsync(self->folder); /* it is too late to fail, and either file would be whole */
    return JW_OK;
}

jw_status replacement_finish(replacement *self, jw_status so_far)
{
    jw_status status = so_far == JW_OK ? commit(self) : so_far;
    if (self->file)
        (void)fclose(self->file);
    if (*self->temporary)
        unlinkat(self->folder, self->temporary, 0);
    if (self->folder != AT_FDCWD)
        close(self->folder);
    return status;
}
