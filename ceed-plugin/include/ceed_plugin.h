// The interface of a ceed plugin. It is generated from ceed-plugin/src/abi: do not edit it.
//
// A plugin is a shared library that exports `ceedp_table`, at the end of this file. Start reading at
// `ceedp_Table`. Comments leave out the prefixes `ceedp_` and `CEEDP_`, and give the operands of a mode
// as `[inputs] → [outputs]`.
//
// A struct that has a `size` grows only at its end. Set the size of those that you make, and zero what
// you leave out. A field of the host's structs is always present, unless its comment marks it as added
// later: then compare its offset with `size` first. The other structs are array elements, which never
// change. Answer `UNSUPPORTED` to any number that you do not know.

#ifndef CEEDP_PLUGIN_H
#define CEEDP_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The inverses of diagonal blocks, from a `BlockJacobiDescription`. It is refreshed with the values that
// the blocks are taken from, and then reports the first that is singular. Forward: `[r] → [D⁻¹ r]`.
// Transposed: `[r] → [D⁻ᵀ r]`. Blocks: `[] → [D⁻¹]`, row-major and back to back.
// A block is singular if its condition number is above 1 / (4ε), once its rows and columns are scaled to a
// largest entry near 1.
#define CEEDP_KIND_BLOCK_JACOBI 5

// The CRS structure of a `CellPattern`, with sorted columns. It is asked for in `float`, and its outputs
// hold the bits of `uint32_t`s. Forward: `[] → [row offsets, columns]`.
#define CEEDP_KIND_CRS_STRUCTURE 7

// A matrix J, from a `CellPattern`. All modes but the last add to their output. Forward:
// `[values, x] → [α J x]`, where α is argument 0. Transposed: `[values, y] → [Jᵀ y]`. Squares:
// `[values] → [the diagonal of JᵀJ]`. Blocks: `[values] → [its diagonal blocks]`, row-major and back to
// back. Scale: `[s] → [the values of J diag(s)]`, where the output holds J's before.
#define CEEDP_KIND_CELLS 9

// Places values in CRS order, from a `CrsValuesDescription`. Forward, also through `apply_to_host`:
// `[values] → [those of each pattern]`.
#define CEEDP_KIND_CRS_VALUES 8

// S = FᵀF − FᵀE P EᵀF, from a `SchurDescription`, where P is symmetric with a block for each column block
// of E, back to back. Both modes add to their output. Blocks: `[values, P] → [the diagonal blocks of S]`.
// Optionally, forward: `[values, P, x] → [S x]`.
#define CEEDP_KIND_SCHUR 10

// Block ILU(0) in the natural order, from an `Ilu0Description`. It is refreshed with a matrix's values,
// and then reports the lowest row whose pivot block is singular. Forward: `[r] → [M⁻¹ r]`.
//
// Optionally, all three of these, for a permutation P and a regular matrix S of the backend's choice and
// the A of the last refresh. Enter: `[r] → [P r]`. With product: `[P r] → [S⁻¹ M⁻¹ r, P A M⁻¹ r]`.
// Leave: `[q] → [S q]`. And optionally, Joint: `[r] → [M⁻¹ r, A M⁻¹ r]`.
#define CEEDP_KIND_ILU0 4

// Sums a caller's values into a matrix's, from an `AssemblyDescription`. Forward: `[given] → [stored]`.
#define CEEDP_KIND_ASSEMBLY 2

// The product with a block-sparse matrix, from a `BlockPattern`. Forward: `[values, x] → [A x]`. It is
// refreshed whenever the values change, for a backend that keeps a layout of its own.
#define CEEDP_KIND_PRODUCT 3

// Jacobi sweeps with a square matrix, from a `BlockPattern`, refreshed as a product is. Scale:
// `[values, v] → [s]`, where vᵢ / sᵢ = Σⱼ |aᵢⱼ| vⱼ over a scalar row, negated if aᵢᵢ is negative, and sᵢ = 1
// for a row of zeros; v is positive, and all ones if it is left out. Residual: `[values, x, b] → [b − A x]`.
// Forward: `[values, x, b, s] → [x + ω s ∘ (b − A x)]`, where ω is argument 0. The row sums of A, and its
// entries off the diagonal, may be rounded to single precision.
#define CEEDP_KIND_RELAXATION 11

// The prolongation P between two levels of a multigrid, from an `AggregationDescription`. Forward:
// `[c] → [x + α P c]`, where α is argument 0 and the output holds x before. Transposed: `[r] → [Pᵀ r]`.
// Blocks: `[the values of A] → [those of PᵀAP]`.
#define CEEDP_KIND_AGGREGATION 12

