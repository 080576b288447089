// Inverts diagonal blocks of any mix of sizes, and multiplies by the inverses or their transposes.
//
// A thread block takes a group of consecutive blocks with at most CHUNK values and ROWS rows, which
// pass through shared memory as one contiguous run. A larger block is a group of its own, and stays in
// global memory. The inverses are row-major and back to back; a product moves them, x and y once.
//
// Constants: CHUNK (a multiple of THREADS), ROWS, LARGEST (the largest size that fits a chunk), SIZE
// (that of all blocks, or 0 where `places` tells), and TRANSPOSED or INVERT. With the latter,
// SMALL tells whether any block has up to 4 rows, and LARGE whether any fits no chunk; that saves compiling.

struct Group {
  u64 first_value;
  u32 first_block, first_row;
};

// A block, relative to its group. The host packs the three into 12, 12 and 8 bits.
struct Place {
  u32 value, row, size;
};

DEVICE Place unpack(u32 packed) { return {packed & 0xfff, packed >> 12 & 0xfff, packed >> 24}; }

DEVICE Place place_of(const u32* places, const Group& group, u32 block) {
  if (SIZE) return {block * SIZE * SIZE, block * SIZE, SIZE};
  return unpack(places[group.first_block + block]);
}

#ifdef INVERT

struct Arguments {
  Control control;
  u64 group_count;
  const Group* groups;  // and one more that ends the last
  const u32* places;
  T* inverses;
  const T* values;  // a matrix's, or the blocks themselves where `row_offsets` is null
  const u32* row_offsets;
  const u32* columns;
  u64 matrix_block_size;
  T* scratch;  // for the blocks that fit no chunk, by row
  u32* singular;
};

struct Shared {
  T blocks[CHUNK];
  T scratch[WARPS][SCRATCH_PER_ROW * LARGEST];
};

// Writes the block that has the rows from `first` on, and the values from `first_value` on, to `a`.
template <u32 TEAM> DEVICE void extract(const Arguments& args, u32 n, u32 first, u64 first_value, T* a) {
  if (!args.row_offsets) {
    for (u32 k = thread_index() % TEAM; k < n * n; k += TEAM) a[k] = args.values[first_value + k];
    return;
  }
  const u32 b = args.matrix_block_size;
  for (u32 i = thread_index() % TEAM; i < n; i += TEAM) {
    for (u32 j = 0; j < n; j++) a[i * n + j] = 0;
    const u32 row = (first + i) / b, end = args.row_offsets[row + 1];
    for (u32 k = lower_bound(args.columns, args.row_offsets[row], end, first / b); k < end; k++) {
      const u32 left = args.columns[k] * b;
      if (left >= first + n) break;
      const T* line = args.values + (u64(k) * b + (first + i) % b) * b;
      for (u32 j = larger(left, first); j < smaller(left + b, first + n); j++) a[i * n + j - first] = line[j - left];
    }
  }
}

// A thread inverts each block of up to 4 rows, and a warp each of the others.
DEVICE void invert_group(const Arguments& args, Shared& shared, const Group& group, const Group& next) {
  const u32 count = next.first_block - group.first_block;
  for (u32 block = thread_index(); SMALL && block < count; block += THREADS) {
    const Place place = place_of(args.places, group, block);
    if (place.size > 4) continue;
    T* a = shared.blocks + place.value;
    extract<1>(args, place.size, group.first_row + place.row, group.first_value + place.value, a);
    const bool regular = place.size == 1   ? invert_small<1>(a, a)
                         : place.size == 2 ? invert_small<2>(a, a)
                         : place.size == 3 ? invert_small<3>(a, a)
                                           : invert_small<4>(a, a);
    if (!regular) atomic_min(args.singular, group.first_block + block);
  }
  for (u32 block = warp_index(); (SIZE == 0 || SIZE > 4) && block < count; block += WARPS) {
    const Place place = place_of(args.places, group, block);
    if (place.size <= 4) continue;
    T* a = shared.blocks + place.value;
    const bool regular = invert<WARP>(place.size, a, shared.scratch[warp_index()], [&] {
      extract<WARP>(args, place.size, group.first_row + place.row, group.first_value + place.value, a);
    });
    if (!regular && lane_index() == 0) atomic_min(args.singular, group.first_block + block);
  }
  sync_block();
  for (u32 k = thread_index(); k < next.first_value - group.first_value; k += THREADS)
    args.inverses[group.first_value + k] = shared.blocks[k];
}

