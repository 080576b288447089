// What the test programs share. Each runs on the resource in CEED_RESOURCE, and prints "passed".
#include <ceedrs.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition)                                                                                     \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fprintf(stderr, "line %d: %s\nlast error: %s\n", __LINE__, #condition, ceedrs_last_error());     \
            exit(1);                                                                                         \
        }                                                                                                    \
    } while (0)

#define OK(call) CHECK((call) == CEEDRS_OK)
#define FAILS(call, status, words) CHECK((call) == CEEDRS_ERROR_##status && strstr(ceedrs_last_error(), words))

// A new vector with these entries, and the check that a vector has them.
#define VECTOR(...) vector_of((double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})))
#define HOLDS(vector, ...) CHECK(holds(vector, (double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__}))))

static ceedrs_Context *context;
static ceedrs_Vector *vectors[256];
static size_t vector_count;

// It lives until the end of the program.
static inline ceedrs_Vector *zeros(size_t length) {
    CHECK(vector_count < COUNT(vectors));
    OK(ceedrs_vector_create(context, length, &vectors[vector_count]));
    return vectors[vector_count++];
}

static inline ceedrs_Vector *vector_of(const double *values, size_t length) {
    ceedrs_Vector *vector = zeros(length);
    OK(ceedrs_vector_set(vector, values, length));
    return vector;
}

static inline bool holds(const ceedrs_Vector *vector, const double *expected, size_t length) {
    double found[64];
    OK(ceedrs_vector_get(vector, found, length));
    for (size_t k = 0; k < length; k++) {
        if (!(fabs(found[k] - expected[k]) < 1e-6)) {
            fprintf(stderr, "entry %zu is %g, not %g\n", k, found[k], expected[k]);
            return false;
        }
    }
    return true;
}

// [4 1 0; 1 3 1; 0 1 2]
static inline ceedrs_Operator *tridiagonal(void) {
    const int32_t offsets[] = {0, 2, 5, 7}, columns[] = {0, 1, 0, 1, 2, 1, 2};
    const double values[] = {4, 1, 1, 3, 1, 1, 2};
    const ceedrs_Bsr pattern = {1, 3, 3, 7, offsets, columns};
    ceedrs_Operator *a;
    OK(ceedrs_matrix_create(context, &pattern, &a));
    OK(ceedrs_operator_set_values(a, values, 7));
    return a;
}

// Solves from x = 0, with a preconditioner that lasts for this solve.
static inline ceedrs_Report solve(const char *method, const ceedrs_Operator *a, ceedrs_Recipe recipe,
                                  const ceedrs_Vector *b, ceedrs_Vector *x) {
    ceedrs_Solver *solver;
    ceedrs_Preconditioner *m;
    ceedrs_Report report;
    OK(ceedrs_solver_create(context, method, &solver));
    OK(ceedrs_preconditioner_create(a, &recipe, &m));
    OK(ceedrs_preconditioner_refresh(m, a));
    OK(ceedrs_vector_fill(x, 0));
    OK(ceedrs_solver_solve(solver, a, m, b, x, &report));
    CHECK(report.reason == CEEDRS_REASON_CONVERGED && report.relative_residual <= 1e-8);
    OK(ceedrs_solver_destroy(solver));
    OK(ceedrs_preconditioner_destroy(m));
    return report;
}

// Ends a program, which must have destroyed all its own handles.
static inline int finish(void) {
    while (vector_count > 0) OK(ceedrs_vector_destroy(vectors[--vector_count]));
    OK(ceedrs_context_destroy(context));
    puts("passed");
    return 0;
}