// The pressure stage of CPR, from a `DecouplingDescription`, refreshed with the stored values of A. E picks
// each cell's pressure, and W sums its equations with the weights w. Scale: `[] → [w]`, with each cell's
// divided by their Euclidean norm, where the output holds them before. Blocks:
// `[w] → [the values of WᵀAE]`. Transposed: `[w, r] → [Wᵀ r]`. Residual: `[p, r] → [r − A E p]`. Forward:
// `[p] → [z + E p]`, where the output holds z before.
//
// The pressure system's values and vectors may have further entries at their end, which stay as they are.
#define CEEDP_KIND_DECOUPLING 13

// A matrix-free operator, from an `OperatorDescription`. Forward: `[its inputs] → [its outputs]`. The outputs are
// overwritten, but the first is added to if argument 0 is not 0. If argument 1 is not 0, the fixed entries of the
// last input count as zero. Setup: `[the inputs but the last] → []`, which comes before that, and again whenever
// something has changed that the setup stage reads.
#define CEEDP_KIND_OPERATOR 14

// Overwrites some entries of a vector and leaves the others, from a `ConstraintDescription`. Forward:
// `[x] → [y]` copies them from x, and `[] → [y]` sets them to argument 0.
#define CEEDP_KIND_CONSTRAINT 15

// The node's `constant`.
#define CEEDP_POINT_CONSTANT 1

// Input `a` of the stage.
#define CEEDP_POINT_INPUT 2

// Result `a` of the setup stage.
#define CEEDP_POINT_COEFFICIENT 3

// The point's weight.
#define CEEDP_POINT_WEIGHT 4

// Entry `a` of the parameters.
#define CEEDP_POINT_PARAMETER 5

// One of the `c` parameters from entry `b` on, by node `a`: rounded down, kept inside, and the first for a NaN.
#define CEEDP_POINT_LOOKUP 6

// `a + b` of those nodes.
#define CEEDP_POINT_ADD 7

// `a - b` of those nodes.
#define CEEDP_POINT_SUBTRACT 8

// `a * b` of those nodes.
#define CEEDP_POINT_MULTIPLY 9

// `a / b` of those nodes.
#define CEEDP_POINT_DIVIDE 10

// Minus node `a`.
#define CEEDP_POINT_NEGATE 11

// `a < b` of those nodes, as 1 or 0.
#define CEEDP_POINT_LESS 12

// `a <= b` of those nodes, as 1 or 0.
#define CEEDP_POINT_AT_MOST 13

// `a == b` of those nodes, as 1 or 0.
#define CEEDP_POINT_EQUAL 14

// Node `b` where node `a` is not 0, else node `c`.
#define CEEDP_POINT_SELECT 15

// `fabs(a)` of those nodes.
#define CEEDP_POINT_ABS 16

// `floor(a)` of those nodes.
#define CEEDP_POINT_FLOOR 17

// `sqrt(a)` of those nodes.
#define CEEDP_POINT_SQRT 18

// `cbrt(a)` of those nodes.
#define CEEDP_POINT_CBRT 19

// `exp(a)` of those nodes.
#define CEEDP_POINT_EXP 20

// `expm1(a)` of those nodes.
#define CEEDP_POINT_EXPM1 21

// `log(a)` of those nodes.
#define CEEDP_POINT_LOG 22

// `log1p(a)` of those nodes.
#define CEEDP_POINT_LOG1P 23

// `sin(a)` of those nodes.
#define CEEDP_POINT_SIN 24

// `cos(a)` of those nodes.
#define CEEDP_POINT_COS 25

// `tan(a)` of those nodes.
#define CEEDP_POINT_TAN 26

// `asin(a)` of those nodes.
#define CEEDP_POINT_ASIN 27

// `acos(a)` of those nodes.
#define CEEDP_POINT_ACOS 28

// `atan(a)` of those nodes.
#define CEEDP_POINT_ATAN 29

// `sinh(a)` of those nodes.
#define CEEDP_POINT_SINH 30

// `cosh(a)` of those nodes.
#define CEEDP_POINT_COSH 31

// `tanh(a)` of those nodes.
#define CEEDP_POINT_TANH 32

// `pow(a, b)` of those nodes.
#define CEEDP_POINT_POWER 33

// `atan2(a, b)` of those nodes.
#define CEEDP_POINT_ATAN2 34

// An element restriction, from a `RestrictionDescription`. Forward: `[l] → [E l]`. Transposed:
// `[e] → [l + Eᵀ e]`, where the output holds l before. And the two for one block, whose e is that block alone.
#define CEEDP_KIND_RESTRICTION 6

// All vector algebra, from a `StepDescription`. Forward: the vectors that its terms name, all of one length.
#define CEEDP_KIND_STEP 1

// Update: sets every entry of output `target` to node `value`.
#define CEEDP_LINE_FILL 1

// Update: sets output `target` to the sum, from the left, of each term's coefficient times its vector.
#define CEEDP_LINE_COMBINE 2

// Update: sets output `target` to the pointwise product of its two terms' vectors.
#define CEEDP_LINE_PRODUCT 3

