// The C interface of ceed. It is generated from ceed-c/src: do not edit it. docs/c.md is the manual, and
// comments here leave out the prefixes `ceedrs_` and `CEEDRS_`.
//
// - Every function returns a status. After an error, `last_error` has its message, a handle that was to
//   be made is null, and all other handles stay usable.
// - Handles keep what they use alive, so destroy them in any order. Destroying null does nothing.
// - Arrays are in host memory and are copied during the call, unless a comment says otherwise. An array
//   of no entries may be null. Indices count from 0.
// - Zero the fields of a description that you leave out.
// - Any thread may use a handle. Calls on the objects of one context take turns.

#ifndef CEEDRS_H
#define CEEDRS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An open backend: a CPU or a GPU.
typedef struct ceedrs_Context ceedrs_Context;
// Doubles in backend memory.
typedef struct ceedrs_Vector ceedrs_Vector;
// A linear map: a matrix, one with wells, a restriction, a basis, a gallery operator, CRS or a callback.
typedef struct ceedrs_Operator ceedrs_Operator;
// An approximate inverse of an operator.
typedef struct ceedrs_Preconditioner ceedrs_Preconditioner;
// A Krylov method, with its criteria and its work vectors.
typedef struct ceedrs_Solver ceedrs_Solver;

// A matrix, its wells and its preconditioner, on all ranks of a communicator.
typedef struct ceedrs_MpiSystem ceedrs_MpiSystem;

// `OK`, or one of the `ERROR_` numbers.
typedef int32_t ceedrs_Status;

// A Lagrange element with its quadrature. Along x, then y, then z, its nodes and its points span [−1, 1],
// or for a simplex the origin and the ends of the unit vectors.
typedef struct {
    // "line", "quadrilateral", "hexahedron", "triangle" or "tetrahedron".
    const char *shape;
    // The polynomial degree.
    size_t degree;
    // The quadrature points in each direction; 0 for `degree` + 1.
    size_t points;
    // Whether those are Lobatto's, and not Gauss's.
    bool lobatto_points;
    // Whether the nodes are evenly spaced, and not at Lobatto points. On a simplex they always are.
    bool uniform_nodes;
} ceedrs_Basis;

// An operator of your own. Its functions may call this library, but no C++ exception or `longjmp` may
// leave them.
typedef struct {
    // Its rows.
    size_t rows;
    // Its columns.
    size_t columns;
    // Overwrites y with A x, and returns 0, or another number to fail the call. It runs on the calling
    // thread, and on a GPU in the order of the context's stream. Do not keep or destroy the vectors.
    int32_t (*apply)(void *user, const ceedrs_Vector *x, ceedrs_Vector *y);
    // Called once nothing uses the operator any more. May be null.
    void (*release)(void *user);
    // The first argument of both.
    void *user;
} ceedrs_Callback;

// What a context runs on.
typedef struct {
    // The full path of its backend.
    char resource[64];
    // Its hardware, in words.
    char device[192];
    // The `cudaStream_t` or `hipStream_t` that it works on; null on a CPU.
    void *stream;
    // The backend memory that its objects hold now.
    size_t bytes;
    // The most that they have held at once.
    size_t peak_bytes;
} ceedrs_ContextInfo;

// A matrix whose rows and columns come in blocks of varying size. A cell is the dense, row-major part
// where two meet.
typedef struct {
    // The row blocks.
    size_t row_blocks;
    // The column blocks.
    size_t column_blocks;
    // The cells.
    size_t cell_count;
    // The length of the array of values.
    size_t value_count;
    // `[row_blocks]`
    const int32_t *row_sizes;
    // `[column_blocks]`
    const int32_t *column_sizes;
    // `[row_blocks + 1]`: where each row block's cells start.
    const int32_t *cell_offsets;
    // `[cell_count]`: the column block of each, in any order.
    const int32_t *cell_columns;
    // `[cell_count]`: where the values of each start.
    const int32_t *cell_positions;
} ceedrs_Cells;

