// Vectors, matrices, wells, preconditioners, solvers and callbacks.
#include "check.h"

static void vectors_do_algebra_in_shared_memory(void) {
    ceedrs_Vector *x = VECTOR(3, 4), *y = VECTOR(1, 1), *view;
    double number, *data;
    size_t length;
    OK(ceedrs_vector_length(x, &length));
    OK(ceedrs_vector_norm(x, &number));
    CHECK(length == 2 && number == 5);
    OK(ceedrs_vector_dot(x, x, &number));
    CHECK(number == 25);
    OK(ceedrs_vector_data(y, &data));
    OK(ceedrs_vector_borrow(context, data, 2, &view));
    OK(ceedrs_vector_axpby(2, x, -1, view));
    OK(ceedrs_vector_destroy(view));
    HOLDS(y, 5, 7);
}

static void every_method_and_kind_solves(void) {
    const char *kinds[] = {"none", "jacobi", "block-jacobi", "ilu0", "amg", "cpr", "chebyshev"};
    const char *methods[] = {"bicgstab", "cg", "gmres", "gmres(2)"};
    ceedrs_Operator *a = tridiagonal();
    ceedrs_Vector *b = VECTOR(6, 10, 8), *x = zeros(3);
    for (size_t k = 0; k < COUNT(kinds); k++) {
        solve(methods[k % COUNT(methods)], a, (ceedrs_Recipe){.kind = kinds[k]}, b, x);
        HOLDS(x, 1, 2, 3);
    }
    ceedrs_Recipe whole = {.kind = "block-jacobi", .block_count = 1, .block_sizes = (int32_t[]){3}};
    CHECK(solve("cg", a, whole, b, x).iterations == 1);
    OK(ceedrs_operator_destroy(a));
}

static void triplets_are_summed_and_a_null_space_is_left_alone(void) {
    const ceedrs_Triplets pattern = {1, 2, 2, 5, (int32_t[]){0, 0, 1, 1, 0}, (int32_t[]){0, 1, 0, 1, 0}};
    const ceedrs_Vector *constant = VECTOR(1, 1);
    ceedrs_Vector *x = VECTOR(5, 5);
    ceedrs_Operator *a;
    ceedrs_Solver *solver;
    OK(ceedrs_matrix_create_from_triplets(context, &pattern, &a));
    OK(ceedrs_operator_set_values_from(a, VECTOR(0.25, -1, -1, 1, 0.75)));
    OK(ceedrs_solver_create_singular(context, "cg", &constant, 1, &solver));
    OK(ceedrs_solver_solve(solver, a, NULL, VECTOR(2, -2), x, NULL));
    HOLDS(x, 6, 4);
    OK(ceedrs_solver_destroy(solver));
    OK(ceedrs_operator_destroy(a));
}

// The cells' unknowns are 1, 2, 3. A standard well has 4, and one of two segments has 5, 6.
static void wells_in_every_form_give_the_whole_systems_solution(void) {
    const int32_t first[] = {0}, others[] = {1, 2}, each[] = {0, 1, 2};
    ceedrs_Well wells[] = {
        {.dim = 1, .b = {1, first, (double[]){-2}}, .c = {1, first, (double[]){-1}}, .d_count = 1},
        {.dim = 1, .segments = 2, .d_count = 3,
         .b = {2, others, (double[]){-1, -1}, each}, .c = {2, others, (double[]){-0.5, -0.5}, each}},
    };
    ceedrs_Operator *a = tridiagonal(), *with_wells;
    OK(ceedrs_wells_create(a, 1, &with_wells));
    OK(ceedrs_operator_destroy(a));
    for (int other = 0; other < 2; other++) {
        // The first D is 2, and the second [2 1; 0 4].
        const double dense = other ? 0.5 : 2, sparse[] = {2, 1, 4};
        const int32_t offsets[] = {0, other ? 2 : 1, 3}, indices[] = {0, other, 1};
        wells[0].d_form = other ? CEEDRS_D_INVERSE : CEEDRS_D_DENSE;
        wells[0].d_values = &dense;
        wells[1].d_form = other ? CEEDRS_D_CSR : CEEDRS_D_CSC;
        wells[1].d_values = sparse, wells[1].d_offsets = offsets, wells[1].d_indices = indices;
        OK(ceedrs_wells_set(with_wells, wells, 2));

        ceedrs_Vector *r = VECTOR(2, 7.5, 5), *r_w = VECTOR(6, 14, 21), *x = zeros(3), *x_w = zeros(3);
        OK(ceedrs_wells_reduce_rhs(with_wells, r_w, r));
        solve("bicgstab", with_wells, (ceedrs_Recipe){.kind = other ? "cpr" : "ilu0"}, r, x);
        OK(ceedrs_wells_recover(with_wells, r_w, x, x_w));
        HOLDS(x, 1, 2, 3);
        HOLDS(x_w, 4, 5, 6);
    }
    OK(ceedrs_operator_destroy(with_wells));
}