// Update: sets output `target` to the pointwise reciprocal of its term's vector.
#define CEEDP_LINE_RECIPROCAL 4

// Update: sets output `target` to the pointwise square root of its term's vector.
#define CEEDP_LINE_SQRT 5

// Reduction: sets register `target` to the dot product of its two terms' vectors.
#define CEEDP_LINE_DOT 6

// Reduction: sets register `target` to Σ (s xᵢ)², for its term's vector x and argument 0 as s.
#define CEEDP_LINE_SCALED_SQUARES 7

// Reduction: sets register `target` to Σ |xᵢ|.
#define CEEDP_LINE_SUM_ABS 8

// Reduction: sets register `target` to max |xᵢ|, or to 0 for an empty vector.
#define CEEDP_LINE_MAX_ABS 9

// Statement: sets register `target` to node `value`.
#define CEEDP_LINE_SET 10

// Statement: if node `value` is not zero, writes the number `target` to register 0 and ends the step.
#define CEEDP_LINE_STOP_IF 11

// Statement: writes node `value` to register `2 + n % 32`, where n is register 1, and adds 1 to n.
#define CEEDP_LINE_LOG 12

// The node's `constant`, which is finite.
#define CEEDP_NODE_CONSTANT 1

// Argument `a` of the operands.
#define CEEDP_NODE_ARGUMENT 2

// Register `a`.
#define CEEDP_NODE_REGISTER 3

// Minus node `a`.
#define CEEDP_NODE_NEGATE 4

// The square root of node `a`.
#define CEEDP_NODE_SQRT 5

// 1 if node `a` is a NaN or infinite, else 0.
#define CEEDP_NODE_NOT_FINITE 6

// Node `a` plus node `b`.
#define CEEDP_NODE_ADD 7

// Node `a` minus node `b`.
#define CEEDP_NODE_SUBTRACT 8

// Node `a` times node `b`.
#define CEEDP_NODE_MULTIPLY 9

// Node `a` over node `b`.
#define CEEDP_NODE_DIVIDE 10

// 1 if node `a` is less than node `b`, else 0.
#define CEEDP_NODE_LESS 11

// 1 if node `a` is at most node `b`, else 0.
#define CEEDP_NODE_AT_MOST 12

// 1 if node `a` equals node `b`, else 0.
#define CEEDP_NODE_EQUAL 13

// The operation itself. Each description lists its modes, with their operands.
#define CEEDP_MODE_FORWARD 1

// Its transpose.
#define CEEDP_MODE_TRANSPOSED 2

// One block of the operation's rows: the `block` of the operands.
#define CEEDP_MODE_FORWARD_BLOCK 3

// The transpose of that.
#define CEEDP_MODE_TRANSPOSED_BLOCK 4

// Writes out diagonal blocks.
#define CEEDP_MODE_BLOCKS 5

// Sums the squares of each column.
#define CEEDP_MODE_SQUARES 6

// Scales, or finds scales.
#define CEEDP_MODE_SCALE 7

// Takes a residual into a preconditioner's working order.
#define CEEDP_MODE_ENTER 8

// There: the preconditioner, followed by the product with the matrix that it was made from.
#define CEEDP_MODE_WITH_PRODUCT 9

// Takes a correction back.
#define CEEDP_MODE_LEAVE 10

// Subtracts the product from a right-hand side.
#define CEEDP_MODE_RESIDUAL 11

// The preconditioner and then that product, in the caller's order.
#define CEEDP_MODE_JOINT 12

// Computes what later applications may reuse.
#define CEEDP_MODE_SETUP 13

// The major version of this interface. A host loads only plugins of its own.
#define CEEDP_VERSION 1

// The scalar type `double`.
#define CEEDP_SCALAR_F64 1

// The scalar type `float`.
#define CEEDP_SCALAR_F32 2

// What every function of a plugin returns: `OK`, `UNSUPPORTED` or one of the `ERROR_` numbers.
typedef uint32_t ceedp_Status;

// The fields of an error. Each status says which it uses; leave the others zero.
typedef struct {
    // The size of this struct.
    size_t size;
    // The culprit, such as "the number of rows": one of a few fixed phrases, in UTF-8.
    const char *what;
    // What went wrong, in UTF-8.
    const char *cause;
    // The numbers that the status lists.
    uint64_t numbers[4];
} ceedp_Details;

// The last argument of every function. Before it returns an error, the function may call
// `reporter->describe(reporter->context, &details)`.
typedef struct {
    // The size of this struct.
    size_t size;
    // The host's own.
    void *context;
    // Copies the details and their strings. It is never null.
    void (*describe)(void *context, const ceedp_Details *details);
} ceedp_Reporter;

