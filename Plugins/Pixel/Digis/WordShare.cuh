#pragma once

// How a GPU's warp turns a FED's words into digis.

#include "CUDACore/Block.cuh"
#include "Plugins/Pixel/Digis/Unpack.h"

namespace penstock::pixel {

inline constexpr unsigned wordsAtOnce = 4;

// One for each event and each place in the list of FEDs.
struct alignas(16) FedWork {
  std::uint32_t firstWord;  // in the batch
  std::uint32_t words;
  std::uint32_t firstDigi;  // in the event
  std::uint16_t fed;
  bool hasFramingErrors;
  bool hasWordErrors;
};

// All that a word needs of its ROC, in one load.
struct alignas(16) RocFacts {
  GainLayout::Module place;
  std::uint16_t module = noModule;  // also if it is skipped
  std::uint16_t columnsBefore;
  bool inUpperHalf;
  bool isFirstLayer;

  __device__ RocFrame frame() const { return {columnsBefore, inUpperHalf, isFirstLayer}; }
};

__device__ inline void countError(const DeviceUnpacking& task, std::uint32_t event, ErrorCode code,
                                  std::uint32_t times = 1) {
  atomicAdd(&task.tallies.counts[event][code - channelDisabled], times);
}

// A lane's share of a warp's words. The warp takes each step for all of them, so that their loads wait side by side.
class WordShare {
 public:
  // `first` may be before the FED's words.
  __device__ WordShare(const DeviceUnpacking& task, const FedWork& work, std::int32_t first)
      : task_(task), work_(work), first_(first), from_(task.words.word + work.firstWord + first) {
    for (unsigned item = 0; item < wordsAtOnce; ++item)
      words_[item] = exists(item) ? gpu::readOnly(from_[item * gpu::warpLanes]) : 0;
    __syncwarp();
  }

  // What is no pixel looks up the first entries, which saves a branch.
  __device__ void lookUp(const RocFacts* rocs, const GainCode* gainCodes, const GainConstants& gains) {
    RocFacts facts[wordsAtOnce];
    for (unsigned item = 0; item < wordsAtOnce; ++item)
      facts[item] = gpu::readOnly(rocs[isOfRoc(words_[item]) ? cablingEntryOf(words_[item], work_.fed) : 0]);
    __syncwarp();
    for (unsigned item = 0; item < wordsAtOnce; ++item) {
      const RocFacts& roc = facts[item];
      pixels_[item] = roc.frame().locate(words_[item]);
      modules_[item] = pixels_[item].exists ? roc.module : noModule;
      const std::uint32_t index = gainCodeIndex(roc.place, pixels_[item].column, gains.blockOf(pixels_[item].row));
      codes_[item] = gpu::readOnly(gainCodes[modules_[item] == noModule ? 0 : index]);
    }
    __syncwarp();
  }

  // Returns how many errors are to be recorded.
  __device__ std::uint32_t store(std::uint32_t firstOfFed, const GainConstants& gains, std::uint32_t event) const {
    const auto digis = task_.digis.fromRow(firstOfFed + first_);
    std::uint32_t invalid = 0;
    std::uint32_t saturated = 0;
#pragma unroll
    for (unsigned item = 0; item < wordsAtOnce; ++item) {
      const GainCode code = codes_[item];
      const bool isValid = (modules_[item] != noModule) & !isDeadOrNoisy(code.pedestal, gains);
      const std::int32_t charge =
          chargeOf(words_[item], modules_[item], code.gain, code.pedestal, gains) & -std::int32_t{isValid};
      if (!isValid & (words_[item] != 0)) invalid |= 1U << item;
      saturated += charge == fullScale ? 1 : 0;
      if (!exists(item)) continue;
      const std::uint32_t digi = item * gpu::warpLanes;
      digis.module[digi] = static_cast<std::uint16_t>(isValid ? modules_[item] : noModule);
      digis.row[digi] = static_cast<std::uint8_t>(isValid ? pixels_[item].row : 0);
      digis.column[digi] = static_cast<std::uint16_t>(isValid ? pixels_[item].column : 0);
      digis.charge[digi] = static_cast<std::uint16_t>(charge);
    }
    if (saturated != 0) countError(task_, event, saturatedCharge, saturated);
    return countFaults(invalid, event);
  }

 private:
  __device__ bool exists(unsigned item) const { return first_ + item * gpu::warpLanes < work_.words; }

  __device__ std::uint32_t countFaults(std::uint32_t items, std::uint32_t event) const {
    std::uint32_t recorded = 0;
    for (; items != 0; items &= items - 1) {
      const DecodedWord decoded =
          decodeWord(from_[(__ffs(items) - 1) * gpu::warpLanes], work_.fed, task_.cabling.data());
      const ErrorCode fault = decoded.module == noModule ? decoded.error : deadPixel;
      if (fault != noError) countError(task_, event, fault);
      recorded += isRecorded(fault) ? 1 : 0;
    }
    return recorded;
  }

  const DeviceUnpacking& task_;
  const FedWork& work_;
  std::int32_t first_;
  const std::uint32_t* from_;
  std::uint32_t words_[wordsAtOnce];
  std::uint32_t modules_[wordsAtOnce];
  ModulePixel pixels_[wordsAtOnce];
  GainCode codes_[wordsAtOnce];
};

}  // namespace penstock::pixel