static int32_t product(void *a, const ceedrs_Vector *x, ceedrs_Vector *y) { return ceedrs_operator_apply(a, x, y); }
static int32_t halve(void *unused, const ceedrs_Vector *x, ceedrs_Vector *y) { return ceedrs_vector_axpby(0.5, x, 0, y); }
static int releases;
static void release(void *a) { releases += ceedrs_operator_destroy(a) == CEEDRS_OK; }

static int32_t stop_after_one(void *calls, double iterations, double residual) {
    ++*(int *)calls;
    return iterations >= 1;
}

static void callbacks_solve_and_are_released_with_their_last_user(void) {
    ceedrs_Operator *a, *inverse;
    ceedrs_Preconditioner *m;
    ceedrs_Solver *solver;
    ceedrs_Report report;
    ceedrs_Vector *b = VECTOR(6, 10, 8), *x = zeros(3);
    OK(ceedrs_callback_create(context, &(ceedrs_Callback){3, 3, product, release, tridiagonal()}, &a));
    OK(ceedrs_callback_create(context, &(ceedrs_Callback){3, 3, halve, release, NULL}, &inverse));
    OK(ceedrs_preconditioner_create_from_operator(inverse, &m));
    OK(ceedrs_operator_destroy(inverse));
    OK(ceedrs_preconditioner_apply(m, b, x));
    HOLDS(x, 3, 5, 4);

    int calls = 0;
    OK(ceedrs_solver_create(context, "cg", &solver));
    FAILS(ceedrs_solver_solve_monitored(solver, a, m, b, x, &report, stop_after_one, &calls), NOT_CONVERGED, "monitor");
    CHECK(calls == 2 && report.reason == CEEDRS_REASON_STOPPED && report.iterations == 1);
    OK(ceedrs_solver_solve(solver, a, m, b, x, &report));
    HOLDS(x, 1, 2, 3);

    CHECK(releases == 0);
    OK(ceedrs_preconditioner_destroy(m));
    OK(ceedrs_operator_destroy(a));
    OK(ceedrs_solver_destroy(solver));
    CHECK(releases == 2);
}

static void a_preconditioner_keeps_its_values_and_outlives_its_matrix(const char *kind) {
    ceedrs_Operator *a = tridiagonal();
    ceedrs_Preconditioner *m;
    ceedrs_Vector *r = VECTOR(6, 10, 8), *z = zeros(3);
    double before[3];
    OK(ceedrs_preconditioner_create(a, &(ceedrs_Recipe){.kind = kind}, &m));
    OK(ceedrs_preconditioner_refresh(m, a));
    OK(ceedrs_preconditioner_apply(m, r, z));
    OK(ceedrs_vector_get(z, before, 3));
    OK(ceedrs_operator_set_values(a, (double[]){8, 2, 2, 6, 2, 2, 4}, 7));
    OK(ceedrs_preconditioner_apply(m, r, z));
    HOLDS(z, before[0], before[1], before[2]);
    OK(ceedrs_preconditioner_rebuild(m, a));
    OK(ceedrs_operator_destroy(a));
    OK(ceedrs_preconditioner_apply(m, r, z));
    HOLDS(z, before[0] / 2, before[1] / 2, before[2] / 2);
    OK(ceedrs_preconditioner_destroy(m));
}

int main(void) {
    OK(ceedrs_context_create("auto", &context));
    vectors_do_algebra_in_shared_memory();
    every_method_and_kind_solves();
    triplets_are_summed_and_a_null_space_is_left_alone();
    wells_in_every_form_give_the_whole_systems_solution();
    callbacks_solve_and_are_released_with_their_last_user();
    a_preconditioner_keeps_its_values_and_outlives_its_matrix("chebyshev");
    a_preconditioner_keeps_its_values_and_outlives_its_matrix("amg");
    return finish();
}
