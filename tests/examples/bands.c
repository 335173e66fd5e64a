#include "bands.h"

#include <string.h>

#include "../scratch/scratch.h"

enum { SIDE = 28, PIXELS = SIDE * SIDE };

static size_t put_header(uint8_t *file, int rank, int count)
{
    const uint8_t header[] = {
        0, 0, 8, (uint8_t)rank, 0, 0, (uint8_t)(count >> 8), (uint8_t)count, 0, 0, 0, SIDE,
        0, 0, 0, SIDE};
    size_t size = 4 + 4 * (size_t)rank;
    memcpy(file, header, size);
    return size;
}

void write_images(const char *path, int count)
{
    static uint8_t file[16 + MOST_IMAGES * PIXELS];
    size_t size = put_header(file, 3, count);
    uint32_t noise = (uint32_t)count;
    for (int i = 0; i < count * PIXELS; i++) {
        noise = noise * 1664525 + 1013904223;
        bool in_band = i % PIXELS / SIDE / 2 == i / PIXELS % 10;
        file[size++] = (uint8_t)((noise >> 26) + (in_band ? 190 : 0));
    }
    (strstr(path, ".gz") ? write_gzip_file : write_file)(path, file, size);
}

void write_labels(const char *path, int count, int classes)
{
    uint8_t file[8 + MOST_IMAGES];
    size_t size = put_header(file, 1, count);
    for (int i = 0; i < count; i++)
        file[size++] = (uint8_t)(i % classes);
    (strstr(path, ".gz") ? write_gzip_file : write_file)(path, file, size);
}
