#include "cache/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#include <xxhash.h>

const char *cache_strerror(int error)
{
    if (error == CACHE_UNTRUSTED)
        return "another user can write to it (it must be yours or root's, and `chmod go-w`)";
    return strerror(error);
}

/* ---- Names -------------------------------------------------------------------------------- */

static cache_name name_of(XXH128_hash_t id, const char *suffix)
{
    cache_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 "%s", id.high64, id.low64,
             suffix);
    return name;
}

cache_name cache_entry_name(byte_view key)
{
    return name_of(XXH3_128bits(key.data, key.size), CACHE_ENTRY_SUFFIX);
}

/* Random, because process ids repeat among the containers and hosts that share a folder. */
int cache_draft_name(cache_name *name)
{
    XXH128_hash_t id;
    if (getentropy(&id, sizeof id) != 0)
        return errno;
    *name = name_of(id, CACHE_DRAFT_SUFFIX);
    return 0;
}

bool cache_name_is(const char *name, const char *suffix)
{
    return strspn(name, "0123456789abcdef") == CACHE_ID_LENGTH &&
           strcmp(name + CACHE_ID_LENGTH, suffix) == 0;
}

/* ---- Opening ------------------------------------------------------------------------------ */

bool cache_trusts(const struct stat *file)
{
    return (file->st_uid == geteuid() || file->st_uid == 0) &&
           (file->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

int cache_folder_open(const char *path, int *folder)
{
    *folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*folder < 0)
        return errno;
    struct stat status;
    if (fstat(*folder, &status) == 0 && cache_trusts(&status))
        return 0;
    close(*folder);
    return CACHE_UNTRUSTED;
}

static int make_folder(const char *path)
{
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? 0 : errno;
}

static int make_folder_and_parents(const char *path)
{
    char *prefix = strdup(path);
    if (!prefix)
        return ENOMEM;
    int error = 0;
    for (char *slash = strchr(prefix, '/'); slash && !error; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        error = *prefix ? make_folder(prefix) : 0;
        *slash = '/';
    }
    free(prefix);
    return error ? error : make_folder(path);
}

int cache_folder_create(const char *path, int *folder)
{
    int error = cache_folder_open(path, folder);
    if (error != ENOENT)
        return error;
    error = make_folder_and_parents(path);
    return error ? error : cache_folder_open(path, folder);
}

/* ---- Listing ------------------------------------------------------------------------------ */

static bool describe_if_ours(int folder, const char *name, cache_file *file)
{
    bool is_draft = cache_name_is(name, CACHE_DRAFT_SUFFIX);
    if (!is_draft && !cache_name_is(name, CACHE_ENTRY_SUFFIX))
        return false;
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return false;
    *file = (cache_file){
        .is_draft = is_draft, .size = (uint64_t)status.st_size, .last_use = status.st_mtim};
    memcpy(file->name.text, name, strlen(name) + 1);
    return true;
}

static int append(cache_listing *listing, const cache_file *file)
{
    if (listing->count == listing->room) {
        size_t room = 2 * listing->room + 64;
        cache_file *files = reallocarray(listing->files, room, sizeof *files);
        if (!files)
            return ENOMEM;
        listing->files = files;
        listing->room = room;
    }
    listing->files[listing->count++] = *file;
    return 0;
}

static int by_last_use(const void *left, const void *right)
{
    const cache_file *a = left, *b = right;
    if (a->last_use.tv_sec != b->last_use.tv_sec)
        return a->last_use.tv_sec < b->last_use.tv_sec ? -1 : 1;
    if (a->last_use.tv_nsec != b->last_use.tv_nsec)
        return a->last_use.tv_nsec < b->last_use.tv_nsec ? -1 : 1;
    return strcmp(a->name.text, b->name.text);
}

int cache_folder_list(int folder, cache_listing *listing)
{
    *listing = (cache_listing){0};
    struct dirent **names;
    int count = scandirat(folder, ".", &names, NULL, NULL);
    if (count < 0)
        return errno;
    int error = 0;
    for (int i = 0; i < count; i++) {
        cache_file file;
        if (!error && describe_if_ours(folder, names[i]->d_name, &file))
            error = append(listing, &file);
        free(names[i]);
    }
    free(names);
    if (listing->count > 0)
        qsort(listing->files, listing->count, sizeof *listing->files, by_last_use);
    return error;
}
