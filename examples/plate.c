#include "plate.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLOURS = 3 };
#define DIFFUSIVITY 0.2 /* above 1/4, the steps would be unstable */

static jw_array disc(int x, int y, int radius)
{
    jw_array across = jw_sub(jw_arange(JW_F32, WIDTH), x);
    jw_array down = jw_sub(jw_expand_dims(jw_arange(JW_F32, HEIGHT), 1), y);
    return jw_cast(jw_lt(jw_hypot(across, down), radius), JW_F32);
}

jw_array three_hot_spots(void)
{
    jw_array plate = jw_add(disc(130, 128, 40), jw_add(disc(260, 80, 28), disc(364, 226, 20)));
    jw_eval(plate);
    return plate;
}

/* Repeating an edge leaves no difference across it, so no heat flows out. */
jw_array diffuse(jw_array rows, jw_array framed)
{
    jw_array laplacian = jw_add(jw_diff(framed, 0, 2), jw_diff(jw_pad_edge(rows, 1, 1, 1), 1, 2));
    return jw_add(rows, jw_mul(DIFFUSIVITY, laplacian));
}

/* From black to white: red rises over the first third of the range, then green, then blue. */
static jw_array glow(jw_array plate)
{
    jw_array level = jw_sub(jw_mul(jw_expand_dims(plate, -1), COLOURS), jw_arange(JW_F32, COLOURS));
    return jw_round(jw_mul(jw_clip(level, 0, 1), UINT8_MAX));
}

static void write_picture(const char *path, jw_array plate)
{
    static uint8_t pixels[HEIGHT][WIDTH][COLOURS];
    if (jw_to_host(glow(plate), JW_U8, pixels, sizeof pixels) != JW_OK)
        exit(EXIT_FAILURE);
    FILE *file = fopen(path, "wb");
    if (!file || fprintf(file, "P6\n%d %d\n%d\n", WIDTH, HEIGHT, UINT8_MAX) < 0 ||
        fwrite(pixels, sizeof pixels, 1, file) != 1 || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write %s", path);
}

void save_plate(const char *path, jw_array plate)
{
    const char *extension = strrchr(path, '.');
    if (!extension || strcmp(extension, ".npy") != 0)
        write_picture(path, plate);
    else if (jw_save(path, plate) != JW_OK)
        exit(EXIT_FAILURE);
}

void describe_plate(int64_t step, jw_array plate)
{
    double total = jw_item(jw_sum(plate, JW_ALL)), peak = jw_item(jw_max(plate, JW_ALL));
    if (jw_error() != JW_OK)
        exit(EXIT_FAILURE);
    printf("step %" PRId64 ": total heat %.1f, peak %.4f\n", step, total, peak);
}
