/* Fashion-MNIST: small grey pictures of ten kinds of clothing. MNIST's digits load the same way. */
#pragma once

#include <jitweld.h>

#define DEBIAN_DATA "/usr/share/datasets/fashion-mnist"

enum { IMAGE_SIDE = 28, CLASSES = 10 };

typedef struct {
    jw_array images; /* (count, IMAGE_SIDE, IMAGE_SIDE) bytes */
    jw_array labels; /* (count,) bytes, each below CLASSES */
    int64_t count;
} dataset;

/* $FASHION_MNIST, else DEBIAN_DATA. */
const char *default_data_folder(void);

/* `part` is "train" or "t10k". A missing or bad file ends the program, with advice. */
dataset load_dataset(const char *folder, const char *part);
