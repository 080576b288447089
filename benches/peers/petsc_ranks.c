/* The peer of `ceed-bench ranks`: MPIBAIJ, right-preconditioned BiCGStab, and ILU(0) on each rank's rows.
 *
 * Rank R reads the file FOLDER/R, in native byte order: the block size, its block rows and its blocks as 32-bit
 * integers, the tolerance, row offsets, global columns, row-major blocks and the right-hand side. Rank 0 then prints
 * `SECONDS ITERATIONS RESIDUAL` for each of SOLVES refreshes and solves. */
#include <petscksp.h>

#include "peer.h"

int main(int argc, char **argv) {
  char name[PETSC_MAX_PATH_LEN];
  PetscInt first, iterations;
  PetscMPIInt rank;
  PetscLogDouble start, end;
  PetscReal norm_r, norm_b;
  Mat a;
  Vec b, x, r;
  KSP ksp;
  PC pc;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscSNPrintf(name, sizeof name, "%s/%d", argv[1], rank));
  PetscCheck(freopen(name, "rb", stdin), PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot open %s", name);
  const PetscInt *sizes = ReadArray(sizeof *sizes, 3), size = sizes[0], rows = sizes[1], blocks = sizes[2];
  const double *rtol = ReadArray(sizeof *rtol, 1);
  const PetscInt *offsets = ReadArray(sizeof *offsets, rows + 1), *columns = ReadArray(sizeof *columns, blocks);
  const PetscScalar *values = ReadArray(sizeof *values, (size_t)blocks * size * size);
  const PetscScalar *rhs = ReadArray(sizeof *rhs, (size_t)rows * size);

  PetscCall(MatCreate(PETSC_COMM_WORLD, &a));
  PetscCall(MatSetSizes(a, rows * size, rows * size, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(a, MATMPIBAIJ));
  PetscCall(MatMPIBAIJSetPreallocationCSR(a, size, offsets, columns, NULL));
  PetscCall(MatGetOwnershipRange(a, &first, NULL));
  for (PetscInt row = 0, global = first / size; row < rows; row++, global++)
    for (PetscInt k = offsets[row]; k < offsets[row + 1]; k++)
      PetscCall(MatSetValuesBlocked(a, 1, &global, 1, &columns[k], &values[k * size * size], INSERT_VALUES));
  PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  PetscCall(VecCreateMPIWithArray(PETSC_COMM_WORLD, size, rows * size, PETSC_DECIDE, rhs, &b));
  PetscCall(MatCreateVecs(a, &x, &r));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetType(ksp, KSPBCGS));
  PetscCall(KSPSetPCSide(ksp, PC_RIGHT));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(ksp, *rtol, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPGetPC(ksp, &pc));
  /* Its blocks are the ranks' rows, and take ILU(0). */
  PetscCall(PCSetType(pc, PCBJACOBI));

  for (int solve = 0; solve < atoi(argv[2]); solve++) {
    /* New values in the same pattern, as far as PETSc can tell. */
    PetscCall(MatScale(a, -1));
    PetscCall(MatScale(a, -1));
    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    PetscCall(PetscTime(&start));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(PetscTime(&end));
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    PetscCall(MatMult(a, x, r));
    PetscCall(VecAXPY(r, -1, b));
    PetscCall(VecNorm(r, NORM_2, &norm_r));
    PetscCall(VecNorm(b, NORM_2, &norm_b));
    if (rank == 0) printf("%e %d %e\n", end - start, (int)iterations, norm_r / norm_b);
  }
  return PetscFinalize();
}
