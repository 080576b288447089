// Overwrites some entries of y with those of x, or with a number, or adds those. A thread takes an entry.

struct Arguments {
  Control control;
  u64 count;
  const u32* entries;  // null for the first `count`
  const T* x;          // null for `value`
  double value;
  u64 adds;
  T* y;
};

KERNEL(constrain, 4) {
  if (stopped(args.control)) return;
  for (u64 k = grid_index(); k < args.count; k += grid_size()) {
    const u64 entry = args.entries ? args.entries[k] : k;
    const T value = args.x ? args.x[entry] : T(args.value);
    args.y[entry] = args.adds ? args.y[entry] + value : value;
  }
}