// The structure of a matrix in BSR. Its values lie block by block in this order, each block row-major.
typedef struct {
    // The size of this struct.
    size_t size;
    // The rows, and columns, of a block: at least 1.
    size_t block_size;
    // The number of block rows.
    size_t block_rows;
    // The number of block columns.
    size_t block_columns;
    // The number of stored blocks.
    size_t block_count;
    // Where each of the `block_rows` starts among the stored blocks, and where the last ends.
    const uint32_t *row_offsets;
    // The block column of each stored block, ascending strictly within a row.
    const uint32_t *columns;
} ceedp_BlockPattern;

// Consecutive square blocks on a diagonal, and where their values come from.
typedef struct {
    // The size of this struct.
    size_t size;
    // The number of blocks.
    size_t count;
    // The first scalar row of each, and the end of the last.
    const uint32_t *row_starts;
    // The matrix whose values a refresh passes, with a block size of its own. If this is null, a refresh
    // passes the blocks themselves, row-major and back to back.
    const ceedp_BlockPattern *pattern;
} ceedp_BlockJacobiDescription;

// A matrix whose rows and columns come in blocks of varying size. A cell is the dense, row-major part
// where a row block meets a column block. No two cells share a value.
typedef struct {
    // The size of this struct.
    size_t size;
    // The number of row blocks, which may be empty.
    size_t row_blocks;
    // The number of column blocks.
    size_t column_blocks;
    // The number of cells.
    size_t cell_count;
    // The length of the array of values, which may have gaps.
    size_t value_count;
    // The first row of each row block, and the end of the last.
    const uint32_t *row_starts;
    // The first column of each column block, and the end of the last.
    const uint32_t *column_starts;
    // The first cell of each row block, and the end of the last.
    const uint32_t *cell_offsets;
    // Two numbers for each cell: its column block, which ascends within a row block, and where its
    // values start.
    const uint32_t *cells;
} ceedp_CellPattern;

// Patterns that share one array of values.
typedef struct {
    // The size of this struct.
    size_t size;
    // How many there are: one or two.
    size_t count;
    // The patterns.
    const ceedp_CellPattern *const *patterns;
} ceedp_CrsValuesDescription;

// The two parts of a Jacobian, which have the same rows and share one array of values.
typedef struct {
    // The size of this struct.
    size_t size;
    // The eliminated columns. A row block has at most one cell here.
    const ceedp_CellPattern *e;
    // The other columns.
    const ceedp_CellPattern *f;
    // `e->column_blocks + 2` places in `group_members`. Group k holds the row blocks that have a cell in
    // column block k of E, and the last group those that have none.
    const uint32_t *group_offsets;
    // The row blocks, group by group.
    const uint32_t *group_members;
} ceedp_SchurDescription;

// A square pattern that has all its diagonal blocks. Each array has an entry for each block row.
typedef struct {
    // The size of this struct.
    size_t size;
    // The pattern.
    const ceedp_BlockPattern *pattern;
    // The stored block on the diagonal.
    const uint32_t *diagonal;
    // The level. Of two rows that a block couples in either direction, the later has the higher level.
    const uint32_t *levels;
    // The rows, sorted by level and then by number.
    const uint32_t *level_order;
} ceedp_Ilu0Description;

// Stored item k is the sum, in this order, of the given items `sources[offsets[k] .. offsets[k + 1]]`.
typedef struct {
    // The size of this struct.
    size_t size;
    // The consecutive values that make an item.
    size_t width;
    // The number of stored items.
    size_t stored_count;
    // The number of given items.
    size_t given_count;
    // `stored_count + 1` places in `sources`.
    const uint32_t *offsets;
    // `given_count` given items.
    const uint32_t *sources;
} ceedp_AssemblyDescription;

// P has at most one block in each block row, in the column of that node's aggregate.
typedef struct {
    // The size of this struct.
    size_t size;
    // The pattern of A.
    const ceedp_BlockPattern *fine;
    // The pattern of PᵀAP.
    const ceedp_BlockPattern *coarse;
    // For each fine block row, a coarse one, or `UINT32_MAX` for none.
    const uint32_t *aggregates;
    // The blocks of P, as `[fine block rows][fine block size][coarse block size]`; null for identities.
    const double *basis;
} ceedp_AggregationDescription;

// A square pattern, one of whose unknowns in each block is the pressure.
typedef struct {
    // The size of this struct.
    size_t size;
    // The pattern of A.
    const ceedp_BlockPattern *pattern;
    // The pressure's place in a block.
    size_t pressure;
} ceedp_DecouplingDescription;

// A number that a pointwise function computes. It refers only to earlier nodes.
typedef struct {
    // What it computes: a `POINT_`.
    uint32_t operation;
    // The first index, for an operation that has one; else 0.
    uint32_t a;
    // The second index, likewise.
    uint32_t b;
    // The third index, likewise.
    uint32_t c;
    // The value of a constant.
    double constant;
} ceedp_PointNode;

