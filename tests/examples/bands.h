/* A data set in Fashion-MNIST's format that is easy to learn: class c is noise with a bright band
 * at row 2c. A path that ends in .gz gets a gzipped file. */
#pragma once

enum { MOST_IMAGES = 500 };

void write_images(const char *path, int count);
void write_labels(const char *path, int count, int classes);
