// Applies the polar plan to images. They lie side by side, [value][image], so each lane works on
// its own image and no result depends on its neighbours.
#include "warp.cuh"

/// One sparse stage of the plan: a warp gives one output for 32 images.
extern "C" __global__ void apply_map(const unsigned* __restrict__ starts,
                                     const unsigned* __restrict__ sources,
                                     const float* __restrict__ weights, int outputs,
                                     const float* __restrict__ in, i64 images,
                                     float* __restrict__ out) {
  const int output = blockIdx.x * (blockDim.x / kWarp) + warp_id();
  const i64 image = blockIdx.y * kWarp + lane_id();
  if (output >= outputs || image >= images) return;
  float sum = 0;
#pragma unroll 4
  for (unsigned entry = starts[output]; entry < starts[output + 1]; ++entry) {
    sum = fmaf(weights[entry], in[sources[entry] * images + image], sum);
  }
  out[output * images + image] = sum;
}

/// A warp sums the squares of one spectrum's values from `first` on. Here they lie [image][value].
extern "C" __global__ void sum_energies(const float* __restrict__ spectra, int first, i64 depth,
                                        int images, float* __restrict__ energies) {
  const int image = blockIdx.x * (blockDim.x / kWarp) + warp_id();
  if (image >= images) return;
  double sum = 0;
  for (int k = first + lane_id(); k < depth; k += kWarp) {
    const double value = spectra[image * depth + k];
    sum += value * value;
  }
  sum = warp_sum(sum);
  if (lane_id() == 0) energies[image] = static_cast<float>(sum);
}
