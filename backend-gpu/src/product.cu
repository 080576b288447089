// A x on the matrix's own BSR values, and what Jacobi sweeps make of it.
//
// A block takes a group of block rows with at most CHUNK values. Its threads read those as one
// contiguous run, multiply each by its entry of x, and leave the products in shared memory, where a
// few lanes sum each row. A block row with more values is summed straight from memory, in groups of
// SEGMENT blocks; the last of those to finish adds up their sums, in a fixed order. It moves the values, the
// column indices, x and y once.
//
// Constants: B (the block size), CHUNK (a multiple of THREADS), SEGMENT, and RESULT, one of the following.
//   PRODUCT    y = A x
//   RESIDUAL   y = b - A x
//   SWEEP      y = x + damping * scales * (b - A x)
//   SCALES     y = x / (|A| x), with the sign of the diagonal; 1 for a row of zeros. A null x is all ones

#define PRODUCT 0
#define RESIDUAL 1
#define SWEEP 2
#define SCALES 3

constexpr u32 AREA = u32(B) * B;

struct alignas(16) Group {
  u32 first_row, rows;  // no rows if it is a segment of a long one
  u32 first_block, blocks;
};

struct Arguments {
  Control control;
  u64 group_count;
  const Group* groups;  // first those that share a row
  T* partials;          // B sums for each of those
  u32* tickets;         // a counter for each of those
  const u32* row_offsets;
  const u32* columns;
  const T* values;
  const T* x;
  const T* b;
  const T* scales;
  double damping;
  T* y;
};

struct Shared {
  T products[CHUNK];
  u32 ticket;
};

// The entries of a row that its result needs besides the sum. They are asked for before that is known.
struct Own {
  T x, b, scale;
};

DEVICE Own load_own(const Arguments& args, u64 row) {
  Own own = {};
  if (RESULT == RESIDUAL || RESULT == SWEEP) own.b = args.b[row];
  if (RESULT == SWEEP) own.x = args.x[row], own.scale = args.scales[row];
  if (RESULT == SCALES) {
    const u32 end = args.row_offsets[row / B + 1];
    const u32 block = lower_bound(args.columns, args.row_offsets[row / B], end, row / B);
    const bool stored = block < end && args.columns[block] == row / B;
    own.scale = stored && args.values[u64(block) * AREA + row % B * (B + 1)] < 0 ? -1 : 1;
    if (args.x) own.scale *= args.x[row];
  }
  return own;
}

DEVICE T result(const Arguments& args, const Own& own, T sum) {
  if (RESULT == RESIDUAL) return own.b - sum;
  if (RESULT == SWEEP) return own.x + T(args.damping) * own.scale * (own.b - sum);
  if (RESULT == SCALES) return sum == 0 ? 1 : own.scale / sum;
  return sum;
}

DEVICE T term(const Arguments& args, T a, u32 column) {
  if (RESULT == SCALES) return args.x ? fabs(a) * args.x[column] : fabs(a);
  return a * args.x[column];
}

