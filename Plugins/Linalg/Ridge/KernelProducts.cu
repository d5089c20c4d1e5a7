#include "CUDACore/Launch.h"
#include "Plugins/Linalg/Ridge/KernelProducts.h"

namespace penstock::linalg {
namespace {

// A block has a square patch of the kernel at a time, and each thread `patchShare` squared entries of it.
constexpr unsigned patchEdge = 64;
constexpr unsigned patchShare = 4;
constexpr unsigned threadsAlongPatch = patchEdge / patchShare;
constexpr unsigned patchThreads = threadsAlongPatch * threadsAlongPatch;
constexpr unsigned featuresAtOnce = 8;

struct PointList {
  const double* coordinates;
  std::uint32_t stride;
  std::uint32_t count;
};

// Features `first` on of the points from `start`, with zeros past either end.
template <class Real>
__device__ void loadFeatures(Real (&to)[featuresAtOnce][patchEdge + 1], PointList points, std::uint32_t start,
                             std::uint32_t first, std::uint32_t features) {
  for (unsigned item = threadIdx.x; item < patchEdge * featuresAtOnce; item += patchThreads) {
    const std::uint32_t point = start + item / featuresAtOnce;
    const std::uint32_t feature = first + item % featuresAtOnce;
    const bool exists = point < points.count && feature < features;
    to[item % featuresAtOnce][item / featuresAtOnce] =
        exists ? points.coordinates[std::size_t{point} * points.stride + feature] : 0;
  }
}

// sums = K(own, others) weights + offsets, for this block's patch of its own points. The sums, which may cancel, are in
// float64. Offsets may be null.
template <class Real>
__device__ void sumKernel(const KernelShape& shape, PointList own, PointList others, const double* weights,
                          const double* offsets, double* sums) {
  __shared__ Real ownFeatures[featuresAtOnce][patchEdge + 1];
  __shared__ Real otherFeatures[featuresAtOnce][patchEdge + 1];
  __shared__ Real kernel[patchEdge][patchEdge + 1];
  const std::uint32_t ownStart = blockIdx.x * patchEdge;
  if (ownStart >= own.count) return;
  const std::uint32_t ownSums = min(patchEdge, own.count - ownStart) * shape.targets;
  sums += ownStart * shape.targets;
  for (std::uint32_t item = threadIdx.x; item < ownSums; item += patchThreads) {
    sums[item] =
        offsets != nullptr ? offsets[(ownStart + item / shape.targets) * own.stride + item % shape.targets] : 0;
  }
  const unsigned row = threadIdx.x / threadsAlongPatch;
  const unsigned column = threadIdx.x % threadsAlongPatch;
  for (std::uint32_t otherStart = 0; otherStart < others.count; otherStart += patchEdge) {
    Real distances[patchShare][patchShare] = {};
    for (std::uint32_t first = 0; first < shape.features; first += featuresAtOnce) {
      loadFeatures(ownFeatures, own, ownStart, first, shape.features);
      loadFeatures(otherFeatures, others, otherStart, first, shape.features);
      __syncthreads();
      for (unsigned feature = 0; feature < min(featuresAtOnce, shape.features - first); ++feature) {
#pragma unroll
        for (unsigned entry = 0; entry < patchShare * patchShare; ++entry) {
          const Real difference = ownFeatures[feature][row + entry / patchShare * threadsAlongPatch] -
                                  otherFeatures[feature][column + entry % patchShare * threadsAlongPatch];
          distances[entry / patchShare][entry % patchShare] += difference * difference;
        }
      }
      __syncthreads();
    }
#pragma unroll
    for (unsigned entry = 0; entry < patchShare * patchShare; ++entry) {
      kernel[row + entry / patchShare * threadsAlongPatch][column + entry % patchShare * threadsAlongPatch] =
          exp(static_cast<Real>(shape.exponentScale) * distances[entry / patchShare][entry % patchShare]);
    }
    __syncthreads();
    for (std::uint32_t item = threadIdx.x; item < ownSums; item += patchThreads) {
      const double* weight = weights + std::size_t{otherStart} * shape.targets + item % shape.targets;
      double sum = sums[item];
      for (unsigned other = 0; other < min(patchEdge, others.count - otherStart); ++other) {
        sum += kernel[item / shape.targets][other] * weight[other * shape.targets];
      }
      sums[item] = sum;
    }
  }
}

// Both products are one sum, with the roles of the points and the centres exchanged. blockIdx.y is the event.
template <class Real>
__global__ void __launch_bounds__(patchThreads) multiplyByKernel(KernelProductViews views, bool projects) {
  const KernelShape& shape = views.shape;
  const std::uint32_t event = blockIdx.y;
  if (event >= views.rows.events()) return;
  const std::uint32_t firstPoint = views.rows.begin(event) / shape.rowWords();
  const std::uint32_t endPoint = views.rows.end(event) / shape.rowWords();
  const PointList points{views.rows.value + views.rows.begin(event), shape.rowWords(), endPoint - firstPoint};
  const PointList centres{&views.centres.data()->value, shape.features, shape.centres};
  double* fitted = views.fitted.value + firstPoint * shape.targets;
  double* projected = views.projected.value + event * shape.centres * shape.targets;
  if (projects && blockIdx.x == 0 && threadIdx.x == 0) {
    if (event == 0) views.fitted.offsets[0] = views.projected.offsets[0] = 0;
    views.fitted.offsets[event + 1] = endPoint * shape.targets;
    views.projected.offsets[event + 1] = (event + 1) * shape.centres * shape.targets;
  }
  sumKernel<Real>(shape, projects ? centres : points, projects ? points : centres,
                  projects ? fitted : &views.weights.data()->value,
                  projects ? nullptr : points.coordinates + shape.features, projects ? projected : fitted);
}

}  // namespace

void kernelProductsOnDevice(const Stream& stream, const KernelProductViews& views) {
  const auto kernel = views.shape.precision == Precision::Float32 ? multiplyByKernel<float> : multiplyByKernel<double>;
  for (int projects = 0; projects < 2; ++projects) {
    const std::uint32_t ownPoints = projects != 0 ? views.shape.centres : views.rows.room / views.shape.rowWords();
    gpu::launch(stream, {dim3(gpu::blocksFor(ownPoints, patchEdge), stream.maxEvents()), patchThreads}, kernel, views,
                projects != 0);
  }
}

}  // namespace penstock::linalg
