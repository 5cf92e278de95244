// Kernels for classify_bench.py. Each takes two inputs, an output and a size.

#define I get_global_id(0)
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))

uint scramble(uint x) {
  x = (x ^ x >> 16) * 0x45d9f3bu;
  return x ^ x >> 15;
}

kernel void shuffle_indices(global uint* indices, uint mask) {
  indices[I] = scramble(scramble(I + 1)) & mask;
}

// The model was tuned on those from here on.

kernel void polynomial(global const float* a, global const float* b, global float* out, int n) {
  float p = a[I];
  float q = b[I];
  for (int turn = 0; turn < n; ++turn) {
    p = p * 0.99f + q;
    q = q * 0.98f + 0.01f;
  }
  out[I] = p + q;
}

kernel void logistic64(global const float* a, global const float* b, global float* out, int n) {
  double x = 0.3 * a[I];
  for (int turn = 0; turn < n; ++turn) {
    x = 3.7 * x * (1 - x);
  }
  out[I] = x;
}

kernel void xorshift(global const float* a, global const float* b, global float* out, int n) {
  uint x = I + 1;
  for (int turn = 0; turn < n; ++turn) {
    x ^= x << 13;
    x ^= x >> 17;
    x ^= x << 5;
  }
  out[I] = x;
}

kernel void waves(global const float* a, global const float* b, global float* out, int n) {
  float x = a[I];
  for (int turn = 0; turn < n; ++turn) {
    x = native_sin(x) + native_cos(x);
  }
  out[I] = x;
}

kernel void stream(global const float* a, global const float* b, global float* out, int n) {
  for (size_t at = I; at < n; at += get_global_size(0)) {
    out[at] = 2 * a[at] + b[at];
  }
}

kernel void reread(global const float* a, global const float* b, global float* out, int n) {
  float sum = 0;
  for (int turn = 0; turn < n; ++turn) {
    sum += a[(I + turn * 40960) & 0x1FFFFF];
  }
  out[I] = sum;
}

kernel void bank_conflicts(global const float* a, global const float* b, global float* out, int n) {
  local float table[2048];
  for (int at = get_local_id(0); at < 2048; at += 256) {
    table[at] = a[at];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int turn = 0; turn < n; ++turn) {
    sum += table[(get_local_id(0) * 8 + turn) & 2047];
  }
  out[I] = sum;
}

kernel void chase(global const uint* next, global const float* b, global float* out, int n) {
  uint at = I;
  for (int turn = 0; turn < n; ++turn) {
    at = next[at];
  }
  out[I] = at;
}

kernel void gemm(global const float* a, global const float* b, global float* out, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    sum += a[Y * n + k] * b[k * n + X];
  }
  out[Y * n + X] = sum;
}

kernel void tiled_gemm(global const float* a, global const float* b, global float* out, int n) {
  local float rows[16][16];
  local float columns[16][16];
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    rows[y][x] = a[Y * n + tile + x];
    columns[y][x] = b[(tile + y) * n + X];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) {
      sum += rows[y][k] * columns[k][x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[Y * n + X] = sum;
}

kernel void transpose(global const float* a, global const float* b, global float* out, int n) {
  out[X * n + Y] = a[Y * n + X];
}

kernel void nbody(global const float* a, global const float* b, global float* out, int n) {
  const float x = a[I];
  const float y = b[I];
  float pull_x = 0;
  float pull_y = 0;
  for (int other = 0; other < n; ++other) {
    const float dx = a[other] - x;
    const float dy = b[other] - y;
    const float inverse = native_rsqrt(dx * dx + dy * dy + 0.01f);
    pull_x += dx * inverse * inverse * inverse;
    pull_y += dy * inverse * inverse * inverse;
  }
  out[I] = pull_x + pull_y;
}

kernel void heat(global const float* a, global const float* b, global float* out, int n) {
  if (X > 0 && Y > 0 && X < n - 1 && Y < n - 1) {
    const int at = Y * n + X;
    out[at] = 0.2f * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]) + b[at];
  }
}

kernel void option_prices(global const float* a, global const float* b, global float* out, int n) {
  double sum = 0;
  for (int year = 1; year <= n; ++year) {
    const double spread = 0.3 * sqrt((double)year * b[I]);
    const double d = (log(a[I] * 1.1 + year * 0.01) + 0.02 * year) / spread;
    sum += erf(d) - exp(-0.02 * year * b[I]) * erf(d - spread);
  }
  out[I] = sum;
}

kernel void gather(global const uint* places, global const float* b, global float* out, int n) {
  out[I] = b[places[I]];
}

// It was not tuned on those from here on.

kernel void julia(global const float* a, global const float* b, global float* out, int n) {
  float re = a[I] * 0.1f;
  float im = b[I] * 0.2f;
  for (int turn = 0; turn < n; ++turn) {
    const float next = re * re - im * im - 0.4f;
    im = 2 * re * im + 0.3f;
    re = next;
  }
  out[I] = re + im;
}

