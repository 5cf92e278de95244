// Kernels of many shapes, for the analysis and for splitting. All have one signature, and use only
// integers so that unlike devices agree. split_kernels.hpp gives their ranges.
#define KERNEL(name) __kernel void name(__global const uint* a, __global const uint* b, __global uint* out, int n)
#define AT(row, column) ((row) * n + (column))

inline uint stir(uint value) { return (value ^ value >> 15) * 2246822519u + 1; }
size_t here(void) { return get_global_id(0); }
void put(__global uint* place, uint value) { *place = value; }

KERNEL(axpy) { out[here()] += 3 * a[here()] + b[here()]; }

KERNEL(guarded) {
  const int i = get_global_id(0);
  if (i >= n * n - 100 || i < 7) return;
  put(out + i, stir(a[i]));
}

KERNEL(vectors) {
  const size_t i = here();
  ((__global uint4*)out)[i] = ((__global const uint4*)a)[i].wzyx + vload4(i, b);
}

KERNEL(vector_stores) { vstore3((uint3)(a[here()], 1, b[here()]), here(), out); }

KERNEL(bytes) { ((__global uchar*)out)[here()] = a[here() / 4]; }

KERNEL(reversed) { out[get_global_size(0) - 1 - here()] = a[here()]; }

KERNEL(strided) { out[2 * here() + 1] = a[2 * here()]; }

KERNEL(gemv) {
  uint sum = 0;
  for (int k = 0; k < n; ++k) sum += a[AT(here(), k)] * b[k];
  out[here()] = sum;
}

KERNEL(gemm) {
  const int column = get_global_id(0), row = get_global_id(1);
  uint sum = 0;
  for (int k = 0; k < n; ++k) sum += a[AT(row, k)] * b[AT(k, column)];
  out[AT(row, column)] = sum;
}

KERNEL(tiled_gemm) {
  __local uint left[8][8], right[8][8];
  const int x = get_local_id(0), y = get_local_id(1);
  const int column = get_group_id(0) * 8 + x, row = get_group_id(1) * 8 + y;
  uint sum = 0;
  for (int tile = 0; tile < n; tile += 8) {
    left[y][x] = a[mad24(row, n, tile + x)];
    right[y][x] = b[AT(tile + y, column)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 8; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[AT(row, column)] = sum;
}

KERNEL(triangle) {
  uint sum = 0;
  for (int k = here(); k >= 0; --k) sum = stir(sum + a[AT(here(), k)]);
  out[here()] = sum;
}

KERNEL(walking_pointer) {
  __global const uint* place = a + here() * n;
  uint sum = 0;
  for (int k = 0; k < n; ++k) sum += *place++;
  out[here()] = sum;
}

// As OpenCV writes its kernels.
KERNEL(rows_in_turn) {
  const int first = get_global_id(1) * 4;
  int place = mad24(first, n, (int)get_global_id(0));
  for (int y = first, end = min(n - 1, first + 4); y < end; ++y, place += n) out[place] = a[place];
}

KERNEL(stencil1) {
  const int i = here();
  out[i] = a[max(i - 2, 0)] + 2 * a[i] + (i + 1 < n * n ? a[i + 1] : 0);
}

KERNEL(stencil2) {
  const int x = get_global_id(0), y = get_global_id(1);
  uint sum = 0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) sum += a[AT(clamp(y + dy, 0, n - 1), clamp(x + dx, 0, n - 1))];
  out[AT(y, x)] = sum;
}

KERNEL(stencil3) {
  const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  const int layer = get_global_size(0) * get_global_size(1), i = z * layer + y * get_global_size(0) + x;
  if (z > 0 && z + 1 < get_global_size(2)) out[i] = a[i - layer] + a[i + layer] + get_work_dim();
}

KERNEL(transpose) { out[AT(get_global_id(0), get_global_id(1))] = a[AT(get_global_id(1), get_global_id(0))]; }

KERNEL(grid_stride) {
  for (size_t i = here(); i < n * n; i += get_global_size(0)) out[i] = stir(a[i]) + get_num_groups(0);
}

KERNEL(blocks) {
  const uint each = n * n / get_num_groups(0), first = get_group_id(0) * each;
  for (uint i = first + get_local_id(0); i < first + each; i += get_local_size(0)) out[i] ^= b[i];
}

KERNEL(reduce) {
  __local uint sums[32];
  const uint own = get_local_id(0);
  sums[own] = a[here()];
  for (uint width = 16; width > 0; width >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < width) sums[own] += sums[own + width];
  }
  if (own == 0) out[get_group_id(0)] = sums[0];
}

KERNEL(local_histogram) {
  __local uint counts[32];
  counts[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&counts[a[here()] % 32]);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[here()] = counts[get_local_id(0)];
}

// The host fills b with a permutation.
KERNEL(gather) { out[here()] = a[b[here()]]; }

KERNEL(scatter) { out[b[here()]] += a[here()]; }

KERNEL(ids) {
  const size_t x = here() - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
  out[AT(y, x)] = stir(get_global_id(0) + 100 * get_global_id(1) + get_global_id(2)) +
                  stir(get_group_id(0) + 100 * get_group_id(1) + get_global_offset(2)) +
                  stir(get_num_groups(0) + 100 * get_num_groups(1) + get_work_dim());
}

KERNEL(wrapping) { out[(uchar)(here() + 200) + 256 * (here() / 256)] = a[(here() - 5) % (n * n)]; }

KERNEL(either) { out[here()] = (a[here()] & 1 ? a : b)[here()]; }

KERNEL(histogram) { atomic_add(&out[a[here()] % 64], 1); }

KERNEL(spin) {
  uint value = a[here()];
  for (int turn = 0; turn < n; ++turn) value = stir(value);
  out[here()] = value;
}