// CRS arrays in backend memory, with sorted rows. Read them in the order of the context's stream, for as
// long as their operator lives.
typedef struct {
    // The rows.
    size_t rows;
    // The stored entries.
    size_t entries;
    // `[rows + 1]`
    const int32_t *row_offsets;
    // `[entries]`
    const int32_t *columns;
    // `[entries]`
    const double *values;
} ceedrs_CrsArrays;

// A matrix-free finite-element operator.
typedef struct {
    // "mass" or "poisson", with one component or one for each dimension, or "elasticity".
    const char *name;
    // The unknown's basis.
    ceedrs_Basis basis;
    // The unknown's restriction.
    const ceedrs_Operator *restriction;
    // The degree of the geometry: 1 for straight cells.
    size_t coordinate_degree;
    // The geometry's restriction, with a component for each dimension.
    const ceedrs_Operator *coordinate_restriction;
    // The geometry's L-vector.
    const ceedrs_Vector *coordinates;
    // The entries with a Dirichlet condition, whose rows and columns become the identity's.
    size_t fixed_count;
    // `[fixed_count]`
    const int32_t *fixed;
    // For elasticity: Lamé's first parameter.
    double lambda;
    // For elasticity: the shear modulus.
    double mu;
} ceedrs_Gallery;

// The pattern of a BSR matrix; CSR has blocks of 1. Values will come block by block, each row-major.
// Columns may be unsorted and may repeat, which costs a second copy of the values.
typedef struct {
    // The rows, and columns, of a block.
    size_t block_size;
    // The rows of blocks.
    size_t block_rows;
    // The columns of blocks.
    size_t block_columns;
    // The stored blocks.
    size_t block_count;
    // `[block_rows + 1]`
    const int32_t *row_offsets;
    // `[block_count]`
    const int32_t *columns;
} ceedrs_Bsr;

// The pattern of a matrix from scalar triplets. Values will come one for each, and duplicates are summed.
typedef struct {
    // The size of the blocks that it is stored in, which divides its rows and its columns.
    size_t block_size;
    // The scalar rows.
    size_t rows;
    // The scalar columns.
    size_t columns;
    // The triplets.
    size_t count;
    // `[count]`
    const int32_t *row_indices;
    // `[count]`
    const int32_t *column_indices;
} ceedrs_Triplets;

// A kind of preconditioner, with its options. One that the kind would ignore is an error.
typedef struct {
    // "none", "jacobi", "block-jacobi", "ilu0", "amg", "cpr" or "chebyshev". On a gallery operator "amg" is
    // p-multigrid over AMG, and "ilu0" and "cpr" are refused.
    const char *kind;
    // For "ilu0" and "cpr": "natural" or "multicolour". Null for the first.
    const char *ordering;
    // For "cpr": points to the pressure's place in a block. Null to have the first refresh find it.
    const int32_t *pressure_index;
    // For "block-jacobi": the diagonal blocks; 0 for the matrix's own.
    size_t block_count;
    // `[block_count]`
    const int32_t *block_sizes;
    // For "amg": the vectors that its levels must represent; 0 for constants.
    size_t near_null_count;
    // `[near_null_count]`
    const ceedrs_Vector *const *near_null_space;
} ceedrs_Recipe;

// One rank's part of a system, in its local numbering.
typedef struct {
    // Its columns are all local cells. What it has in the ghosts' rows is not used, and it may end after the
    // last owned row.
    ceedrs_Bsr pattern;
    // `[pattern.block_columns]`: each cell's number on all ranks. They need not be consecutive.
    const int64_t *ids;
    // `[pattern.block_columns]`: whether this rank owns the cell, or has it as a ghost.
    const bool *owned;
    // The preconditioner of the owned rows. Its block sizes and near-null space are for those alone.
    ceedrs_Recipe recipe;
    // For "ilu0", "amg" and "cpr": the layers of the neighbours' rows that it takes in.
    size_t overlap;
} ceedrs_MpiPart;