DEVICE void multiply_group(const Arguments& args, Shared& shared, Group group) {
  const u32 count = group.blocks * AREA, rows = group.rows * B;
  const T* values = args.values + u64(group.first_block) * AREA;
  const u32* columns = args.columns + group.first_block;
  u32 lanes = 1;
  while (lanes < WARP && 2 * lanes * u64(rows) <= THREADS) lanes *= 2;
  const u32* offsets = args.row_offsets + group.first_row;
  u32 row = thread_index() >> lowest_bit(lanes);
  u32 begin = row < rows ? offsets[row / B] : 0, end = row < rows ? offsets[row / B + 1] : 0;
  Own own = load_own(args, u64(group.first_row) * B + smaller(row, rows - 1));

  T a[CHUNK / THREADS];
  u32 column[CHUNK / THREADS];
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < CHUNK / THREADS; u++, k += THREADS) {
    column[u] = k < count ? columns[k / AREA] : 0;
    a[u] = k < count ? load_once(values + k) : 0;
  }
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < CHUNK / THREADS; u++, k += THREADS)
    a[u] = k < count ? term(args, a[u], column[u] * B + k % B) : 0;
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < CHUNK / THREADS; u++, k += THREADS) shared.products[k] = a[u];
  sync_block();

  for (u32 done = 0;;) {
    T sum = 0;
    for (u32 block = begin + (thread_index() & (lanes - 1)); block < end; block += lanes) {
      const T* line = shared.products + (block - group.first_block) * AREA + row % B * B;
      // With an even size, threads that began at the same column would meet in one bank. Sixteen entries
      // fill the banks, so the threads whose lines lie that far apart each begin one column further on.
      const u32 turn = B % 4 ? row : row * B / 16 * lanes + thread_index() % lanes;
#pragma unroll 8
      for (u32 c = 0; c < B; c++) sum += line[B % 2 ? c : (c + turn) % B];
    }
    sum = warp_sum(sum, lanes);
    if (row < rows && (thread_index() & (lanes - 1)) == 0) args.y[u64(group.first_row) * B + row] = result(args, own, sum);
    if ((done += THREADS) >= rows) break;
    row += THREADS;
    begin = row < rows ? offsets[row / B] : 0, end = row < rows ? offsets[row / B + 1] : 0;
    own = load_own(args, u64(group.first_row) * B + smaller(row, rows - 1));
  }
}

// Large blocks give each warp rows of its own; with small ones the warps share a row.
DEVICE void multiply_long_row(const Arguments& args, Shared& shared, Group group, u64 index) {
  constexpr u32 TEAM = B >= WARPS ? WARP : THREADS;
  const u64 length = u64(group.blocks) * B, first_row = u64(group.first_row) * B;
  const u32 start = args.row_offsets[group.first_row], segments = (args.row_offsets[group.first_row + 1] - start - 1) / SEGMENT + 1;
  for (u32 r = thread_index() / TEAM; r < B; r += THREADS / TEAM) {
    T sum = 0;
#pragma unroll 4
    for (u64 k = thread_index() % TEAM; k < length; k += TEAM) {
      const u64 block = group.first_block + k / B;
      sum += term(args, args.values[block * AREA + r * B + k % B], args.columns[block] * B + k % B);
    }
    sum = warp_sum(sum);
    if (TEAM == THREADS) {
      if (lane_index() == 0) shared.products[r * WARPS + warp_index()] = sum;
      sync_block();
      for (u32 warp = 1; warp < WARPS; warp++) sum += shared.products[r * WARPS + warp];
    }
    if (thread_index() % TEAM != 0) continue;
    if (segments == 1) args.y[first_row + r] = result(args, load_own(args, first_row + r), sum);
    else args.partials[index * B + r] = sum;
  }
  if (segments == 1) return;

  const u64 first = index - (group.first_block - start) / SEGMENT;
  fence();
  if (take_ticket(args.tickets + first, segments, shared.ticket) != segments - 1) return;
  fence();
  for (u32 r = warp_index(); r < B; r += WARPS) {
    T sum = 0;
    for (u32 k = lane_index(); k < segments; k += WARP) sum += peek(args.partials + (first + k) * B + r);
    sum = warp_sum(sum);
    if (lane_index() == 0) args.y[first_row + r] = result(args, load_own(args, first_row + r), sum);
  }
}

// More blocks would spill registers, or gain nothing.
constexpr u32 RESIDENT = RESULT == PRODUCT ? (B == 4 ? 12 : 10) : (B <= 4 ? 10 : 8);

KERNEL(product, RESIDENT) {
  SHARED(Shared, shared);
  for (u64 k = block_index(); k < args.group_count; k += block_count()) {
    const Group group = args.groups[k];
    if (stopped(args.control)) return;
    if (k != block_index()) sync_block();
    if (group.rows) multiply_group(args, shared, group); else multiply_long_row(args, shared, group, k);
  }
}