// Which entries of an L-vector each element takes. Component c of node i of element e is at
// `offsets[e * nodes + i] + c * component_stride`, or without offsets at
// `i * node_stride + c * component_stride + e * element_stride`. In the E-vector it is at
// `((e / width * components + c) * nodes + i) * width + e % width`.
typedef struct {
    // The size of this struct.
    size_t size;
    // The number of elements.
    size_t elements;
    // The nodes of each: at least 1.
    size_t nodes;
    // The components at each node: at least 1.
    size_t components;
    // The elements of a block. The last is filled up with copies of the last element, which the
    // transpose ignores.
    size_t width;
    // The length of an L-vector.
    size_t l_length;
    // See above.
    size_t node_stride;
    // See above.
    size_t component_stride;
    // See above.
    size_t element_stride;
    // `elements * nodes` offsets. If this is null, no entry is taken twice.
    const uint32_t *offsets;
    // The coefficients of `orientation` for each node: none; its sign; or three that multiply the
    // element's nodes i − 1, i and i + 1.
    size_t bands;
    // `elements * nodes * bands` coefficients.
    const int8_t *orientation;
} ceedp_RestrictionDescription;

// One number at each point for each component of a field: the Kronecker product of three matrices times the
// element's nodes. Points and nodes are ordered with x fastest.
typedef struct {
    // Along x, y and z, each as `[points][nodes]`.
    const double *factors[3];
    // Component c is input, or result, `slot + c * step` of the stage.
    size_t slot;
    // See above.
    size_t step;
} ceedp_BasisTerm;

// What a stage takes from one vector, or adds to it with the transposes.
typedef struct {
    // With a `width` of 1.
    const ceedp_RestrictionDescription *restriction;
    // The vector's place among the inputs, or among the outputs.
    size_t vector;
    // Along x, y and z.
    size_t nodes[3];
    // At least one.
    const ceedp_BasisTerm *terms;
    // See above.
    size_t term_count;
} ceedp_OperatorField;

// Points of as many elements as a SIMD vector has lanes. Each number is such a vector, unless it is called a scalar.
typedef struct {
    // The size of this struct.
    size_t size;
    // The bytes of a vector: 16, or on x86-64 also 32 with AVX2 and 64 with Ice Lake's AVX-512.
    size_t vector_bytes;
    // The number of points.
    size_t points;
    // A scalar for each point.
    const void *weights;
    // The operator's parameters, as scalars.
    const void *parameters;
    // For each input of the stage, where its numbers for the points lie back to back.
    const void *const *inputs;
    // All that its fields give.
    size_t input_count;
    // `[points][coefficients]`, which the setup stage writes and the other reads.
    void *coefficients;
    // The same for each result of the apply stage. They overlap nothing else, but may be the very inputs
    // of a stage that reads first.
    void *const *results;
    // All of them.
    size_t result_count;
} ceedp_PointBatch;

// The inputs of a stage, and what it computes from them.
typedef struct {
    // The size of this struct.
    size_t size;
    // Between them they give each input once.
    const ceedp_OperatorField *fields;
    // See above.
    size_t field_count;
    // The function as a graph.
    const ceedp_PointNode *nodes;
    // See above.
    size_t node_count;
    // The node of each result.
    const uint32_t *results;
    // See above.
    size_t result_count;
    // The same function for a CPU, or null; false if it failed. Any thread may call it while the object lives.
    bool (*run)(const void *context, const ceedp_PointBatch *batch);
    // What `run` is given.
    const void *context;
    // Whether `run` has read all inputs of a point when it writes a result.
    bool reads_first;
} ceedp_OperatorStage;

// At each point of each element, the setup stage gives coefficients, and the apply stage gives results.
typedef struct {
    // The size of this struct.
    size_t size;
    // The elements of every field.
    size_t elements;
    // An element's points along x, y and z.
    size_t points[3];
    // Their weights along each axis, whose product is a point's.
    const double *weights[3];
    // Of the parameters, the passive vectors, and last the active one.
    const size_t *input_lengths;
    // See above.
    size_t input_count;
    // Of the active output, and then the passive ones.
    const size_t *output_lengths;
    // See above.
    size_t output_count;
    // It does not read the last input.
    const ceedp_OperatorStage *setup;
    // See above.
    const ceedp_OperatorStage *apply;
    // Between them they take each result of the apply stage once.
    const ceedp_OperatorField *output_fields;
    // See above.
    size_t output_field_count;
    // Entries of the last input, ascending.
    const uint32_t *fixed;
    // See above.
    size_t fixed_count;
    // Whether the caller wishes the coefficients stored.
    bool wishes_stored;
    // Whether the caller wishes them computed in each application.
    bool wishes_recomputed;
    // Whether sums may take another order in each application.
    bool allows_atomics;
} ceedp_OperatorDescription;

// Some entries of a vector.
typedef struct {
    // The size of this struct.
    size_t size;
    // The vector's length.
    size_t length;
    // Ascending.
    const uint32_t *entries;
    // See above.
    size_t count;
} ceedp_ConstraintDescription;