// A well's B or C.
typedef struct {
    // The perforations.
    size_t count;
    // `[count]`
    const int32_t *cells;
    // `[count][dim][cell_dim]`
    const double *values;
    // `[segments + 1]`: where each segment's perforations start. Null for a standard well.
    const int32_t *segment_offsets;
} ceedrs_Perforations;

// How a well's D is given: one of the `D_` numbers.
typedef int32_t ceedrs_WellForm;

// One well of the system [A Cᵀ; B D].
typedef struct {
    // The unknowns of a segment.
    size_t dim;
    // The segments; 0 or 1 for a standard well.
    size_t segments;
    // How the cells enter the well's equations.
    ceedrs_Perforations b;
    // How the well enters the cells' equations.
    ceedrs_Perforations c;
    // The form of D, which has `dim` rows for each segment.
    ceedrs_WellForm d_form;
    // The values of D: the square of its rows, if it is dense.
    size_t d_count;
    // `[d_count]`
    const double *d_values;
    // `[rows + 1]`, for a compressed D.
    const int32_t *d_offsets;
    // `[d_count]`, for a compressed D.
    const int32_t *d_indices;
    // For CPR: which of a segment's unknowns is the pressure.
    size_t pressure;
    // For CPR: whether the well is held at a bottom-hole pressure, and not at a rate.
    bool pressure_controlled;
} ceedrs_Well;

// Why a solve ended: one of the `REASON_` numbers.
typedef int32_t ceedrs_Reason;

// The outcome of a solve.
typedef struct {
    // Why it ended.
    ceedrs_Reason reason;
    // BiCGStab counts halves.
    double iterations;
    // ‖b − Ax‖₂, recomputed.
    double residual;
    // That over ‖b‖₂.
    double relative_residual;
    // That over the residual of the initial guess.
    double reduction;
    // The wall-clock time.
    double seconds;
} ceedrs_Report;

// Which entries of an L-vector each element takes. The E-vector is `[elements][components][nodes]`.
typedef struct {
    // The elements.
    size_t elements;
    // The nodes of an element.
    size_t nodes;
    // The components at a node.
    size_t components;
    // The length of an L-vector.
    size_t l_length;
    // `[elements][nodes]`: where each node has its first component. Null to take the strides instead.
    const int32_t *offsets;
    // Whether `offsets` is in backend memory.
    bool offsets_on_backend;
    // From one component of a node to the next.
    size_t component_stride;
    // Without offsets: from one node to the next.
    size_t node_stride;
    // Without offsets: from one element to the next.
    size_t element_stride;
    // `[elements][nodes]`: which nodes change their sign. May be null.
    const bool *flips;
    // `[elements][nodes][3]`: a tridiagonal matrix for each element, as H(curl) needs. May be null.
    const int8_t *curl_orientation;
} ceedrs_Restriction;

// Sees the method's estimate of ‖b − Ax‖₂ at the start and after each iteration or half. It returns 0, or
// another number to stop the solve. A GPU waits for each call.
typedef int32_t (*ceedrs_Monitor)(void *user, double iterations, double residual);

// The recomputed residual meets the tolerance.
#define CEEDRS_REASON_CONVERGED 0

// The iteration limit came first.
#define CEEDRS_REASON_ITERATION_LIMIT 1

// The residual stopped falling.
#define CEEDRS_REASON_STAGNATION 2

// The method would divide by zero, or CG met something indefinite.
#define CEEDRS_REASON_BREAKDOWN 3

// The residual grew by many orders.
#define CEEDRS_REASON_DIVERGENCE 4

// A NaN or an infinity appeared.
#define CEEDRS_REASON_NOT_FINITE 5

// The monitor asked to stop.
#define CEEDRS_REASON_STOPPED 6

// Success.
#define CEEDRS_OK 0

// An argument is null or wrong, or does not fit the others.
#define CEEDRS_ERROR_ARGUMENT 1

// The resource is malformed, unknown or unavailable.
#define CEEDRS_ERROR_RESOURCE 2

// A solve ended above its tolerance. Its report is filled in, and x holds the last finite iterate.
#define CEEDRS_ERROR_NOT_CONVERGED 3

