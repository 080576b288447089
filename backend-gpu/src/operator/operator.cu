// y = E^T B^T D B E x in one kernel. This file has the parts, and `source.rs` and `points.rs` write the rest.
//
// A block takes ELEMENTS elements, and a thread one line of an element at a time:
//   along z   it gathers the line's nodes, and contracts them;
//   along y   it contracts again;
//   along x   it contracts to the points, runs the function on them, and contracts back;
// and then y and z in reverse. Between the axes, lines pass through *slots* in the block's room, each laid out
// as [element][z][y][x][component]. Where elements are small, a thread takes a whole plane along y and x, in its
// registers. An input with two nodes a side, such as the corners of a straight cell, is not contracted: each thread
// blends its own line from the corners. A basis that is no product has one line for each element, and needs no
// room. It moves the offsets, the vectors and any stored coefficients once.
//
// Constants: ELEMENTS, RESIDENT, PORTS; ROW, PLANE and SEAT, the strides of a slot; ROOM_LENGTH, in scalars, which
// lie in shared memory if ROOM_BYTES is not 0; THREAD_POINTS, of a line or a plane; COEFFICIENTS; MASKED, if some
// entries are fixed.

// A field's restriction and vector.
struct Port {
  const u32* offsets;
  u64 node_stride, component_stride, element_stride;
  T* vector;
  union {
    const signed char* orientation;  // of an input
    const u32* places;               // of an output's nodes among its shared ones, or NONE
  };
  T* shares;  // the E-vector of an output's shared nodes
  u64 shared_nodes, adds;
};

struct Arguments {
  Control control;
  u64 first_element, elements;
  const T* parameters;
  const T* tables;
  const unsigned char* fixed;  // for each entry of x; null to read them all
  T* stored;
  T* rooms;  // where shared memory is too small
  Port ports[PORTS];
};

struct Block {
  u64 first;
  u32 count;
  T* room;
};

// The seats beyond a block's last element repeat that one, and scatter nothing.
struct Line {
  u32 seat, element;  // both within the block
  u32 a, b;           // along the other two axes, the faster first
  u32 round;          // how many lines its thread has had before it
};

// Loops are unrolled, and so their arrays kept in registers, up to this length.
#define UNROLLED(count) ((count) <= 64 ? (count) : 1)
#define PRAGMA(text) _Pragma(#text)
#define FOR(index, count) PRAGMA(unroll UNROLLED(count)) for (u32 index = 0; index < (count); index++)

#define ROUNDS(lines) ((ELEMENTS * (lines) + THREADS - 1) / THREADS)

template <u32 A, u32 B, bool UNROLLS = true, class Work> DEVICE void each_line(const Block& block, Work work) {
  PRAGMA(unroll UNROLLS && ROUNDS(A * B) <= 8 ? ROUNDS(A * B) : 1)
  for (u32 round = 0; round < ROUNDS(A * B); round++) {
    const u32 task = round * THREADS + thread_index(), seat = ELEMENTS == 1 ? 0 : task / (A * B), rest = task - seat * A * B;
    if ((round + 1) * THREADS > ELEMENTS * A * B && task >= ELEMENTS * A * B) break;
    work(Line{seat, smaller(seat, block.count - 1), rest % A, rest / A, round});
  }
}

// Restrictions. `Map` has Offset, NODES, COMPONENTS, STRIDED, BANDS and IS_ACTIVE. A line's nodes are evenly spread
// over the element's, from `first` on. They are located well before they are moved, so that the loads overlap.

template <class Map> DEVICE typename Map::Offset offset_of(const Port& port, const Block& block, Line line, u32 node) {
  if (Map::STRIDED) return (block.first + line.element) * port.element_stride + node * port.node_stride;
  return (port.offsets + block.first * Map::NODES + line.element * Map::NODES)[node];
}

template <class Map, u32 N> struct Nodes {
  typename Map::Offset offsets[N];
  u32 places[N];
};

template <bool HAS_PLACES, class Map, u32 N> DEVICE void locate(const Port& port, const Block& block, Line line, u32 first, Nodes<Map, N>& nodes) {
  FOR(k, N) {
    nodes.offsets[k] = offset_of<Map>(port, block, line, first + k * (Map::NODES / N));
    nodes.places[k] = HAS_PLACES ? port.places[first + k * (Map::NODES / N)] : NONE;
  }
}

template <class Map, u32 N>
DEVICE void gather(const Arguments& args, const Port& port, const Block& block, Line line, u32 first, u32 component, const Nodes<Map, N>& nodes, T (&values)[N]) {
  const u64 start = component * port.component_stride;
  const auto read = [&](typename Map::Offset offset) {
    const T value = (port.vector + start)[offset];
    return MASKED && Map::IS_ACTIVE && args.fixed && (args.fixed + start)[offset] ? T(0) : value;
  };
  FOR(k, N) {
    const u32 node = first + k * (Map::NODES / N);
    values[k] = Map::BANDS == 0 ? read(nodes.offsets[k]) : 0;
    for (u32 band = 0; band < Map::BANDS; band++) {
      const int coefficient = port.orientation[((block.first + line.element) * Map::NODES + node) * Map::BANDS + band];
      if (coefficient != 0) values[k] += coefficient * read(offset_of<Map>(port, block, line, node + band - Map::BANDS / 2));
    }
  }
}

