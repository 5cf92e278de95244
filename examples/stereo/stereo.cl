// Depth from two cameras, and corners in the left picture. One work-item takes one pixel.

#define WIDTH 320
#define HEIGHT 240
#define DISPARITIES 16
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define HERE (Y * WIDTH + X)
#define AT(x, y) (clamp(y, 0, HEIGHT - 1) * WIDTH + clamp(x, 0, WIDTH - 1))

kernel void tick(global int* frame) {
  *frame += 1;
}

// Stands in for a camera: a moving texture, which the second eye sees shifted by its depth.
kernel void capture(global const int* frame, global float* picture, int eye) {
  const uint along = X + *frame + eye * (2 + Y / 40);
  const uint noise = (along * 2654435761u ^ Y * 40503u) * 2246822519u;
  picture[HERE] = (noise >> 24) / 255.0f;
}

kernel void smooth(global const float* picture, global float* smoothed) {
  float sum = 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      sum += picture[AT(X + dx, Y + dy)] / (1 + dx * dx + dy * dy);
    }
  }
  smoothed[HERE] = sum;
}

// One bit for each neighbour that is darker.
kernel void census(global const float* picture, global uint* codes) {
  uint code = 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      code = code << 1 | (picture[AT(X + dx, Y + dy)] < picture[HERE]);
    }
  }
  codes[HERE] = code;
}

uint ones_in(uint bits) {
  bits -= bits >> 1 & 0x55555555u;
  bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
  return ((bits + (bits >> 4)) & 0x0F0F0F0Fu) * 0x01010101u >> 24;
}

kernel void match(global const uint* left, global const uint* right, global int* disparity) {
  uint least = UINT_MAX;
  int best = 0;
  for (int shift = 0; shift < DISPARITIES; ++shift) {
    uint cost = 0;
    for (int dy = -1; dy <= 1; ++dy) {
      cost += ones_in(left[AT(X, Y + dy)] ^ right[AT(X - shift, Y + dy)]);
    }
    best = cost < least ? shift : best;
    least = min(cost, least);
  }
  disparity[HERE] = best;
}

// The mean of the neighbours that agree with a pixel.
kernel void refine(global const int* disparity, global float* depth) {
  int sum = 0;
  int count = 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      const int other = disparity[AT(X + dx, Y + dy)];
      const int agrees = other - disparity[HERE] <= 1 && disparity[HERE] - other <= 1;
      sum += agrees * other;
      count += agrees;
    }
  }
  depth[HERE] = 100.0f * count / (sum + count);
}

// Harris's measure.
kernel void corners(global const float* picture, global float* strength) {
  float xx = 0;
  float xy = 0;
  float yy = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      const float across = picture[AT(X + dx + 1, Y + dy)] - picture[AT(X + dx - 1, Y + dy)];
      const float down = picture[AT(X + dx, Y + dy + 1)] - picture[AT(X + dx, Y + dy - 1)];
      xx += across * across;
      xy += across * down;
      yy += down * down;
    }
  }
  strength[HERE] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
}

kernel void peaks(global const float* strength, global uchar* features) {
  int is_highest = strength[HERE] > 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      is_highest &= strength[AT(X + dx, Y + dy)] <= strength[HERE];
    }
  }
  features[HERE] = is_highest;
}