// A diagonal block, or a well's D, is singular or missing.
#define CEEDRS_ERROR_SINGULAR 4

// The host or the device has no room.
#define CEEDRS_ERROR_OUT_OF_MEMORY 5

// The driver, its compiler, a kernel or a plugin failed.
#define CEEDRS_ERROR_BACKEND 6

// Your callback did not return 0.
#define CEEDRS_ERROR_CALLBACK 7

// The library has a defect. Destroy the handles that the call was given.
#define CEEDRS_ERROR_INTERNAL 8

// Dense and row-major.
#define CEEDRS_D_DENSE 0

// D⁻¹, dense and row-major.
#define CEEDRS_D_INVERSE 1

// Scalar compressed columns.
#define CEEDRS_D_CSC 2

// Scalar compressed rows.
#define CEEDRS_D_CSR 3

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Gives the nodes and the quadrature points of an element.
ceedrs_Status ceedrs_basis_sizes(const ceedrs_Basis *basis, size_t *nodes, size_t *points);

// Fills those that are not null of `places[points][dimension]`, `weights[points]`, `values[points][nodes]`
// and `gradients[dimension][points][nodes]`.
ceedrs_Status ceedrs_basis_tabulate(const ceedrs_Basis *basis,
                                    double *places,
                                    double *weights,
                                    double *values,
                                    double *gradients);

// Makes B E: from an L-vector of `restriction` to its "value" as `[elements][components][points]`, or its
// "gradient" in the reference cell as `[elements][components][dimension][points]`.
ceedrs_Status ceedrs_basis_create(const ceedrs_Operator *restriction,
                                  const ceedrs_Basis *basis,
                                  const char *eval,
                                  ceedrs_Operator **evaluation);

// Makes an operator of it. After an error, `release` is not called.
ceedrs_Status ceedrs_callback_create(const ceedrs_Context *context,
                                     const ceedrs_Callback *callback,
                                     ceedrs_Operator **a);

// Opens a backend, such as "auto", "/cpu/self:threads=4" or "/gpu/cuda:device_id=1". On a GPU it has a
// stream of its own, which is ordered with the legacy default stream.
ceedrs_Status ceedrs_context_create(const char *resource, ceedrs_Context **context);

// Like `context_create`, and all work goes to your `cudaStream_t` or `hipStream_t`. That belongs to the
// device's primary context, and outlives all that is made on this one.
ceedrs_Status ceedrs_context_create_on_stream(const char *resource, void *stream, ceedrs_Context **context);

// Describes it.
ceedrs_Status ceedrs_context_info(const ceedrs_Context *context, ceedrs_ContextInfo *info);

// Waits for all its work. Only timing, and your own use of backend memory on another stream, need this.
ceedrs_Status ceedrs_context_synchronize(const ceedrs_Context *context);

// Gives up the handle. The backend closes with the last object that was made on it.
ceedrs_Status ceedrs_context_destroy(ceedrs_Context *context);

// Builds the CRS structure on the backend. `operator_set_values` puts the cells' values in its order.
ceedrs_Status ceedrs_crs_create(const ceedrs_Context *context,
                                const ceedrs_Cells *cells,
                                ceedrs_Operator **crs);

// Like `crs_create`, as E, of the first `e_blocks` column blocks, and F, whose columns count from 0.
// Setting the values of either sets those of both.
ceedrs_Status ceedrs_crs_create_partitioned(const ceedrs_Context *context,
                                            const ceedrs_Cells *cells,
                                            size_t e_blocks,
                                            ceedrs_Operator **e,
                                            ceedrs_Operator **f);

// Gives its arrays in backend memory.
ceedrs_Status ceedrs_crs_arrays(const ceedrs_Operator *crs, ceedrs_CrsArrays *arrays);

// Copies its arrays to those on the host that are not null. `crs_arrays` gives their lengths.
ceedrs_Status ceedrs_crs_get(const ceedrs_Operator *crs,
                             int32_t *row_offsets,
                             int32_t *columns,
                             double *values);

// Makes it, on the context of its restriction.
ceedrs_Status ceedrs_gallery_create(const ceedrs_Gallery *description, ceedrs_Operator **a);

