// Null, wrong and mismatched arguments.
#include "check.h"

static ceedrs_Operator *a, *made;
static ceedrs_Preconditioner *m;
static ceedrs_Solver *solver;
static ceedrs_Vector *b, *x;

static void null_is_named_and_leaves_a_null_handle(void) {
    ceedrs_Vector *vector = b;
    FAILS(ceedrs_vector_create(NULL, 3, &vector), ARGUMENT, "`context` is null");
    CHECK(vector == NULL);
    FAILS(ceedrs_vector_create(context, 3, NULL), ARGUMENT, "`vector` is null");
    FAILS(ceedrs_vector_borrow(context, NULL, 3, &vector), ARGUMENT, "null");
    FAILS(ceedrs_vector_set(x, NULL, 3), ARGUMENT, "`values` is null");
    FAILS(ceedrs_vector_norm(x, NULL), ARGUMENT, "`norm` is null");
    FAILS(ceedrs_matrix_create(context, &(ceedrs_Bsr){1, 1, 1, 1}, &made), ARGUMENT, "`row_offsets` is null");
    FAILS(ceedrs_restriction_create(context, &(ceedrs_Restriction){2, 2, 1, 3}, &made), ARGUMENT, "`offsets` is null");
    FAILS(ceedrs_gallery_create(&(ceedrs_Gallery){0}, &made), ARGUMENT, "`name` is null");
    FAILS(ceedrs_crs_create(context, &(ceedrs_Cells){0}, &made), ARGUMENT, "`cell_offsets` is null");
    FAILS(ceedrs_callback_create(context, &(ceedrs_Callback){0}, &made), ARGUMENT, "`apply` is null");
    FAILS(ceedrs_preconditioner_create(a, NULL, &m), ARGUMENT, "`recipe` is null");
    FAILS(ceedrs_solver_solve(solver, a, NULL, NULL, x, NULL), ARGUMENT, "`b` is null");
    OK(ceedrs_operator_destroy(NULL));
    OK(ceedrs_vector_set(zeros(0), NULL, 0));
}

static void wrong_descriptions_are_refused(void) {
    ceedrs_Context *other;
    ceedrs_Vector *vector;
    const int32_t from_one[] = {1, 2}, from_zero[] = {0, 1}, negative = -1;
    FAILS(ceedrs_context_create("/cpu/slef", &other), RESOURCE, "nearest is /cpu/self");
    FAILS(ceedrs_vector_create(context, (size_t)1 << 55, &vector), OUT_OF_MEMORY, "bytes");
    FAILS(ceedrs_vector_set(x, (double[]){0}, -1), ARGUMENT, "negative");
    FAILS(ceedrs_matrix_create(context, &(ceedrs_Bsr){1, 1, 1, 1, from_one, from_one}, &made), ARGUMENT, "row offset");
    FAILS(ceedrs_matrix_create(context, &(ceedrs_Bsr){1, 1, 1, 1, from_zero, &negative}, &made), ARGUMENT, "column -1");
    FAILS(ceedrs_preconditioner_create(a, &(ceedrs_Recipe){"ilu1"}, &m), ARGUMENT, "none of none, jacobi");
    FAILS(ceedrs_preconditioner_create(a, &(ceedrs_Recipe){"amg", "natural"}, &m), ARGUMENT, "only for ilu0 or cpr");
    FAILS(ceedrs_preconditioner_create(a, &(ceedrs_Recipe){"cpr", NULL, &negative}, &m), ARGUMENT, "it is -1");
    FAILS(ceedrs_wells_create(a, 2, &made), ARGUMENT, "2 does not divide");
}

