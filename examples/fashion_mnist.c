#include "fashion_mnist.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *default_data_folder(void)
{
    const char *folder = getenv("FASHION_MNIST");
    return folder && *folder ? folder : DEBIAN_DATA;
}

static _Noreturn void reject_file(const char *path, const char *problem)
{
    errx(EXIT_FAILURE,
         "%s %s.\n"
         "Get the data with `sudo apt-get install --reinstall dataset-fashion-mnist`, or\n"
         "download the four files from https://github.com/zalandoresearch/fashion-mnist\n"
         "and name their folder in FASHION_MNIST, or with sgd's --data.",
         path, problem);
}

static void find_file(char path[PATH_MAX], const char *folder, const char *part, const char *name)
{
    snprintf(path, PATH_MAX, "%s/%s-%s", folder, part, name);
    if (access(path, F_OK) != 0)
        snprintf(path, PATH_MAX, "%s/%s-%s.gz", folder, part, name);
}

/* jw_load puts the whole file on the device, where it stays: no step uploads anything. */
static jw_array load_bytes(const char *path, int rank)
{
    jw_array array = jw_load(path);
    if (jw_error() == JW_ERR_IO || jw_error() == JW_ERR_FORMAT)
        reject_file(path, "could not be loaded");
    if (jw_error() != JW_OK)
        exit(EXIT_FAILURE); /* not the file's fault, and the failed call has said why */
    if (jw_dtype_of(array) != JW_U8 || jw_shape_of(array).rank != rank || jw_size(array) == 0)
        reject_file(path, "is empty, or holds the wrong kind of array");
    return array;
}

dataset load_dataset(const char *folder, const char *part)
{
    char path[PATH_MAX];
    find_file(path, folder, part, "images-idx3-ubyte");
    jw_array images = load_bytes(path, 3);
    if (jw_dim(images, 1) != IMAGE_SIDE || jw_dim(images, 2) != IMAGE_SIDE)
        reject_file(path, "holds images that are not 28 by 28");

    find_file(path, folder, part, "labels-idx1-ubyte");
    jw_array labels = load_bytes(path, 1);
    if (jw_size(labels) != jw_dim(images, 0))
        reject_file(path, "does not hold one label for each image");
    if (jw_item_int(jw_max(labels, JW_ALL)) >= CLASSES)
        reject_file(path, "holds a label above 9");
    return (dataset){images, labels, jw_size(labels)};
}