// Changes "lambda" or "mu". Refresh its preconditioners afterwards.
ceedrs_Status ceedrs_gallery_set_parameter(ceedrs_Operator *a, const char *name, double value);

// Before a solve: moves the fixed entries of `values` into the load b, whose fixed rows become zero.
ceedrs_Status ceedrs_gallery_lift(const ceedrs_Operator *a, const ceedrs_Vector *values, ceedrs_Vector *b);

// After a solve: overwrites the fixed entries of u with those of `values`.
ceedrs_Status ceedrs_gallery_impose(const ceedrs_Operator *a, const ceedrs_Vector *values, ceedrs_Vector *u);

// Overwrites a vector with its diagonal.
ceedrs_Status ceedrs_gallery_diagonal(const ceedrs_Operator *a, ceedrs_Vector *diagonal);

// Makes a matrix with its current values.
ceedrs_Status ceedrs_gallery_assemble(const ceedrs_Operator *a, ceedrs_Operator **matrix);

// Makes a matrix. Its values are zero until `operator_set_values`.
ceedrs_Status ceedrs_matrix_create(const ceedrs_Context *context,
                                   const ceedrs_Bsr *pattern,
                                   ceedrs_Operator **matrix);

// Like `matrix_create`, from triplets.
ceedrs_Status ceedrs_matrix_create_from_triplets(const ceedrs_Context *context,
                                                 const ceedrs_Triplets *pattern,
                                                 ceedrs_Operator **matrix);

// Like `context_create`, on each rank of the communicator whose `MPI_Comm_c2f` is `comm`. Unless `resource`
// says otherwise, the ranks of a machine take its GPUs in turn and divide its threads.
//
// The `mpi_` functions are in a library that was installed with `--mpi`. All ranks call them together, and
// an error on one gives all the same status, unless it is a null system or communicator.
ceedrs_Status ceedrs_mpi_context_create(int32_t comm, const char *resource, ceedrs_Context **context);

// Makes a system without wells, and analyses its preconditioner. Refresh it before use.
ceedrs_Status ceedrs_mpi_system_create(int32_t comm,
                                       const ceedrs_Context *context,
                                       const ceedrs_MpiPart *part,
                                       ceedrs_MpiSystem **system);

// Replaces this rank's wells; `ids` has the number of each on all ranks. Each rank of a well gives the
// perforations in the cells that it owns, and all of D. CPR takes them in at the next refresh.
ceedrs_Status ceedrs_mpi_system_set_wells(ceedrs_MpiSystem *system,
                                          const ceedrs_Well *wells,
                                          const int64_t *ids,
                                          size_t count);

// Takes the matrix's values, in the order of its pattern, and refreshes the preconditioner.
ceedrs_Status ceedrs_mpi_system_refresh(ceedrs_MpiSystem *system, const double *values, size_t count);

// Like `mpi_system_refresh`, from backend memory.
ceedrs_Status ceedrs_mpi_system_refresh_from(ceedrs_MpiSystem *system, const ceedrs_Vector *values);

// Has a multigrid choose its levels anew, from the last values.
ceedrs_Status ceedrs_mpi_system_rebuild(ceedrs_MpiSystem *system);

// Solves [A Cᵀ; B D] [x; x_w] = [r; r_w] from the guess in x. Both r and x have all local cells: only their
// owned rows are read, and all of x is written. All ranks of a well give it the same r_w, and get its x_w.
// Those two may be null on a rank without wells, as may `report`. The solver has no null space.
ceedrs_Status ceedrs_mpi_system_solve(ceedrs_MpiSystem *system,
                                      ceedrs_Solver *solver,
                                      const ceedrs_Vector *r,
                                      const ceedrs_Vector *r_w,
                                      ceedrs_Vector *x,
                                      ceedrs_Vector *x_w,
                                      ceedrs_Report *report);

// Frees it. Call it on all ranks, before `MPI_Finalize`.
ceedrs_Status ceedrs_mpi_system_destroy(ceedrs_MpiSystem *system);

