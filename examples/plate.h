/* The insulated plate of heat and heat_parallel: f32 temperatures of shape (HEIGHT, WIDTH). */
#pragma once

#include <jitweld.h>

enum { WIDTH = 384, HEIGHT = 256 };

jw_array three_hot_spots(void);

/* One step for some of the plate's rows. `framed` has one more row above them and one below. */
jw_array diffuse(jw_array rows, jw_array framed);

/* A failure in these ends the program. A path that ends in .npy gets the numbers, not a picture. */
void describe_plate(int64_t step, jw_array plate);
void save_plate(const char *path, jw_array plate);
