// l += E^T e for a map with offsets, as a gather: no atomics, and a fixed order.
//
// The transposed map lists, for each *target* (a distinct offset), the positions that add to it. A block
// takes a group of targets with at most CHUNK positions, for BATCH components. Its threads read the
// positions as one contiguous run and fetch their entries into shared memory, from where each target
// sums its own. A target with more positions is a group of its own. It moves both vectors and the
// positions once, and two bytes for each target.
//
// Constants: UNROLL and TARGETS (the most positions and targets of a thread), BATCH, and ADDS (else the
// targets are overwritten).

constexpr u32 CHUNK = THREADS * UNROLL;

struct Group {
  u32 first_target, first_position;
};

struct Arguments {
  Control control;
  u64 first_group, group_count;
  u64 first_component, batches, component_stride;
  u64 first_entry;  // of the whole E-vector, that `e` begins with
  u64 first_offset, offset_step;
  const u32* offsets;  // of the targets; null if they are evenly spaced
  const Group* groups;  // and one more that ends the last
  const unsigned short* ends;  // of each target's positions, within its group
  const u32* positions;
  const signed char* orientation;
  const T* e;
  T* l;
};

// The gaps keep targets with 8 positions each out of one another's banks.
DEVICE u32 padded(u32 k) { return k + k / 16; }

struct Shared {
  T terms[BATCH][CHUNK + CHUNK / 16];
  unsigned short starts[THREADS * TARGETS + 1];
};

DEVICE T term(const Arguments& args, u32 position, u32 component) {
  const T* own = args.e + (u64(position / SPAN) * BLOCK_LENGTH + component * SPAN + position % SPAN - args.first_entry);
  return orient<true>(args.orientation, position, [&](long long shift) { return own[shift]; });
}

DEVICE T* entry_of(const Arguments& args, u32 target, u32 component) {
  const u32 offset = args.offsets ? args.offsets[target] : u32(args.first_offset) + target * u32(args.offset_step);
  return args.l + component * args.component_stride + offset;
}

DEVICE void add_group(const Arguments& args, Shared& shared, Group group, Group next, u32 component) {
  const u32 count = next.first_position - group.first_position, targets = next.first_target - group.first_target;
  u32 positions[UNROLL], ends[TARGETS];
  T terms[UNROLL][BATCH], sums[TARGETS][BATCH];
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < UNROLL; u++, k += THREADS)
    positions[u] = load_once(args.positions + group.first_position + smaller(k, count - 1));
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < TARGETS; u++, k += THREADS) {
    if (k >= targets) continue;
    ends[u] = load_once(args.ends + group.first_target + k);
#pragma unroll
    for (u32 c = 0; c < BATCH; c++) sums[u][c] = ADDS ? load_once(entry_of(args, group.first_target + k, component + c)) : 0;
  }
#pragma unroll
  for (u32 u = 0; u < UNROLL; u++)
#pragma unroll
    for (u32 c = 0; c < BATCH; c++) terms[u][c] = term(args, positions[u], component + c);
#pragma unroll
  for (u32 u = 0, k = thread_index(); u < UNROLL; u++, k += THREADS) {
    if (u < TARGETS && k < targets) shared.starts[k + 1] = ends[u % TARGETS];
#pragma unroll
    for (u32 c = 0; c < BATCH; c++) shared.terms[c][padded(k)] = terms[u][c];
  }
  sync_block();

#pragma unroll
  for (u32 u = 0, k = thread_index(); u < TARGETS; u++, k += THREADS) {
    if (k >= targets) break;
#pragma unroll 1
    for (u32 m = k == 0 ? 0 : shared.starts[k]; m < ends[u]; m++)
#pragma unroll
      for (u32 c = 0; c < BATCH; c++) sums[u][c] += shared.terms[c][padded(m)];
#pragma unroll
    for (u32 c = 0; c < BATCH; c++) store_once(entry_of(args, group.first_target + k, component + c), sums[u][c]);
  }
}

DEVICE void add_crowded_target(const Arguments& args, Shared& shared, Group group, Group next, u32 component) {
  for (u32 c = 0; c < BATCH; c++) {
    T sum = 0;
    for (u64 k = u64(group.first_position) + thread_index(); k < next.first_position; k += THREADS)
      sum += term(args, args.positions[k], component + c);
    sum = warp_sum(sum);
    if (lane_index() == 0) shared.terms[c][warp_index()] = sum;
    sync_block();
    for (u32 warp = 1; warp < WARPS; warp++) sum += shared.terms[c][warp];
    T* entry = entry_of(args, group.first_target, component + c);
    if (thread_index() == 0) *entry = ADDS ? *entry + sum : sum;
  }
}

KERNEL(add_transposed, 3) {
  SHARED(Shared, shared);
  for (u64 task = block_index(); task < args.group_count * args.batches; task += block_count()) {
    const u64 k = args.batches == 1 ? task : task / args.batches;
    const Group group = args.groups[args.first_group + k], next = args.groups[args.first_group + k + 1];
    const u32 component = args.first_component + (task - k * args.batches) * BATCH;
    if (stopped(args.control)) return;
    if (task != block_index()) sync_block();
    if (next.first_position - group.first_position <= CHUNK) {
      add_group(args, shared, group, next, component);
    } else {
      add_crowded_target(args, shared, group, next, component);
    }
  }
}