// Gives its scalar rows and columns.
ceedrs_Status ceedrs_operator_shape(const ceedrs_Operator *a, size_t *rows, size_t *columns);

// Overwrites y with A x.
ceedrs_Status ceedrs_operator_apply(const ceedrs_Operator *a, const ceedrs_Vector *x, ceedrs_Vector *y);

// Overwrites y with Aᵀ x, for a restriction, a basis, a gallery operator or CRS.
ceedrs_Status ceedrs_operator_apply_transposed(const ceedrs_Operator *a,
                                               const ceedrs_Vector *x,
                                               ceedrs_Vector *y);

// Replaces the values of a matrix, of the matrix under wells, or of CRS, in the order of its description.
ceedrs_Status ceedrs_operator_set_values(ceedrs_Operator *a, const double *values, size_t count);

// Like `operator_set_values`, from backend memory.
ceedrs_Status ceedrs_operator_set_values_from(ceedrs_Operator *a, const ceedrs_Vector *values);

// Gives up the handle.
ceedrs_Status ceedrs_operator_destroy(ceedrs_Operator *a);

// Analyses the structure of a matrix, one with wells, or a gallery operator. Refresh the result before use.
ceedrs_Status ceedrs_preconditioner_create(const ceedrs_Operator *a,
                                           const ceedrs_Recipe *recipe,
                                           ceedrs_Preconditioner **preconditioner);

// Makes the preconditioner whose M⁻¹ is a square operator, such as a callback. It needs no refresh.
ceedrs_Status ceedrs_preconditioner_create_from_operator(const ceedrs_Operator *inverse,
                                                         ceedrs_Preconditioner **preconditioner);

// Takes the current values of `a`, which has the structure that was analysed, and keeps them until the next
// refresh. A multigrid chooses its levels at the first.
ceedrs_Status ceedrs_preconditioner_refresh(ceedrs_Preconditioner *preconditioner, const ceedrs_Operator *a);

// Like a refresh, but a multigrid chooses its levels anew. That pays once iterations have grown.
ceedrs_Status ceedrs_preconditioner_rebuild(ceedrs_Preconditioner *preconditioner, const ceedrs_Operator *a);

// Overwrites z with M⁻¹ r.
ceedrs_Status ceedrs_preconditioner_apply(const ceedrs_Preconditioner *preconditioner,
                                          const ceedrs_Vector *r,
                                          ceedrs_Vector *z);

// Frees it.
ceedrs_Status ceedrs_preconditioner_destroy(ceedrs_Preconditioner *preconditioner);

// Makes E, from an L-vector to an E-vector.
ceedrs_Status ceedrs_restriction_create(const ceedrs_Context *context,
                                        const ceedrs_Restriction *description,
                                        ceedrs_Operator **restriction);

// l += Eᵀ e
ceedrs_Status ceedrs_restriction_add_transposed(const ceedrs_Operator *restriction,
                                                const ceedrs_Vector *e,
                                                ceedrs_Vector *l);

// Makes a solver: "bicgstab", "cg", "gmres", which restarts after 30 iterations, or "gmres(N)". It starts
// with `rtol` 1e-8, `atol` 0 and at most 10,000 iterations. Keep it between solves.
ceedrs_Status ceedrs_solver_create(const ceedrs_Context *context, const char *method, ceedrs_Solver **solver);

// Like `solver_create`, for consistent systems whose operator has this null space.
ceedrs_Status ceedrs_solver_create_singular(const ceedrs_Context *context,
                                            const char *method,
                                            const ceedrs_Vector *const *null_space,
                                            size_t count,
                                            ceedrs_Solver **solver);

// A solve has converged when ‖b − Ax‖₂ ≤ max(rtol ‖b‖₂, atol), and gives up after `max_iterations`.
ceedrs_Status ceedrs_solver_set_criteria(ceedrs_Solver *solver,
                                         double rtol,
                                         double atol,
                                         size_t max_iterations);

