// Draws a frame that moves with the phase of each row.
__kernel void draw(__global float* phase, __global float* frame, uint width) {
  const size_t row = get_global_id(0);
  const float moved = phase[row] + 0.01f * (row + 1);
  phase[row] = moved;
  for (uint column = 0; column < width; ++column) {
    frame[row * width + column] = sin(moved + 0.1f * column);
  }
}

// Averages each pixel with those above and below it, so a slice needs one more row on each side.
__kernel void blur(__global const float* frame, __global float* blurred) {
  const size_t width = get_global_size(0);
  const size_t row = get_global_id(1);
  const size_t above = row > 0 ? row - 1 : row;
  const size_t below = row + 1 < get_global_size(1) ? row + 1 : row;
  const size_t column = get_global_id(0);
  blurred[row * width + column] =
      (frame[above * width + column] + frame[row * width + column] + frame[below * width + column]) / 3;
}
