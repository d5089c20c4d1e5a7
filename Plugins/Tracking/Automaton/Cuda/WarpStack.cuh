#pragma once

#include "Plugins/Tracking/Warp.cuh"

namespace penstock::tracking {

// A step of a search is for a full warp, or for the last few entries of a stack.
enum class Lanes : std::uint8_t { All, Some };

// Work that a warp gathers in shared memory, until there is some for every lane. The whole warp calls each function.
template <class Entry, std::uint32_t mostForEachLane = 1>
class WarpStack {
 public:
  // For one push while the stack is not full.
  using Storage = Entry[(mostForEachLane + 1) * warpLanes];

  __device__ explicit WarpStack(Storage& storage) : entries_(storage) {}

  __device__ bool isEmpty() const { return size_ == 0; }
  __device__ bool isFull() const { return size_ >= warpLanes; }
  __device__ bool isDue(bool hasAll) const { return hasAll ? !isEmpty() : isFull(); }

  __device__ void push(bool hasOne, const Entry& entry) {
    const std::uint32_t votes = __ballot_sync(allLanes, hasOne);
    if (hasOne) entries_[size_ + rankAmong(votes)] = entry;
    size_ += __popc(votes);
  }

  // Pushes `first` plus the number of each of some of the `bits`, and clears those. Returns how many the warp pushed.
  __device__ std::uint32_t pushSome(std::uint32_t& bits, Entry first) {
    const std::uint32_t count = min(__popc(bits), mostForEachLane);
    const std::uint32_t upToHere = inclusiveWarpSum(count);
    Entry* own = entries_ + size_ + upToHere - count;
#pragma unroll
    for (std::uint32_t index = 0; index < mostForEachLane; ++index) {
      const std::uint32_t bit = highestBit(bits);
      if (bits != 0) own[index] = first + bit;
      bits = bitsBelow(bits, bit);
    }
    const std::uint32_t pushed = __shfl_sync(allLanes, upToHere, warpLanes - 1);
    size_ += pushed;
    return pushed;
  }

  // From a stack that is not empty. A lane that is left without gets false, and a copy of another's.
  template <Lanes lanes>
  __device__ bool pop(Entry& entry) {
    const bool isBusy = lanes == Lanes::All || laneNumber() < size_;
    size_ -= lanes == Lanes::All ? warpLanes : min(size_, warpLanes);
    __syncwarp();
    entry = entries_[size_ + (isBusy ? laneNumber() : 0)];
    __syncwarp();
    return isBusy;
  }

 private:
  Entry* entries_;
  std::uint32_t size_ = 0;
};

}  // namespace penstock::tracking