KERNEL(invert_blocks, 2) {
  SHARED(Shared, shared);
  for (u64 k = block_index(); k < args.group_count; k += block_count()) {
    const Group group = args.groups[k], next = args.groups[k + 1];
    sync_block();
    if (!LARGE || next.first_value - group.first_value <= CHUNK) {
      invert_group(args, shared, group, next);
      continue;
    }
    const u32 n = next.first_row - group.first_row;
    T* a = args.inverses + group.first_value;
    const bool regular = invert<THREADS>(n, a, args.scratch + u64(group.first_row) * SCRATCH_PER_ROW,
                                         [&] { extract<THREADS>(args, n, group.first_row, group.first_value, a); });
    if (!regular && thread_index() == 0) atomic_min(args.singular, group.first_block);
  }
}

#else

struct Arguments {
  Control control;
  u64 group_count;
  const Group* groups;  // and one more that ends the last
  const u32* places;
  const T* inverses;
  const T* x;
  T* y;
};

struct Shared {
  T inverses[CHUNK];
  T x[ROWS];
  u32 places[SIZE ? 1 : ROWS];  // the packed place of each row's block
};

DEVICE void multiply_group(const Arguments& args, Shared& shared, const Group& group, const Group& next) {
  const u32 count = next.first_value - group.first_value, rows = next.first_row - group.first_row;
  const u32 blocks = SIZE ? 0 : next.first_block - group.first_block;
  T a[CHUNK / THREADS], x[ROWS / THREADS];
  u32 packed[ROWS / THREADS];
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < ROWS / THREADS; u++, k += THREADS) {
    packed[u] = k < blocks ? args.places[group.first_block + k] : 0;
    x[u] = k < rows ? args.x[group.first_row + k] : 0;
  }
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < CHUNK / THREADS; u++, k += THREADS)
    a[u] = k < count ? load_once(args.inverses + group.first_value + k) : 0;
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < ROWS / THREADS; u++, k += THREADS) {
    const Place place = unpack(packed[u]);
    for (u32 i = 0; i < place.size; i++) shared.places[place.row + i] = packed[u];
    shared.x[k] = x[u];
  }
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < CHUNK / THREADS; u++, k += THREADS) shared.inverses[k] = a[u];
  sync_block();

  for (u32 row = thread_index(); row < rows; row += THREADS) {
    const Place place = SIZE ? place_of(nullptr, group, row / (SIZE ? SIZE : 1)) : unpack(shared.places[row]);
    const u32 n = place.size, i = row - place.row;
    const T* line = shared.inverses + place.value + (TRANSPOSED ? i : i * n);
    T sum = 0;
    // With an even size, rows that began at the same column would meet in one bank.
#pragma unroll 4
    for (u32 term = 0, j = TRANSPOSED || n % 2 ? 0 : i; term < n; term++, j = j + 1 == n ? 0 : j + 1)
      sum += line[TRANSPOSED ? j * n : j] * shared.x[place.row + j];
    args.y[group.first_row + row] = sum;
  }
}

// Neighbouring threads read neighbouring values: a thread takes a column, or a warp a row.
DEVICE void multiply_large(u32 n, const T* a, const T* x, T* y) {
  constexpr u32 TEAM = TRANSPOSED ? 1 : WARP;
  for (u32 i = thread_index() / TEAM; i < n; i += THREADS / TEAM) {
    T sum = 0;
#pragma unroll 8
    for (u32 j = thread_index() % TEAM; j < n; j += TEAM) sum += a[TRANSPOSED ? j * n + i : i * n + j] * x[j];
    sum = warp_sum(sum, TEAM);
    if (thread_index() % TEAM == 0) y[i] = sum;
  }
}

KERNEL(multiply_blocks, 6) {
  SHARED(Shared, shared);
  for (u64 k = block_index(); k < args.group_count; k += block_count()) {
    const Group group = args.groups[k], next = args.groups[k + 1];
    if (stopped(args.control)) return;
    if (k != block_index()) sync_block();
    if (SIZE || next.first_value - group.first_value <= CHUNK) {
      multiply_group(args, shared, group, next);
    } else {
      multiply_large(next.first_row - group.first_row, args.inverses + group.first_value, args.x + group.first_row,
                     args.y + group.first_row);
    }
  }
}

#endif
