// A row of cells with one well through all of them, on ranks of which the last has none.
#include <mpi.h>

#include "check.h"

enum { OWNED = 2 };

int main(int argc, char **argv) {
    int rank, size;
    MPI_Comm reversed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &rank);
    MPI_Comm_size(reversed, &size);
    const int32_t comm = MPI_Comm_c2f(reversed), cells = OWNED * (size - 1), works = rank < size - 1;
    OK(ceedrs_mpi_context_create(comm, "auto", &context));

    // A = tridiag(-1, 4, -1), B = C = -1 and D = cells + 1, with x = 1, 2, ... and x_w = 2. Ghosts have empty rows.
    int64_t ids[OWNED + 2];
    bool owned[OWNED + 2];
    int32_t offsets[OWNED + 3] = {0}, columns[3 * OWNED], perforated[OWNED], count = 0, blocks = 0, wet = 0;
    double values[3 * OWNED], rhs[OWNED + 2], expected[OWNED + 2];
    for (int32_t cell = OWNED * rank - 1; works && cell <= OWNED * (rank + 1); cell++) {
        if (cell < 0 || cell == cells) continue;
        ids[count] = 100 + cell, owned[count] = cell / OWNED == rank, expected[count] = cell + 1;
        rhs[count] = owned[count] ? -2 : NAN;
        for (int32_t step = -1; owned[count] && step <= 1; step++) {
            if (cell + step < 0 || cell + step == cells) continue;
            columns[blocks] = count + step, values[blocks] = step ? -1 : 4;
            rhs[count] += values[blocks++] * (cell + step + 1);
        }
        if (owned[count]) perforated[wet++] = count;
        offsets[++count] = blocks;
    }
    const double minus_ones[OWNED] = {-1, -1}, d = cells + 1;
    const ceedrs_Perforations perforations = {OWNED, perforated, minus_ones, NULL};
    const ceedrs_Well well = {.dim = 1, .b = perforations, .c = perforations, .d_count = 1, .d_values = &d};
    const ceedrs_MpiPart part = {{1, count, count, blocks, offsets, columns}, ids, owned, {.kind = "cpr"}, 1};
    ceedrs_Vector *r = vector_of(rhs, count), *x = zeros(count);
    ceedrs_Vector *r_w = works ? VECTOR(2 * d - cells * (cells + 1) / 2) : NULL, *x_w = works ? zeros(1) : NULL;
    ceedrs_MpiSystem *system;
    ceedrs_Solver *solver;
    ceedrs_Report report;

    const ceedrs_Status refusal = CEEDRS_ERROR_ARGUMENT;
    CHECK(ceedrs_mpi_system_create(comm, context, rank == 1 ? NULL : &part, &system) == refusal && !system);
    CHECK(strstr(ceedrs_last_error(), "`part` is null"));
    FAILS(ceedrs_mpi_system_create(MPI_Comm_c2f(MPI_COMM_NULL), context, &part, &system), ARGUMENT, "MPI_COMM_NULL");
    OK(ceedrs_mpi_system_create(comm, context, &part, &system));
    OK(ceedrs_solver_create(context, "bicgstab", &solver));
    FAILS(ceedrs_mpi_system_solve(system, solver, r, NULL, x, NULL, NULL), ARGUMENT, "refresh it first");

    OK(ceedrs_mpi_system_set_wells(system, &well, &(int64_t){7}, works));
    CHECK(ceedrs_mpi_system_refresh(system, values, blocks - (rank == 1)) == refusal);
    OK(ceedrs_mpi_system_refresh(system, values, blocks));
    CHECK(ceedrs_mpi_system_solve(system, solver, r, r_w, rank == 1 ? NULL : x, x_w, NULL) == refusal);
    OK(ceedrs_mpi_system_solve(system, solver, r, r_w, x, x_w, &report));
    CHECK(report.relative_residual <= 1e-8 && holds(x, expected, count));
    if (works) HOLDS(x_w, 2);

    OK(ceedrs_mpi_system_refresh_from(system, vector_of(values, blocks)));
    OK(ceedrs_mpi_system_rebuild(system));
    OK(ceedrs_vector_fill(x, 0));
    OK(ceedrs_solver_set_criteria(solver, 1e-8, 0, 0));
    FAILS(ceedrs_mpi_system_solve(system, solver, r, r_w, x, x_w, &report), NOT_CONVERGED, "");
    CHECK(report.reason == CEEDRS_REASON_ITERATION_LIMIT);

    OK(ceedrs_mpi_system_destroy(system));
    MPI_Finalize();
    OK(ceedrs_solver_destroy(solver));
    return finish();
}