// A node of an expression in `double`. It refers only to earlier nodes, and is evaluated where it is used.
typedef struct {
    // What it computes: a `NODE_`.
    uint32_t operation;
    // The first index, for an operation that has one.
    size_t a;
    // The second index, likewise.
    size_t b;
    // The value of a constant.
    double constant;
} ceedp_Node;

// A vector that a line reads.
typedef struct {
    // Whether it is among the outputs, not the inputs.
    bool is_output;
    // Its place among those.
    size_t index;
    // The node of its coefficient, in a line that combines.
    size_t coefficient;
} ceedp_Term;

// One update, reduction or statement.
typedef struct {
    // What it does: a `LINE_`.
    uint32_t operation;
    // Where the result goes.
    size_t target;
    // A node, for an operation that has one.
    size_t value;
    // Where its terms start.
    size_t first_term;
    // How many terms it has.
    size_t term_count;
} ceedp_Line;

// One fused pass over vectors: updates, then at most eight reductions, then statements, all in order.
// Updates round their coefficients to the vectors' type. Reductions are summed in `double`, and give a
// NaN for a NaN. A step that is given registers does nothing while register 0 is not zero.
typedef struct {
    // The size of this struct.
    size_t size;
    // The lines.
    const ceedp_Line *lines;
    // How many there are.
    size_t line_count;
    // The terms of all lines.
    const ceedp_Term *terms;
    // How many there are.
    size_t term_count;
    // The nodes of all expressions.
    const ceedp_Node *nodes;
    // How many there are.
    size_t node_count;
} ceedp_StepDescription;

// What a backend is opened with. Refuse, with a cause, an option that cannot be honoured.
typedef struct {
    // The size of this struct.
    size_t size;
    // The most host threads to use, or 0 for as many as the process may run.
    size_t threads;
    // Which device to use; 0 unless `has_device_id`.
    size_t device_id;
    // Whether the caller named a device.
    bool has_device_id;
    // Whether the caller gave a stream, which may be the null stream.
    bool has_stream;
    // The caller's stream, for all work. It outlives the backend.
    void *stream;
} ceedp_Options;

// One backend of a plugin.
typedef struct {
    // The size of this struct.
    size_t size;
    // Its name, `/kind/family[/variant]`, in ASCII letters, digits, `-`, `_` and `.`. The resource `auto`
    // considers only names under `/gpu` and `/cpu`.
    const char *path;
    // Among the backends that match a request, the highest that opens wins.
    uint32_t priority;
    // Required. Opens a context, and may set `*backend`, which the host passes back in later calls. If it
    // cannot run here, it returns `ERROR_BACKEND` with a cause that says what would help.
    ceedp_Status (*open)(const ceedp_Options *options, void **backend, const ceedp_Reporter *reporter);
} ceedp_Resource;

// The storage of a vector. The host owns this struct and may move it; the plugin sets only `address`
// and `handle`, when the buffer is made.
typedef struct {
    // The size of this struct.
    size_t size;
    // What `open` gave.
    void *backend;
    // The `SCALAR_` type of the entries.
    uint32_t scalar;
    // The number of entries, which may be 0. Their size in bytes fits a `ptrdiff_t`.
    size_t length;
    // The first entry, in backend memory.
    void *address;
    // The plugin's own; null until it sets it.
    void *handle;
} ceedp_Buffer;

// An operation that is made from a description, refreshed with values, and applied. The host owns this
// struct and may move it; the plugin sets only `handle`, when the object is made.
typedef struct {
    // The size of this struct.
    size_t size;
    // What `open` gave.
    void *backend;
    // The `SCALAR_` type of its values and operands.
    uint32_t scalar;
    // Its `KIND_`.
    uint32_t kind;
    // The plugin's own; null until it sets it.
    void *handle;
} ceedp_Object;

// What an object is applied to. The buffers are this backend's, and as many and as long as the
// description says for the mode. No output overlaps another operand.
typedef struct {
    // The size of this struct.
    size_t size;
    // The `MODE_`.
    uint32_t mode;
    // The block, in the modes that apply one.
    size_t block;
    // The buffers that are only read.
    const ceedp_Buffer *const *inputs;
    // How many there are.
    size_t input_count;
    // The buffers that may be read and written.
    const ceedp_Buffer *const *outputs;
    // How many there are.
    size_t output_count;
    // The registers of a step that uses any, which are always `double`; else null.
    const ceedp_Buffer *registers;
    // The numbers that descriptions call arguments.
    double arguments[2];
} ceedp_Operands;

// The backend memory of one context. The host sets `size`, and the plugin the rest.
typedef struct {
    // The size of this struct.
    size_t size;
    // Bytes held now.
    size_t bytes;
    // The most bytes held at once.
    size_t peak_bytes;
    // How many allocations have been made.
    size_t allocations;
} ceedp_MemoryUse;

