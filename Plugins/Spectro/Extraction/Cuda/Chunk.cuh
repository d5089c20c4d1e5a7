#pragma once

// The patches of a few subbundles, which are solved together, and the steps that do so.

#include "Plugins/Spectro/Extraction/Cuda/TileBand.cuh"
#include "Plugins/Spectro/Extraction/DeviceExtract.h"

namespace penstock::spectro {

// The most that any patch of the frame needs.
struct PatchSizes {
  int unknownTiles;
  int reach;
  int boxWidth;
  int boxHeight;
  int binTiles;

  __host__ __device__ std::size_t vectorValues() const { return static_cast<std::size_t>(unknownTiles) * tileSize; }
  __host__ __device__ std::size_t normalValues() const { return TileBand::valuesFor(unknownTiles, reach); }
  __host__ __device__ std::size_t boxValues() const { return static_cast<std::size_t>(boxWidth) * boxHeight; }
  __host__ __device__ std::size_t squareValues() const { return TileBand::valuesFor(binTiles, binTiles - 1); }
};

// A spectrum is one core fibre of one patch. Both count from the start of the chunk.
struct Chunk {
  DeviceSpots spots;
  DeviceStamps stamps;
  DeviceFrame frame;
  FitOptions options;
  PatchSizes sizes;
  int firstPatch;
  int patches;
  unsigned attempt;

  double* normals;
  double* fluxes;  // first the right-hand sides
  double* spotWeights;
  double* pixelChi2s;
  double* covariances;
  double* covarianceNorms;

  __host__ __device__ int spectra() const { return patches * spots.layout.coreFibres; }

  __device__ Patch patch(int index) const { return spots.patches[firstPatch + index]; }
  __device__ std::uint32_t& failures(int index) const {
    return frame.outcomes.event(frame.event).failures[firstPatch + index];
  }
  // Whether this attempt is at this patch. Failing does not change the answer.
  __device__ bool isTried(int index) const {
    return (attempt == 0 || failures(index) > 0) && patch(index).fitsRows(frame.size.height);
  }
  // For the steps after the last one that can fail.
  __device__ bool isSolved(int index) const { return failures(index) == attempt && isTried(index); }
  __device__ void fail(int index) const { atomicMax(&failures(index), attempt + 1); }

  __device__ Image image() const {
    return {frame.size, frame.pixels.event(frame.event), frame.remainders.event(frame.event)};
  }
  __device__ TileBand normal(int index) const {
    return {normals + index * sizes.normalValues(), tilesFor(patch(index).unknowns(spots.layout)),
            tilesFor(patch(index).bandwidth)};
  }
  __device__ double* flux(int index) const { return fluxes + index * sizes.vectorValues(); }
  __device__ double* spotWeight(int index) const { return spotWeights + index * sizes.vectorValues(); }
  __device__ double* chi2(int index) const { return pixelChi2s + index * sizes.boxValues(); }
  __device__ TileBand covariance(int spectrum) const {
    return {covariances + spectrum * sizes.squareValues(), sizes.binTiles, sizes.binTiles - 1};
  }
};

void formEquations(const Stream& stream, const Chunk& chunk);
void solveEquations(const Stream& stream, const Chunk& chunk);

// The dense matrices of a spectrum are in shared memory if they fit, and otherwise in `spill`.
struct DenseMemory {
  std::size_t covarianceValues;
  std::size_t rootValues;
  std::size_t sharedValues;
  double* spill = nullptr;

  explicit DenseMemory(const PatchSizes& sizes);
  // For each spectrum.
  std::size_t spillValues() const;
};
void decorrelate(const Stream& stream, const Chunk& chunk, const DenseMemory& memory);

void judgeFit(const Stream& stream, const Chunk& chunk);

}  // namespace penstock::spectro