// A node without a place goes straight to the vector. The others wait for the transposed restriction.
template <bool ATOMIC, class Map, u32 N>
DEVICE void scatter(const Port& port, const Block& block, Line line, u32 component, const Nodes<Map, N>& nodes, const T (&values)[N]) {
  if (line.seat >= block.count) return;
  T* vector = port.vector + component * port.component_stride;
  T* shares = port.shares + (block.first + line.element) * Map::COMPONENTS * port.shared_nodes + component * (Map::BANDS ? Map::NODES : 1);
  FOR(k, N) {
    T* entry = nodes.places[k] == NONE ? vector + nodes.offsets[k] : shares + nodes.places[k] * (Map::BANDS ? 1 : Map::COMPONENTS);
    if (ATOMIC || (port.adds && nodes.places[k] == NONE)) add_unseen(entry, values[k]);
    else *entry = values[k];
  }
}

// Slots.

enum Axis { X, Y, Z };

// The start of a line. Along y and z, `a` counts both x and the components.
template <Axis AXIS> DEVICE T* in_slot(const Block& block, u32 slot, Line line) {
  const u32 within = AXIS == X ? line.a * ROW + line.b * PLANE : line.a + line.b * (AXIS == Y ? PLANE : ROW);
  return block.room + slot * ELEMENTS * SEAT + (line.seat * SEAT + within);
}

template <u32 STEP, u32 N> DEVICE void load(const T* from, T (&values)[N]) { FOR(k, N) values[k] = from[k * STEP]; }
template <u32 STEP, u32 N> DEVICE void store(T* to, const T (&values)[N]) { FOR(k, N) to[k * STEP] = values[k]; }

// Stored coefficients lie in runs of 64 threads' lines or planes, as [run][point][coefficient][thread].
DEVICE T* stored_of(const Arguments& args, u64 task) { return args.stored + task / 64 * (64 * THREAD_POINTS * COEFFICIENTS) + task % 64; }

DEVICE void prefetch_stored(const Arguments& args, u64 task) {
  for (u32 k = task % 16; k < THREAD_POINTS * COEFFICIENTS; k += 16) prefetch(stored_of(args, task) + 64 * k);
}

// Contractions. Each sets `to` to a table times `from`, or adds that.

template <bool ADDS> DEVICE void put(T& to, T value) { to = ADDS ? to + value : value; }

template <bool ADDS, u32 N> DEVICE void copy(const T (&from)[N], T (&to)[N]) { FOR(k, N) put<ADDS>(to[k], from[k]); }

template <u32 N> DEVICE T row_times(const T* row, const T (&line)[N]) {
  T sum = row[0] * line[0];
  FOR(k, N - 1) sum += row[k + 1] * line[k + 1];
  return sum;
}

template <u32 N> DEVICE void add_row(const T* row, T value, T (&line)[N]) { FOR(k, N) line[k] += row[k] * value; }

// The same two across the lines of a plane.
template <u32 M, u32 N> DEVICE void line_of(const T* row, const T (&plane)[M][N], T (&line)[N]) {
  FOR(i, N) line[i] = row[0] * plane[0][i];
  FOR(j, M - 1) add_row(plane[j + 1], row[j + 1], line);
}

template <u32 M, u32 N> DEVICE void add_line(const T* row, const T (&line)[N], T (&plane)[M][N]) { FOR(j, M) add_row(line, row[j], plane[j]); }

template <bool ADDS, u32 N, u32 M> DEVICE void by_rows(const T* table, const T (&from)[N], T (&to)[M]) {
  FOR(q, M) put<ADDS>(to[q], row_times(table + q * N, from));
}

// For a table that is its own mirror image times SIGN. Each row of its first half has the even entries, then the odd.
template <bool ADDS, int SIGN, u32 N, u32 M> DEVICE void by_halves(const T* table, const T (&from)[N], T (&to)[M]) {
  constexpr u32 EVENS = (N + 1) / 2;
  T line[N];
  line[N / 2] = from[N / 2];
  FOR(i, N / 2) line[i] = from[i] + from[N - 1 - i], line[EVENS + i] = from[i] - from[N - 1 - i];
  FOR(q, (M + 1) / 2) {
    const T* row = table + q * N;
    T even = row[0] * line[0], odd = row[EVENS] * line[EVENS];
    FOR(i, EVENS - 1) even += row[1 + i] * line[1 + i];
    FOR(i, N / 2) if (i > 0) odd += row[EVENS + i] * line[EVENS + i];
    if (2 * q + 1 == M) {
      put<ADDS>(to[q], SIGN > 0 ? even : odd);
    } else {
      put<ADDS>(to[q], even + odd);
      put<ADDS>(to[M - 1 - q], SIGN > 0 ? even - odd : odd - even);
    }
  }
}

// A row (SUM - t, t) times two nodes.
template <int SUM> DEVICE T blend(T t, T near, T far) { return SUM ? near + t * (far - near) : t * (far - near); }

DEVICE T look_up(const T* table, u32 length, T index) { return table[index >= T(length) ? length - 1 : index > 0 ? u32(index) : 0]; }

DEVICE void process(const Arguments& args, const Block& block);

// It has no loop over further elements, whose invariants would take registers.
KERNEL(apply_operator, RESIDENT) {
#if ROOM_BYTES
  SHARED_ROOM(room);
#else
  T* room = args.rooms + u64(block_index()) * ROOM_LENGTH;
#endif
  const u64 first = args.first_element + u64(block_index()) * ELEMENTS;
  process(args, Block{first, u32(smaller<u64>(ELEMENTS, args.elements - first)), room});
}
