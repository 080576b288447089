// The one small dense inversion: Gauss-Jordan elimination with partial pivoting, in place.
//
// Rows and columns are first scaled by powers of two to a largest entry near 1, and the block is
// singular if its condition number is then near 1 / epsilon. The inverse of a singular block is left
// zero, and that of a block that is not finite is NaN.
//
// TEAM threads (1, a warp or a block) invert one row-major block together, and all reach the same
// decisions. With one thread and a constant size every index is constant, so the block stays in
// registers.

constexpr T EPSILON = SCALAR_BYTES == 8 ? 2.220446049250313e-16 : 1.1920929e-7;
constexpr u32 SCRATCH_PER_ROW = 4;

// One thread has at most 4 rows. A team unrolls only its innermost loops: all would take minutes to compile.
#define EACH(i) _Pragma("unroll (TEAM == 1 || TEAM == WARP ? 4 : 1)") for (u32 i = 0; i < n; i++)
#define EACH_STEP(i) _Pragma("unroll (TEAM == 1 ? 4 : 1)") for (u32 i = 0; i < n; i++)
#define EACH_OWN(i) _Pragma("unroll (TEAM == 1 ? 4 : 1)") for (u32 i = thread_index() % TEAM; i < n; i += TEAM)

template <u32 TEAM> DEVICE void sync_team() {
  if (TEAM == WARP) sync_warp();
  if (TEAM > WARP) sync_block();
}

// One thread selects in place of a branch, from which the compiler would make a variable index.
DEVICE void exchange_if(bool test, T& a, T& b) {
  const T old = a;
  a = test ? b : a;
  b = test ? old : b;
}

// Exchanges entries k and p, which is no earlier, of a line whose entries are `stride` apart.
template <u32 TEAM> DEVICE void exchange(u32 n, T* line, u32 stride, u32 k, u32 p) {
  if (TEAM == 1) {
    EACH(i) if (i > k) exchange_if(i == p, line[k * stride], line[i * stride]);
  } else if (p != k) {
    exchange_if(true, line[k * stride], line[p * stride]);
  }
}

// The power of two that scales `magnitude` into [1, 2), as far as it and its inverse are normal.
DEVICE T unit_scale(T magnitude) {
  constexpr u32 MANTISSA = SCALAR_BYTES == 8 ? 52 : 23, BIAS = SCALAR_BYTES == 8 ? 1023 : 127;
  const u32 exponent = u32(bit_cast<Bits>(magnitude) >> MANTISSA) & (2 * BIAS + 1);
  return bit_cast<T>(Bits(2 * BIAS - smaller(larger(exponent, 1u), 2 * BIAS - 1)) << MANTISSA);
}

template <u32 TEAM> DEVICE T row_sum_norm(u32 n, const T* a, T* sums) {
  EACH_OWN(i) {
    T sum = 0;
    EACH(j) sum += fabs(a[i * n + j]);
    sums[i] = sum;
  }
  sync_team<TEAM>();
  T norm = 0;
  EACH(i) norm = larger(norm, sums[i]);
  sync_team<TEAM>();
  return norm;
}

// Returns whether the rows were alike in size before.
template <u32 TEAM> DEVICE bool equilibrate(u32 n, T* a, T* rows, T* columns, T* sizes, bool rows_first) {
  EACH_OWN(i) {
    T most = 0;
    EACH(j) most = larger(most, fabs(a[i * n + j]));
    rows[i] = rows_first ? unit_scale(most) : 1;
    sizes[i] = most;
  }
  sync_team<TEAM>();
  T greatest = sizes[0], least = sizes[0];
  EACH(i) greatest = larger(greatest, sizes[i]), least = smaller(least, sizes[i]);
  EACH_OWN(j) {
    T most = 0;
    EACH(i) most = larger(most, fabs(a[i * n + j] * rows[i]));
    columns[j] = unit_scale(most);
  }
  sync_team<TEAM>();
  EACH_OWN(i) {
    T most = 0;
    EACH(j) most = larger(most, fabs(a[i * n + j] = a[i * n + j] * rows[i] * columns[j]));
    const T scale = unit_scale(most);
    EACH(j) a[i * n + j] *= scale;
    rows[i] *= scale;
  }
  return greatest < 64 * least;
}

// A zero pivot leaves infinities and NaNs.
template <u32 TEAM> DEVICE void gauss_jordan(u32 n, T* a, T* pivots) {
  EACH_STEP(k) {
    u32 p = k;
    T pivot = a[k * n + k];
    EACH(i) if (i > k && fabs(a[i * n + k]) > fabs(pivot)) p = i, pivot = a[i * n + k];
    const T scale = 1 / pivot;
    sync_team<TEAM>();
    EACH_OWN(j) {
      exchange<TEAM>(n, a + j, n, k, p);
      if (j != k) a[k * n + j] *= scale;
    }
    sync_team<TEAM>();
#pragma unroll(TEAM == 1 ? 16 : 1)
    for (u32 entry = thread_index() % TEAM; entry < n * n; entry += TEAM) {
      const u32 i = entry / n, j = entry % n;
      if (i != k && j != k) a[entry] -= a[i * n + k] * a[k * n + j];
    }
    sync_team<TEAM>();
    EACH_OWN(i) a[i * n + k] = i == k ? scale : -a[i * n + k] * scale;
    if (thread_index() % TEAM == 0) pivots[k] = p;
    sync_team<TEAM>();
  }
  EACH_OWN(i) EACH_STEP(back) exchange<TEAM>(n, a + i * n, 1, n - 1 - back, pivots[n - 1 - back]);
}

// `fill()` writes the block to `a`, each thread its own rows or any; `scratch` has SCRATCH_PER_ROW
// entries a row. Returns whether the block is regular. The team must synchronise before reading `a`.
template <u32 TEAM, class Fill> DEVICE bool invert(u32 n, T* a, T* scratch, Fill fill) {
  T *rows = scratch, *columns = scratch + n, *pivots = scratch + 2 * n, *sums = scratch + 3 * n;
  // Scaling the columns first can hide rows that differ in size. Then try the rows first, and go back
  // if that was worse.
  constexpr T LIMIT = T(0.25) / EPSILON;
  T norm = 0, condition = 0;
#pragma unroll 1
  for (u32 attempt = 0; attempt < 3; attempt++) {
    const T before = condition;
    fill();
    sync_team<TEAM>();
    const bool alike = equilibrate<TEAM>(n, a, rows, columns, sums, attempt == 1);
    norm = row_sum_norm<TEAM>(n, a, sums);
    gauss_jordan<TEAM>(n, a, pivots);
    condition = smaller(norm * row_sum_norm<TEAM>(n, a, sums), 4 * LIMIT);  // the latter for a NaN
    if (attempt == 0 ? alike && 2 * condition <= LIMIT : condition <= before) break;
  }
  EACH_OWN(j) EACH(i) a[i * n + j] = condition < LIMIT ? a[i * n + j] * columns[i] * rows[j] : norm - norm;
  return condition < LIMIT || !is_finite(norm);
}

// Inverts `from` into `to`, which may be the same, on one thread and in registers.
template <u32 N> DEVICE bool invert_small(const T* from, T* to) {
  T a[N * N], scratch[SCRATCH_PER_ROW * N];
  const bool regular = invert<1>(N, a, scratch, [&] {
#pragma unroll
    for (u32 k = 0; k < N * N; k++) a[k] = from[k];
  });
#pragma unroll
  for (u32 k = 0; k < N * N; k++) to[k] = a[k];
  return regular;
}
