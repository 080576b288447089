/* `ceed-bench interfaces` through libceedrs. Its arguments are the resource and the preconditioner, and
 * src/solve/protocol.rs describes what it reads and answers. */
#include <ceedrs.h>
#include <string.h>
#include <time.h>

#include "peer.h"

#define TRY(call) if ((call) != CEEDRS_OK) return fprintf(stderr, "C: %s\n", ceedrs_last_error()), 1

static double Now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

int main(int argc, char **argv) {
  const uint32_t *sizes = ReadArray(sizeof *sizes, 3);
  const double *rtol = ReadArray(sizeof *rtol, 1);
  const size_t size = sizes[0], rows = sizes[1], blocks = sizes[2], n = rows * size, count = blocks * size * size;
  const int32_t *offsets = ReadArray(sizeof *offsets, rows + 1), *columns = ReadArray(sizeof *columns, blocks);
  const double *values = ReadArray(sizeof *values, count), *rhs = ReadArray(sizeof *rhs, n);
  double *solution = calloc(n, sizeof *solution);

  ceedrs_Context *context;
  ceedrs_Operator *a = NULL;
  ceedrs_Preconditioner *pc = NULL;
  ceedrs_Solver *solver;
  ceedrs_Vector *b, *x;
  TRY(ceedrs_context_create(argv[1], &context));
  TRY(ceedrs_solver_create(context, "bicgstab", &solver));
  TRY(ceedrs_solver_set_criteria(solver, *rtol, 0, 10000));
  TRY(ceedrs_vector_create(context, n, &b));
  TRY(ceedrs_vector_create(context, n, &x));
  puts("C");

  char operation[16];
  for (int calls; NextRequest(operation, &calls);) {
    ceedrs_Report report = {0};
    const int sets_up = !strcmp(operation, "SetUp"), solves = !strcmp(operation, "Solve");
    if (sets_up) {
      TRY(ceedrs_preconditioner_destroy(pc));
      TRY(ceedrs_operator_destroy(a));
      calls = 1;
    }
    const double start = Now();
    for (int call = 0; call < calls; call++) {
      if (sets_up) {
        TRY(ceedrs_matrix_create(context, &(ceedrs_Bsr){size, rows, rows, blocks, offsets, columns}, &a));
        TRY(ceedrs_operator_set_values(a, values, count));
        TRY(ceedrs_preconditioner_create(a, &(ceedrs_Recipe){.kind = argv[2]}, &pc));
        TRY(ceedrs_preconditioner_refresh(pc, a));
        TRY(ceedrs_context_synchronize(context));
        break;
      }
      TRY(ceedrs_vector_set(b, rhs, n));
      if (solves) {
        TRY(ceedrs_operator_set_values(a, values, count));
        TRY(ceedrs_preconditioner_refresh(pc, a));
        TRY(ceedrs_vector_fill(x, 0));
        TRY(ceedrs_solver_solve(solver, a, pc, b, x, &report));
      } else {
        TRY(ceedrs_operator_apply(a, b, x));
      }
      TRY(ceedrs_vector_get(x, solution, n));
    }
    printf("%e %g %.17e\n", (Now() - start) / calls, report.iterations, report.relative_residual);
  }
}