kernel void lorenz(global const float* a, global const float* b, global float* out, int n) {
  double x = a[I];
  double y = b[I];
  double z = 1;
  for (int step = 0; step < n; ++step) {
    const double dx = 10 * (y - x);
    const double dy = x * (28 - z) - y;
    z += 0.001 * (x * y - 2.67 * z);
    x += 0.001 * dx;
    y += 0.001 * dy;
  }
  out[I] = x + y + z;
}

kernel void tea_cipher(global const float* a, global const float* b, global float* out, int n) {
  uint left = I;
  uint right = as_uint(a[I]);
  uint sum = 0;
  for (int round = 0; round < n; ++round) {
    sum += 0x9E3779B9u;
    left += ((right << 4) + 11) ^ (right + sum) ^ ((right >> 5) + 12);
    right += ((left << 4) + 13) ^ (left + sum) ^ ((left >> 5) + 14);
  }
  out[I] = left ^ right;
}

kernel void crc(global const float* a, global const float* b, global float* out, int n) {
  uint value = as_uint(a[I]) ^ I;
  for (int bit = 0; bit < n; ++bit) {
    value = value >> 1 ^ (0xEDB88320u & -(value & 1));
  }
  out[I] = value;
}

kernel void fourier_sum(global const float* a, global const float* b, global float* out, int n) {
  const float step = a[I] * 0.001f;
  float re = 0;
  float im = 0;
  float phase = 0;
  for (int k = 0; k < n; ++k) {
    phase += step;
    re += native_cos(phase);
    im += native_sin(phase);
  }
  out[I] = re * re + im * im;
}

kernel void dot_product(global const float* a, global const float* b, global float* out, int n) {
  local float sums[256];
  float sum = 0;
  for (size_t at = I; at < n; at += get_global_size(0)) {
    sum += a[at] * b[at];
  }
  sums[get_local_id(0)] = sum;
  for (int reach = 128; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) < reach) {
      sums[get_local_id(0)] += sums[get_local_id(0) + reach];
    }
  }
  out[get_group_id(0)] = sums[0];
}

kernel void adam_step(global const float* a, global const float* b, global float* out, int n) {
  out[I] -= 0.001f * a[I] / (sqrt(b[I]) + 1e-8f);
}

kernel void convolve(global const float* a, global const float* b, global float* out, int n) {
  float sum = 0;
  for (int dy = 0; dy < 9; ++dy) {
    for (int dx = 0; dx < 9; ++dx) {
      sum += a[(Y + dy) * (n + 32) + X + dx] * b[dy * 9 + dx];
    }
  }
  out[Y * n + X] = sum;
}

kernel void gram(global const float* a, global const float* b, global float* out, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    sum += a[Y * n + k] * a[X * n + k];
  }
  out[Y * n + X] = sum;
}

kernel void fir_filter(global const float* a, global const float* b, global float* out, int n) {
  local float window[512];
  local float taps[256];
  const int own = get_local_id(0);
  window[own] = a[I];
  window[own + 256] = a[I + 256];
  taps[own] = b[own];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int tap = 0; tap < n; ++tap) {
    sum += window[own + tap] * taps[tap];
  }
  out[I] = sum;
}

kernel void tridiagonal(global const float* a, global const float* b, global float* out, int n) {
  float carried = 0;
  for (int row = 0; row < n; ++row) {
    const size_t at = row * get_global_size(0) + I;
    carried = b[at] / (4 - a[at] * carried);
    out[at] = carried;
  }
}

kernel void iir_filter(global const float* a, global const float* b, global float* out, int n) {
  float state = 0;
  for (int sample = 0; sample < n; ++sample) {
    state = 0.9f * state + a[sample * 64 + I];
  }
  out[I] = state;
}

kernel void prefix_sums(global const float* a, global const float* b, global float* out, int n) {
  local float sums[2][256];
  const int own = get_local_id(0);
  sums[0][own] = a[I];
  for (int round = 0; round < n; ++round) {
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[(round + 1) % 2][own] = sums[round % 2][own] + sums[round % 2][(own - (1 << round % 8)) & 255];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[I] = sums[0][own];
}

kernel void row_products(global const float* a, global const float* b, global float* out, int n) {
  float sum = 0;
  for (int column = 0; column < n; ++column) {
    sum += a[I * n + column] * b[column];
  }
  out[I] = sum;
}

kernel void newton_roots(global const float* a, global const float* b, global float* out, int n) {
  const double wanted = a[I] + 1;
  double root = b[I];
  for (int step = 0; step < n; ++step) {
    root -= (root * root * root - wanted) / (3 * root * root);
  }
  out[I] = root;
}

kernel void butterflies(global const float* a, global const float* b, global float* out, int n) {
  const float odd = a[I + n] * b[I & 1023];
  out[2 * I] = a[I] + odd;
  out[2 * I + 1] = a[I] - odd;
}