static void mismatched_handles_are_refused(void) {
    ceedrs_Context *other;
    ceedrs_Vector *foreign, *overlapping;
    double *data;
    OK(ceedrs_context_create("/cpu/self/ref", &other));
    OK(ceedrs_vector_create(other, 3, &foreign));
    OK(ceedrs_context_destroy(other));
    FAILS(ceedrs_operator_apply(a, foreign, x), ARGUMENT, "another context");
    FAILS(ceedrs_solver_solve(solver, a, NULL, b, foreign, NULL), ARGUMENT, "x belongs to another context");
    OK(ceedrs_vector_destroy(foreign));

    FAILS(ceedrs_operator_apply(a, zeros(2), x), ARGUMENT, "length 2, expected 3");
    FAILS(ceedrs_operator_set_values(a, (double[]){1}, 1), ARGUMENT, "length 1, expected 7");
    FAILS(ceedrs_operator_apply(a, x, x), ARGUMENT, "overlaps");
    OK(ceedrs_vector_data(x, &data));
    OK(ceedrs_vector_borrow(context, data, 3, &overlapping));
    FAILS(ceedrs_solver_solve(solver, a, NULL, overlapping, x, NULL), ARGUMENT, "overlaps");
    FAILS(ceedrs_vector_set(overlapping, data + 1, 3), ARGUMENT, "overlaps");
    FAILS(ceedrs_vector_get(overlapping, data + 1, 3), ARGUMENT, "overlaps");
    OK(ceedrs_vector_destroy(overlapping));
    FAILS(ceedrs_wells_set(a, NULL, 0), ARGUMENT, "it is a matrix, but must be an operator with wells");
    FAILS(ceedrs_operator_apply_transposed(a, b, x), ARGUMENT, "a matrix has no transposed product");
}

static int32_t change_the_input(void *status, const ceedrs_Vector *input, ceedrs_Vector *output) {
    *(ceedrs_Status *)status = ceedrs_vector_fill((ceedrs_Vector *)input, 0);
    return 42;
}

static void failures_leave_the_objects_usable(void) {
    ceedrs_Status inner = CEEDRS_OK;
    OK(ceedrs_callback_create(context, &(ceedrs_Callback){3, 3, change_the_input, NULL, &inner}, &made));
    FAILS(ceedrs_solver_solve(solver, made, NULL, b, x, NULL), CALLBACK, "returned 42");
    CHECK(inner == CEEDRS_ERROR_ARGUMENT);
    FAILS(ceedrs_operator_apply(made, zeros(2), x), ARGUMENT, "length 2, expected 3");
    OK(ceedrs_operator_destroy(made));

    OK(ceedrs_wells_create(a, 1, &made));
    ceedrs_Well well = {.dim = 1, .d_count = 1, .d_values = (double[]){0}};
    FAILS(ceedrs_wells_set(made, &well, 1), SINGULAR, "well 0");
    well.d_form = 9;
    FAILS(ceedrs_wells_set(made, &well, 1), ARGUMENT, "d_form 9");
    OK(ceedrs_wells_set(made, NULL, 0));

    ceedrs_Report report;
    OK(ceedrs_preconditioner_create(made, &(ceedrs_Recipe){"jacobi"}, &m));
    FAILS(ceedrs_solver_solve(solver, made, m, b, x, NULL), ARGUMENT, "refresh it first");
    OK(ceedrs_preconditioner_refresh(m, made));
    OK(ceedrs_solver_set_criteria(solver, 1e-10, 0, 1));
    FAILS(ceedrs_solver_solve(solver, made, m, b, x, &report), NOT_CONVERGED, "iteration limit");
    CHECK(report.reason == CEEDRS_REASON_ITERATION_LIMIT && report.iterations == 1 && report.reduction < 1);
    OK(ceedrs_solver_set_criteria(solver, 1e-10, 0, 10));
    OK(ceedrs_solver_solve(solver, made, m, b, x, NULL));
    HOLDS(x, 1, 2, 3);
    OK(ceedrs_preconditioner_destroy(m));
    OK(ceedrs_operator_destroy(made));
}

int main(void) {
    OK(ceedrs_context_create("auto", &context));
    OK(ceedrs_solver_create(context, "cg", &solver));
    a = tridiagonal(), b = VECTOR(6, 10, 8), x = zeros(3);
    null_is_named_and_leaves_a_null_handle();
    wrong_descriptions_are_refused();
    mismatched_handles_are_refused();
    failures_leave_the_objects_usable();
    OK(ceedrs_solver_destroy(solver));
    OK(ceedrs_operator_destroy(a));
    return finish();
}
