/* A plate in a shared region. The device spreads heat over all of it, while plain C reads a sensor
 * and drives a heater. Only the blocks that the host touches ever move. */
#include <jitweld.h>
#include <stdio.h>

#include "arguments.h"

static const char usage[] =
    "usage: thermostat [STEPS]\n"
    "Holds a spot of a plate at 20 degrees for STEPS steps (default 400).\n";

enum { SIDE = 1024, SENSOR = SIDE * (SIDE / 2) + SIDE / 2, HEATER = SENSOR + 2 };

static void spread_heat(jw_region plate)
{
    jw_scope scope = jw_begin();
    jw_array t = jw_region_array(plate);
    jw_array around = jw_add(jw_add(jw_roll(t, 0, 1), jw_roll(t, 0, -1)),
                             jw_add(jw_roll(t, 1, 1), jw_roll(t, 1, -1)));
    jw_region_set(plate, jw_mul(0.2, jw_add(t, around)));
    jw_end(scope);
}

static float read_sensor(jw_region plate)
{
    const float *sensor = jw_region_acquire(plate, JW_ACCESS_READ, SENSOR, 1);
    float degrees = sensor ? *sensor : 0;
    jw_region_release(plate, SENSOR, 1);
    return degrees;
}

static void run_heater(jw_region plate)
{
    float *heater = jw_region_acquire(plate, JW_ACCESS_WRITE, HEATER, 1);
    if (heater)
        *heater += 30;
    jw_region_release(plate, HEATER, 1);
}

int main(int argc, char **argv)
{
    expect_arguments(argc, argv, 0, 1, usage);
    int steps = argc > 1 ? (int)parse_integer("STEPS", argv[1], 1, 1000000) : 400, heated = 0;

    jw_region plate = jw_region_new(JW_F32, jw_dims(SIDE, SIDE));
    for (int step = 0; step < steps && jw_error() == JW_OK; step++) {
        if (read_sensor(plate) < 20) {
            run_heater(plate);
            heated++;
        }
        spread_heat(plate);
    }
    float degrees = read_sensor(plate);
    double heat = jw_item(jw_sum(jw_region_array(plate), JW_ALL));
    if (jw_region_free(plate) != JW_OK || jw_error() != JW_OK)
        return 1;

    double moved = (double)(jw_counter("uploaded_bytes") + jw_counter("downloaded_bytes"));
    printf("the sensor reads %.1f; the heater ran %d times, and the plate holds %.0f\n", degrees,
           heated, heat);
    printf("moved %.1f%% of what copying the plate both ways would\n",
           100 * moved / (2.0 * steps * SIDE * SIDE * sizeof(float)));
}
