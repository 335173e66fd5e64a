/* Writes a small data set for the SGD example into the working folder. */
#include "../examples/bands.h"

enum { TEST_IMAGES = 100, CLASSES = 10 };

int main(void)
{
    write_images("train-images-idx3-ubyte", MOST_IMAGES);
    write_labels("train-labels-idx1-ubyte", MOST_IMAGES, CLASSES);
    write_images("t10k-images-idx3-ubyte", TEST_IMAGES);
    write_labels("t10k-labels-idx1-ubyte", TEST_IMAGES, CLASSES);
}
