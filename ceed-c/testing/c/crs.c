// The conversion of [1 2 3; 4 5 6], as cells of one and of two columns.
#include "check.h"

int main(void) {
    OK(ceedrs_context_create("auto", &context));
    const int32_t rows[] = {2}, columns[] = {1, 2}, offsets[] = {0, 2}, blocks[] = {0, 1}, positions[] = {0, 2};
    const ceedrs_Cells cells = {1, 2, 2, 6, rows, columns, offsets, blocks, positions};
    const double given[] = {1, 4, 2, 3, 5, 6};
    ceedrs_Operator *whole, *e, *f;
    int32_t row_offsets[3], indices[6];
    double values[6];

    OK(ceedrs_crs_create(context, &cells, &whole));
    OK(ceedrs_operator_set_values(whole, given, 6));
    OK(ceedrs_crs_get(whole, row_offsets, indices, values));
    CHECK(!memcmp(row_offsets, (int32_t[]){0, 3, 6}, sizeof row_offsets));
    CHECK(!memcmp(indices, (int32_t[]){0, 1, 2, 0, 1, 2}, sizeof indices));
    CHECK(!memcmp(values, (double[]){1, 2, 3, 4, 5, 6}, sizeof values));
    ceedrs_Vector *x = zeros(3), *y = zeros(2), *view;
    OK(ceedrs_operator_apply_transposed(whole, VECTOR(1, 10), x));
    HOLDS(x, 41, 52, 63);

    OK(ceedrs_crs_create_partitioned(context, &cells, 1, &e, &f));
    OK(ceedrs_operator_set_values_from(e, vector_of(given, 6)));
    OK(ceedrs_operator_apply(e, VECTOR(2), y));
    HOLDS(y, 2, 8);
    OK(ceedrs_operator_destroy(e));
    ceedrs_CrsArrays arrays;
    OK(ceedrs_crs_arrays(f, &arrays));
    CHECK(arrays.rows == 2 && arrays.entries == 4);
    OK(ceedrs_vector_borrow(context, (double *)arrays.values, 4, &view));
    HOLDS(view, 2, 3, 5, 6);

    OK(ceedrs_vector_destroy(view));
    OK(ceedrs_operator_destroy(f));
    OK(ceedrs_operator_destroy(whole));
    return finish();
}