// Page-locked host memory. The host owns this struct and may move it.
typedef struct {
    // The size of this struct.
    size_t size;
    // What `open` gave.
    void *backend;
    // The length of the memory; never 0.
    size_t bytes;
    // Its first byte.
    void *start;
    // The plugin's own; null until it sets it.
    void *handle;
} ceedp_Pinned;

// Work to be recorded.
typedef struct {
    // The size of this struct.
    size_t size;
    // The address of a register in backend memory. A replay may skip any work while it is not zero.
    const double *stop;
    // The host's own.
    void *context;
    // Submits the work, by calling the plugin on this thread. It is never null, and never unwinds.
    ceedp_Status (*submit)(void *context);
} ceedp_Work;

// All that a plugin offers. The fields up to `download` are required. A later function that is null, or
// lies beyond `size`, is absent, and its comment says what happens instead.
//
// A backend's work runs in the order of the calls, and may finish after they return. Any function may be
// called from several threads at once, but what a call writes is not used by another meanwhile. A pointer
// from the host is valid only during the call. No function may unwind or throw.
typedef struct {
    // The size of this struct.
    size_t size;
    // `VERSION`. This field and `size` have the same place in every version.
    uint32_t version;
    // The plugin's backends, which share the functions below.
    const ceedp_Resource *const *resources;
    // How many there are: at least one.
    size_t resource_count;
    // Allocates `length` zeros, and sets `address`.
    ceedp_Status (*allocate)(ceedp_Buffer *buffer, const ceedp_Reporter *reporter);
    // Makes a buffer over the memory at `address`, which stays the caller's.
    ceedp_Status (*borrow)(ceedp_Buffer *buffer, const ceedp_Reporter *reporter);
    // Ends a buffer of any origin. Work that was submitted on it must still give its results.
    ceedp_Status (*release_buffer)(const ceedp_Buffer *buffer, const ceedp_Reporter *reporter);
    // Overwrites the buffer from `length` values on the host, which are free again on return.
    ceedp_Status (*upload)(const ceedp_Buffer *buffer, const void *values, const ceedp_Reporter *reporter);
    // Copies the buffer, after all earlier work, to `length` values on the host.
    ceedp_Status (*download)(const ceedp_Buffer *buffer, void *values, const ceedp_Reporter *reporter);
    // Sets `*entries` to where the host can read, and if `writable` also write, the entries in place.
    // `UNSUPPORTED` or absent: the host works on copies.
    ceedp_Status (*host_access)(const ceedp_Buffer *buffer,
                                bool writable,
                                void **entries,
                                const ceedp_Reporter *reporter);
    // Makes `buffer` over the entries of `whole` from `first` on, and sets `address`. Absent: `borrow`.
    ceedp_Status (*part)(ceedp_Buffer *buffer,
                         const ceedp_Buffer *whole,
                         size_t first,
                         const ceedp_Reporter *reporter);
    // Ends a context, after all that was made from it has been released. Absent: there is nothing to do.
    ceedp_Status (*close)(void *backend, const ceedp_Reporter *reporter);
    // Describes the hardware in at most `capacity` bytes of UTF-8, the final zero included. Absent: the
    // host names the plugin's file.
    ceedp_Status (*device)(void *backend, char *text, size_t capacity, const ceedp_Reporter *reporter);
    // Counts the backend memory of buffers and objects. Absent: the host counts the allocated buffers.
    ceedp_Status (*memory)(void *backend, ceedp_MemoryUse *count, const ceedp_Reporter *reporter);
    // Waits until all work has finished. Absent: it always has.
    ceedp_Status (*synchronize)(void *backend, const ceedp_Reporter *reporter);
    // Sets the vendor's handle of the stream that work runs on. `UNSUPPORTED` or absent: there is none.
    ceedp_Status (*stream)(void *backend, void **stream, const ceedp_Reporter *reporter);
    // `OK` if `create` makes objects of this `KIND_` in this `SCALAR_` type. `UNSUPPORTED`, or any of
    // `supports`, `create` and `apply` absent: they run on the host's reference code, through copies.
    ceedp_Status (*supports)(void *backend, uint32_t kind, uint32_t scalar, const ceedp_Reporter *reporter);
    // Makes an object from the description struct of its `kind`. It copies the arrays that it needs, which
    // the host has checked, and allocates all that later calls will use. `UNSUPPORTED`: this one
    // description runs on the reference code.
    ceedp_Status (*create)(ceedp_Object *object, const void *description, const ceedp_Reporter *reporter);
    // Computes the outputs from the inputs, in any mode that the description does not call optional.
    ceedp_Status (*apply)(const ceedp_Object *object,
                          const ceedp_Operands *operands,
                          const ceedp_Reporter *reporter);
    // Ends an object. Absent: there is nothing to do.
    ceedp_Status (*release_object)(const ceedp_Object *object, const ceedp_Reporter *reporter);
    // Takes new values, and keeps no pointer to them. `UNSUPPORTED` or absent: there is nothing to do.
    ceedp_Status (*refresh)(const ceedp_Object *object,
                            const ceedp_Buffer *values,
                            const ceedp_Reporter *reporter);
    // `OK` if `apply` offers a `MODE_` that the description calls optional. Absent: it offers none.
    ceedp_Status (*offers)(const ceedp_Object *object, uint32_t mode, const ceedp_Reporter *reporter);
    // The forward mode, with its one input as `length` values on the host that are free again on return.
    // Only kinds whose description says so need it. Absent: such a call is an error.
    ceedp_Status (*apply_to_host)(const ceedp_Object *object,
                                  const void *input,
                                  size_t length,
                                  const ceedp_Operands *operands,
                                  const ceedp_Reporter *reporter);
    // Allocates `bytes` of page-locked host memory, aligned for any scalar, and sets `start`.
    // `UNSUPPORTED` or absent: the host takes ordinary memory.
    ceedp_Status (*allocate_pinned)(ceedp_Pinned *pinned, const ceedp_Reporter *reporter);
    // Page-locks the `bytes` at `start`. `UNSUPPORTED` or absent: they stay as they are.
    ceedp_Status (*pin)(ceedp_Pinned *pinned, const ceedp_Reporter *reporter);
    // Frees, or unlocks, what one of those two gave. Absent: there is nothing to do.
    ceedp_Status (*release_pinned)(const ceedp_Pinned *pinned, const ceedp_Reporter *reporter);
    // Calls `work->submit(work->context)` once, records what that submits without running it, and sets
    // `*recording`, which keeps the memory that it touches alive. If `submit` fails, so must this.
    // `UNSUPPORTED` without that call, or either of `record` and `replay` absent: the host submits the
    // work anew each time.
    //
    // Only the `apply` calls that this thread makes during `submit` belong to the recording; what other threads
    // submit meanwhile must run. `submit` may also `create` a step, which must take effect at once. Any other
    // call in it may fail. After a step has been declined, the host drops the recording and asks for no more.
    ceedp_Status (*record)(void *backend,
                           const ceedp_Work *work,
                           void **recording,
                           const ceedp_Reporter *reporter);
    // Submits recorded work again.
    ceedp_Status (*replay)(void *recording, const ceedp_Reporter *reporter);
    // Ends a recording. Absent: there is nothing to do.
    ceedp_Status (*release_recording)(void *recording, const ceedp_Reporter *reporter);
} ceedp_Table;

