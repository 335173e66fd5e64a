/* From a user's indices to a matrix. All the work that depends on the structure alone is done and
 * stored here, so that no product repeats it. */
#include "ops/indexing.h"
#include "ops/sorting.h"
#include "ops/sparse/sparse.h"

/* ---- Checking indices. These wait, so that an error can say which one is bad. ---- */

/* The position of a vector's first true element, or -1. */
static jw_status find_first(jw_array truths, i64 *position)
{
    const node *each = array_of(truths);
    if (!each)
        return not_ok(error_latest_status());
    i64 none = size_of(each), first = none;
    if (none > 0)
        TRY(read_integer(jw_min(jw_where(truths, handle_for(positions_in(each)), none), JW_ALL),
                         &first));
    *position = first == none ? -1 : first;
    return JW_OK;
}

/* A long double holds both an i64 and a u64. */
static jw_status read_element(jw_array x, i64 position, long double *integer)
{
    bool is_unsigned = jw_dtype_of(x) == JW_U64;
    u64 bits = 0;
    TRY(jw_to_host(slice_along(x, 0, position, 1, 1), is_unsigned ? JW_U64 : JW_I64, &bits,
                   sizeof bits));
    *integer = is_unsigned ? (long double)bits : (long double)(i64)bits;
    return JW_OK;
}

static jw_status check_integers(jw_array x, const char *axis, const char *things, i64 length,
                                const node *beside)
{
    char role[32];
    (void)snprintf(role, sizeof role, "%s %s", axis, things);
    TRY(check_vector(x, role, length, beside));
    if (!is_integer(jw_dtype_of(x)))
        return fail(JW_ERR_DTYPE, "the %s are %s, not integers", role,
                    jw_dtype_name(jw_dtype_of(x)));
    return JW_OK;
}

static jw_status check_indices(jw_array indices, const char *axis, i64 length, const node *values)
{
    i64 bad;
    TRY(check_integers(indices, axis, "indices", size_of(values), values));
    TRY(find_first(jw_ge(jw_cast(indices, JW_U64), length), &bad)); /* negative ones are huge */
    if (bad < 0)
        return JW_OK;
    long double index;
    TRY(read_element(indices, bad, &index));
    return fail(JW_ERR_INDEX,
                "%s index %.0Lf, of entry %" PRId64 ", is out of range for %" PRId64 " %ss", axis,
                index, bad, length, axis);
}

static jw_status check_offsets(jw_array offsets, const char *axis, i64 length, const node *values)
{
    i64 fall;
    TRY(check_integers(offsets, axis, "offsets", length + 1, values));
    TRY(find_first(
        jw_lt(slice_along(offsets, 0, 1, 1, length), slice_along(offsets, 0, 0, 1, length)),
        &fall));
    long double first, last; /* the two sides of a fall, or else the two ends */
    TRY(read_element(offsets, fall >= 0 ? fall : 0, &first));
    TRY(read_element(offsets, fall >= 0 ? fall + 1 : length, &last));
    if (fall >= 0)
        return fail(JW_ERR_INDEX, "the %s offsets fall from %.0Lf to %.0Lf at %s %" PRId64, axis,
                    first, last, axis, fall);
    if (first != 0 || last != size_of(values))
        return fail(JW_ERR_INDEX,
                    "the %s offsets go from %.0Lf to %.0Lf, not from 0 to the %" PRId64 " entries",
                    axis, first, last, size_of(values));
    return JW_OK;
}

static jw_status check_extent(const jw_sparse *a, const node *values)
{
    if (!values)
        return not_ok(error_latest_status());
    TRY(check_sparse_length(a->rows, "rows"));
    TRY(check_sparse_length(a->columns, "columns"));
    TRY(check_rank(values, 1, 1, "the array of values"));
    return check_sparse_length(size_of(values), "entries");
}

/* ---- Ordering the entries ---- */

/* For each of 0 to count - 1, where it would go in the sorted vector. */
static jw_array places_of_first(i64 count, jw_array sorted, jw_side side)
{
    node *among = array_of(sorted);
    node *numbers = among ? iota(JW_I64, (extents){1, &count}, among->device) : NULL;
    return handle_for(cast(insertion_points(among, cast(numbers, JW_I32), side), JW_I32));
}

jw_status finish_sparse(jw_sparse *a)
{
    a->row_offsets = places_of_first(a->rows + 1, a->row_indices, JW_SIDE_LEFT);
    return jw_eval(a->values, a->column_indices, a->row_indices, a->row_offsets);
}

jw_array dense_positions(jw_sparse a)
{
    return jw_add(jw_mul(jw_cast(a.row_indices, JW_I64), a.columns), a.column_indices);
}

static jw_status merge_entries(jw_sparse *a, jw_array positions)
{
    jw_array distinct, places;
    TRY(jw_unique_all(positions, &distinct, NULL, &places, NULL));
    jw_dtype dtype = jw_dtype_of(a->values);
    jw_array zeros = jw_cast(jw_zeros_like(distinct), dtype);
    a->values =
        jw_scatter(zeros, places, 0, dtype == JW_BOOL ? JW_COMBINE_MAX : JW_COMBINE_ADD, a->values);
    a->row_indices = jw_cast(jw_floor_div(distinct, a->columns), JW_I32);
    a->column_indices = jw_cast(jw_remainder(distinct, a->columns), JW_I32);
    return JW_OK;
}

/* The indices are in range. Entries that are in order already, as most files' are, need no sort. */
static jw_status order_entries(jw_sparse *a)
{
    i64 misplaced;
    a->values = jw_copy(a->values);
    a->row_indices = jw_cast(a->row_indices, JW_I32);
    a->column_indices = jw_cast(a->column_indices, JW_I32);
    jw_array positions = dense_positions(*a);
    TRY(find_first(jw_le(jw_diff(positions, 0, 1), 0), &misplaced));
    if (misplaced >= 0)
        TRY(merge_entries(a, positions));
    return finish_sparse(a);
}

/* ---- The formats ---- */

jw_status assemble_triplets(jw_sparse *a)
{
    const node *values = array_of(a->values);
    TRY(check_extent(a, values));
    TRY(check_indices(a->row_indices, "row", a->rows, values));
    TRY(check_indices(a->column_indices, "column", a->columns, values));
    return order_entries(a);
}

jw_status assemble_compressed(jw_sparse *a, axis_names names)
{
    const node *values = array_of(a->values);
    TRY(check_extent(a, values));
    TRY(check_offsets(a->row_offsets, names.major, a->rows, values));
    TRY(check_indices(a->column_indices, names.minor, a->columns, values));
    jw_array ends = jw_cast(slice_along(a->row_offsets, 0, 1, 1, a->rows), JW_I32);
    a->row_indices = places_of_first(size_of(values), ends, JW_SIDE_RIGHT);
    TRY(jw_eval(a->row_indices));
    return order_entries(a);
}

jw_sparse jw_sparse_from_triplets(int64_t rows, int64_t columns, jw_array row_indices,
                                  jw_array column_indices, jw_array values)
{
    enter(__func__);
    jw_sparse a = {rows, columns, values, column_indices, row_indices};
    return leave_sparse(assemble_triplets(&a), &a);
}

jw_sparse jw_sparse_from_csr(int64_t rows, int64_t columns, jw_array row_offsets,
                             jw_array column_indices, jw_array values)
{
    enter(__func__);
    jw_sparse a = {rows, columns, values, column_indices, .row_offsets = row_offsets};
    return leave_sparse(assemble_compressed(&a, (axis_names){"row", "column"}), &a);
}
