/* The CPU peer of `ceed-bench solve`: SEQBAIJ (SEQAIJ for scalars), right-preconditioned BiCGStab and ILU(0).
 * PETSc's own options choose another solver, and -hypre a scalar matrix in hypre's format, so that its
 * set-up need not convert it. src/solve/protocol.rs describes what it reads and answers. */
#include <petsc/private/petscimpl.h>
#include <petscksp.h>
#include <string.h>
#include <unistd.h>

#if defined(PETSC_USE_64BIT_INDICES) || defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)
#error "this peer needs a PETSc with 32-bit indices and real, double-precision scalars"
#endif

typedef struct {
  Mat a, for_pc;
  Vec b, x;
  KSP ksp;
  double rtol;
} System;

static PetscErrorCode Read(void *target, size_t size, size_t count) {
  PetscFunctionBeginUser;
  PetscCheck(fread(target, size, count, stdin) == count, PETSC_COMM_SELF, PETSC_ERR_FILE_READ, "short input");
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadSystem(System *system) {
  PetscInt sizes[3], *offsets, *columns;
  PetscScalar *values, *rhs;
  PetscBool hypre;

  PetscFunctionBeginUser;
  PetscCall(Read(sizes, sizeof *sizes, 3));
  PetscCall(Read(&system->rtol, sizeof system->rtol, 1));
  const PetscInt size = sizes[0], rows = sizes[1], blocks = sizes[2], n = rows * size;
  PetscCall(PetscMalloc3(rows + 1, &offsets, blocks, &columns, blocks * size * size, &values));
  PetscCall(Read(offsets, sizeof *offsets, rows + 1));
  PetscCall(Read(columns, sizeof *columns, blocks));
  PetscCall(Read(values, sizeof *values, blocks * size * size));

  PetscCall(MatCreate(PETSC_COMM_SELF, &system->a));
  PetscCall(MatSetSizes(system->a, n, n, n, n));
  PetscCall(MatSetType(system->a, MATSEQBAIJ));
  PetscCall(MatSeqBAIJSetPreallocationCSR(system->a, size, offsets, columns, NULL));
  /* One block at a time, where row-major has only one meaning. */
  for (PetscInt row = 0; row < rows; row++)
    for (PetscInt k = offsets[row]; k < offsets[row + 1]; k++)
      PetscCall(MatSetValuesBlocked(system->a, 1, &row, 1, &columns[k], &values[k * size * size], INSERT_VALUES));
  PetscCall(MatAssemblyBegin(system->a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(system->a, MAT_FINAL_ASSEMBLY));
  PetscCall(PetscFree3(offsets, columns, values));

  PetscCall(PetscOptionsHasName(NULL, NULL, "-hypre", &hypre));
  if (hypre) {
    PetscCall(MatConvert(system->a, MATSEQAIJ, MAT_INPLACE_MATRIX, &system->a));
    PetscCall(MatConvert(system->a, MATHYPRE, MAT_INITIAL_MATRIX, &system->for_pc));
  } else {
    if (size == 1) PetscCall(MatConvert(system->a, MATSEQAIJ, MAT_INPLACE_MATRIX, &system->a));
    PetscCall(PetscObjectReference((PetscObject)(system->for_pc = system->a)));
  }

  PetscCall(MatCreateVecs(system->a, &system->x, &system->b));
  PetscCall(VecGetArray(system->b, &rhs));
  PetscCall(Read(rhs, sizeof *rhs, n));
  PetscCall(VecRestoreArray(system->b, &rhs));
  PetscFunctionReturn(0);
}

/* A solver whose preconditioner is analysed and factored. */
static PetscErrorCode SetUp(const System *system, KSP *ksp) {
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_SELF, ksp));
  PetscCall(KSPSetOperators(*ksp, system->a, system->for_pc));
  PetscCall(KSPSetType(*ksp, KSPBCGS));
  PetscCall(KSPSetPCSide(*ksp, PC_RIGHT));
  PetscCall(KSPSetNormType(*ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(*ksp, system->rtol, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, PCILU));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscCall(PCSetUp(pc));
  PetscFunctionReturn(0);
}

/* The symbolic half of what PCSetUp does. */
static PetscErrorCode Analyse(Mat a, Mat *factors) {
  MatFactorInfo info;
  IS rows, columns;

  PetscFunctionBeginUser;
  PetscCall(MatFactorInfoInitialize(&info));
  info.fill = 1;
  PetscCall(MatGetFactor(a, MATSOLVERPETSC, MAT_FACTOR_ILU, factors));
  PetscCall(MatGetOrdering(a, MATORDERINGNATURAL, &rows, &columns));
  PetscCall(MatILUFactorSymbolic(*factors, a, rows, columns, &info));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(0);
}

/* Prints the iterations, the recomputed relative residual, and why the solve fell short if it did. */
static PetscErrorCode PrintOutcome(const System *system) {
  KSPConvergedReason reason;
  PetscInt iterations;
  PetscReal norm_r, norm_b;
  Vec r;

  PetscFunctionBeginUser;
  PetscCall(KSPGetConvergedReason(system->ksp, &reason));
  PetscCall(KSPGetIterationNumber(system->ksp, &iterations));
  PetscCall(VecDuplicate(system->b, &r));
  PetscCall(MatMult(system->a, system->x, r));
  PetscCall(VecAXPY(r, -1, system->b));
  PetscCall(VecNorm(r, NORM_2, &norm_r));
  PetscCall(VecNorm(system->b, NORM_2, &norm_b));
  PetscCall(VecDestroy(&r));
  printf(" %d %e %s", (int)iterations, norm_r / norm_b, reason > 0 ? "" : KSPConvergedReasons[reason]);
  PetscFunctionReturn(0);
}

static PetscErrorCode Answer(const System *system, const char *operation, int calls) {
  PetscLogDouble start, end;
  Mat factors = NULL;
  KSP fresh = NULL;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(system->ksp, &pc));
  PetscCall(PetscTime(&start));
  for (int call = 0; call < calls; call++) {
    if (!strcmp(operation, "Analyse")) {
      PetscCall(Analyse(system->a, &factors));
    } else if (!strcmp(operation, "SetUp")) {
      PetscCall(SetUp(system, &fresh));
    } else if (!strcmp(operation, "Factorise")) {
      /* New values in the same pattern, as far as PETSc can tell. */
      PetscCall(PetscObjectStateIncrease((PetscObject)system->a));
      PetscCall(PCSetUp(pc));
    } else if (!strcmp(operation, "Apply")) {
      PetscCall(PCApply(pc, system->b, system->x));
    } else if (!strcmp(operation, "Product")) {
      PetscCall(MatMult(system->a, system->b, system->x));
    } else {
      PetscCall(KSPSolve(system->ksp, system->b, system->x));
    }
  }
  PetscCall(PetscTime(&end));
  PetscCall(MatDestroy(&factors));
  PetscCall(KSPDestroy(&fresh));
  printf("%e", (end - start) / calls);
  if (!strcmp(operation, "Solve")) PetscCall(PrintOutcome(system));
  printf("\n");
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  System system;
  char operation[16];
  int calls;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(ReadSystem(&system));
  /* BoomerAMG takes many minutes over long rows. */
  alarm(20);
  PetscCall(SetUp(&system, &system.ksp));
  alarm(0);
  printf("PETSc %d.%d\n", PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR);
  while (fflush(stdout) == 0 && scanf("%15s %d", operation, &calls) == 2)
    PetscCall(Answer(&system, operation, calls));
  PetscCall(KSPDestroy(&system.ksp));
  PetscCall(MatDestroy(&system.a));
  PetscCall(MatDestroy(&system.for_pc));
  PetscCall(VecDestroy(&system.b));
  PetscCall(VecDestroy(&system.x));
  return PetscFinalize();
}