// Success, or yes.
#define CEEDP_OK 0

// No: the answer to a kind, mode, scalar type or any other number that the plugin does not know or
// does not offer. Details: `what`.
#define CEEDP_UNSUPPORTED 1

// The device, its driver or the plugin failed. Details: `cause`.
#define CEEDP_ERROR_BACKEND 2

// A panic or an exception was caught in the plugin. Details: `cause`.
#define CEEDP_ERROR_PANIC 3

// There is no room. Numbers: the bytes asked for.
#define CEEDP_ERROR_OUT_OF_MEMORY 4

// A diagonal or pivot block has no inverse. Numbers: the block, its first row, the end of its rows.
#define CEEDP_ERROR_SINGULAR_BLOCK 5

// A diagonal block is not stored. Numbers: as for a singular block.
#define CEEDP_ERROR_MISSING_DIAGONAL 6

// A well's D has no inverse. Numbers: the well.
#define CEEDP_ERROR_SINGULAR_WELL 7

// A size is over a limit. Details: `what`. Numbers: the size and the limit, then the upper 64 bits of each.
#define CEEDP_ERROR_TOO_LARGE 8

// A description or setting is not valid. Details: `what` and `cause`.
#define CEEDP_ERROR_INVALID 9

// An array has the wrong length. Details: `what`. Numbers: the expected length and the one found.
#define CEEDP_ERROR_LENGTH 10

// A matrix is not square. Numbers: its rows and columns.
#define CEEDP_ERROR_NOT_SQUARE 11

// Something belongs to another context. Details: `what`.
#define CEEDP_ERROR_FOREIGN_CONTEXT 12

// Values came with another pattern.
#define CEEDP_ERROR_PATTERN_MISMATCH 13

// An object holds no current values.
#define CEEDP_ERROR_NOT_REFRESHED 14

// A resource cannot run here. Details: its name as `what`, and `cause`.
#define CEEDP_ERROR_UNAVAILABLE 15

// Any other error. Details: `cause`.
#define CEEDP_ERROR_OTHER 16

#ifdef __cplusplus
extern "C"
#endif
// The one function that a plugin exports. Its table, and all that this points to, live for good.
const ceedp_Table *ceedp_table(void);

#endif  /* CEEDP_PLUGIN_H */