// Improves the guess in x until it meets the criteria. `preconditioner` and `report` may be null.
ceedrs_Status ceedrs_solver_solve(ceedrs_Solver *solver,
                                  const ceedrs_Operator *a,
                                  const ceedrs_Preconditioner *preconditioner,
                                  const ceedrs_Vector *b,
                                  ceedrs_Vector *x,
                                  ceedrs_Report *report);

// Like `solver_solve`, and calls `monitor` with `user`, unless it is null.
ceedrs_Status ceedrs_solver_solve_monitored(ceedrs_Solver *solver,
                                            const ceedrs_Operator *a,
                                            const ceedrs_Preconditioner *preconditioner,
                                            const ceedrs_Vector *b,
                                            ceedrs_Vector *x,
                                            ceedrs_Report *report,
                                            ceedrs_Monitor monitor,
                                            void *user);

// Frees it.
ceedrs_Status ceedrs_solver_destroy(ceedrs_Solver *solver);

// The message of this thread's last error, in UTF-8; empty if it has had none. It lasts until the next.
const char *ceedrs_last_error(void);

// Makes a vector of zeros.
ceedrs_Status ceedrs_vector_create(const ceedrs_Context *context, size_t length, ceedrs_Vector **vector);

// Makes a vector in your own memory, without a copy: device memory on a GPU, host memory on a CPU. That
// outlives the vector and all work on it, and your own use of it is ordered with the context's stream.
ceedrs_Status ceedrs_vector_borrow(const ceedrs_Context *context,
                                   double *data,
                                   size_t length,
                                   ceedrs_Vector **vector);

// Gives its length.
ceedrs_Status ceedrs_vector_length(const ceedrs_Vector *vector, size_t *length);

// Gives its address in backend memory, to use in the order of the context's stream.
ceedrs_Status ceedrs_vector_data(const ceedrs_Vector *vector, double **data);

// Replaces its entries from the host.
ceedrs_Status ceedrs_vector_set(ceedrs_Vector *vector, const double *values, size_t length);

// Waits for the backend, and copies its entries to the host.
ceedrs_Status ceedrs_vector_get(const ceedrs_Vector *vector, double *values, size_t length);

// Sets every entry to `value`.
ceedrs_Status ceedrs_vector_fill(ceedrs_Vector *vector, double value);

// y = alpha x + beta y. With `beta` 0 it does not read y.
ceedrs_Status ceedrs_vector_axpby(double alpha, const ceedrs_Vector *x, double beta, ceedrs_Vector *y);

// Gives the dot product of x and y.
ceedrs_Status ceedrs_vector_dot(const ceedrs_Vector *x, const ceedrs_Vector *y, double *dot);

// Gives its 2-norm.
ceedrs_Status ceedrs_vector_norm(const ceedrs_Vector *vector, double *norm);

// Frees it, but not memory that it borrows.
ceedrs_Status ceedrs_vector_destroy(ceedrs_Vector *vector);

// Makes A − CᵀD⁻¹B, for cells of `cell_dim` unknowns. It follows `a`'s values, and has no wells until
// `wells_set`. CPR that is refreshed from it takes the wells into its pressure stage.
ceedrs_Status ceedrs_wells_create(const ceedrs_Operator *a, size_t cell_dim, ceedrs_Operator **with_wells);

// Replaces all wells, and factors each D. They are analysed again only if their structure has changed.
// Vectors of well unknowns list them in this order.
ceedrs_Status ceedrs_wells_set(ceedrs_Operator *with_wells, const ceedrs_Well *wells, size_t count);

// r −= CᵀD⁻¹r_w, which makes r the right-hand side for `with_wells`.
ceedrs_Status ceedrs_wells_reduce_rhs(const ceedrs_Operator *with_wells,
                                      const ceedrs_Vector *r_w,
                                      ceedrs_Vector *r);

// x_w = D⁻¹(r_w − B x)
ceedrs_Status ceedrs_wells_recover(const ceedrs_Operator *with_wells,
                                   const ceedrs_Vector *r_w,
                                   const ceedrs_Vector *x,
                                   ceedrs_Vector *x_w);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CEEDRS_H */
