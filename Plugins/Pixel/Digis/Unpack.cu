#include <cub/block/block_scan.cuh>

#include "Plugins/Pixel/Digis/WordShare.cuh"

namespace penstock::pixel {
namespace {

constexpr unsigned fedThreads = 160;
static_assert(fedThreads >= fedCount && fedThreads >= errorKinds);
constexpr unsigned wordThreads = 64;
constexpr unsigned errorThreads = 128;

struct UnpackScratch {
  RocFacts* rocs;  // for each cablingEntry()
  FedWork* feds;
  std::uint32_t* fragmentRows;  // beside `feds`, for those with framing errors
  std::uint32_t* digiCounts;
  std::uint32_t* errorCounts;
};

// The conditions may be others for each batch. The first entry is no ROC's.
__device__ void describeRoc(const DeviceUnpacking& task, std::uint32_t index, RocFacts* rocs) {
  const RocCabling entry = index > 0 && index < task.cabling.size() ? gpu::readOnly(task.cabling[index]) : RocCabling{};
  RocFacts facts{};
  if (!entry.skipped) {
    const RocFrame frame = RocFrame::of(entry.detectorId, entry.position);
    facts = {task.gainLayout[0].modules[entry.module], entry.module, static_cast<std::uint16_t>(frame.columnsBefore),
             frame.inUpperHalf, frame.isFirstLayer};
  }
  gpu::storeWhole(rocs[index], facts);
}

// The whole block calls it, with a thread for each FED.
__device__ void locatePayloads(const DeviceUnpacking& task, const UnpackScratch& scratch, std::uint32_t event) {
  using Scan = cub::BlockScan<std::uint64_t, fedThreads>;
  __shared__ Scan::TempStorage storage;
  __shared__ std::int32_t fragmentOfFed[fedThreads];
  __shared__ bool isListed[fedThreads];
  const ConstView<RawWords> words = task.words.event(event);
  const ConstView<Fragments> fragments = task.fragments.event(event);

  fragmentOfFed[threadIdx.x] = noRow;
  isListed[threadIdx.x] = false;
  if (threadIdx.x < errorKinds) task.tallies.counts[event][threadIdx.x] = 0;
  if (threadIdx.x == 0) scratch.errorCounts[event] = 0;
  __syncthreads();
  const std::uint32_t fed = threadIdx.x < task.feds.size() ? task.feds[threadIdx.x].id : 0;
  if (fed != 0) isListed[fed - firstFed] = true;
  bool isOutside = false;
  for (std::uint32_t row = threadIdx.x; row < fragments.size; row += fedThreads) {
    isOutside |= std::uint64_t{fragments.first_word[row]} + fragments.words[row] > words.size;
    const std::uint32_t index = fragments.fed[row] - firstFed;
    if (index < fedCount) atomicMax(&fragmentOfFed[index], static_cast<std::int32_t>(row));
  }
  isOutside = __syncthreads_or(isOutside) != 0;

  for (std::uint32_t row = threadIdx.x; row < fragments.size; row += fedThreads) {
    const std::uint32_t index = fragments.fed[row] - firstFed;
    if (index >= fedCount || fragments.words[row] == 0) continue;
    const bool isLatest = fragmentOfFed[index] == static_cast<std::int32_t>(row);
    if (!isLatest || !isListed[index]) countError(task, event, isLatest ? unlistedFed : repeatedFed);
  }

  const std::int32_t row = fed == 0 || isOutside ? noRow : fragmentOfFed[fed - firstFed];
  const std::uint32_t start = row == noRow ? 0 : fragments.first_word[row];
  std::uint32_t errors = 0;
  const Payload payload = findPayload(words.word + start, row == noRow ? 0 : fragments.words[row], fed,
                                      [&](ErrorCode code, std::uint32_t /*word*/) {
                                        countError(task, event, code);
                                        ++errors;
                                      });
  if (errors != 0) {
    atomicAdd(&scratch.errorCounts[event], errors);
    scratch.fragmentRows[event * fedThreads + threadIdx.x] = row;
  }
  std::uint64_t firstDigi = 0;
  std::uint64_t digis = 0;
  Scan(storage).ExclusiveSum(payload.words, firstDigi, digis);

  const bool fits = !isOutside && digis <= words.size;
  scratch.feds[event * fedThreads + threadIdx.x] = {task.words.begin(event) + start + payload.first,
                                                    fits ? payload.words : 0,
                                                    static_cast<std::uint32_t>(firstDigi),
                                                    static_cast<std::uint16_t>(fed),
                                                    errors != 0,
                                                    false};
  if (threadIdx.x != 0) return;
  scratch.digiCounts[event] = fits ? static_cast<std::uint32_t>(digis) : 0;
  if (!fits) task.fragmentsDoNotFit.raise(event);
}

// A block for each of the `events` that a batch can have, and then a thread for each ROC.
__global__ void __launch_bounds__(fedThreads)
    prepareUnpacking(const __grid_constant__ DeviceUnpacking task, UnpackScratch scratch, std::uint32_t events) {
  if (blockIdx.x < events) {
    if (blockIdx.x < task.words.events()) locatePayloads(task, scratch, blockIdx.x);
  } else if (const std::uint32_t roc = gpu::firstItem() - events * fedThreads; roc < cablingEntries) {
    describeRoc(task, roc, scratch.rocs);
  }
}

// A block for each FED of each event.
__global__ void __launch_bounds__(wordThreads, 16)
    unpackWords(const __grid_constant__ DeviceUnpacking task, UnpackScratch scratch) {
  const std::uint32_t event = blockIdx.y;
  if (event >= task.words.events()) return;
  FedWork& shared = scratch.feds[event * fedThreads + blockIdx.x];
  const FedWork work = shared;
  if (work.words == 0 && blockIdx.x != 0) return;
  constexpr unsigned inSector = 8;
  for (std::uint32_t word = threadIdx.x * inSector; word < work.words; word += wordThreads * inSector)
    gpu::prefetch(task.words.word[work.firstWord + word]);
  const auto eventStart = static_cast<std::uint32_t>(gpu::warpSumOfFirst(scratch.digiCounts, event));
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    if (event == 0) task.digis.offsets[0] = 0;
    task.digis.offsets[event + 1] = eventStart + scratch.digiCounts[event];
  }

  const GainConstants gains(task.gainLayout[0]);
  const GainCode* gainCodes = task.gainCodes.data();
  const std::uint32_t firstDigi = eventStart + work.firstDigi;
  // Each store of a warp fills whole sectors, so the first lanes may start before the FED does.
  const std::uint32_t lead = firstDigi % gpu::warpLanes;
  std::uint32_t errors = 0;
  for (std::uint32_t step = __shfl_sync(gpu::allLanes, threadIdx.x, 0) * wordsAtOnce; step < lead + work.words;
       step += wordThreads * wordsAtOnce) {
    WordShare share(task, work, static_cast<std::int32_t>(step + gpu::laneNumber() - lead));
    share.lookUp(scratch.rocs, gainCodes, gains);
    errors += share.store(firstDigi, gains, event);
  }
  if (errors == 0) return;
  atomicAdd(&scratch.errorCounts[event], errors);
  shared.hasWordErrors = true;
}

// Errors are rare, so one block for each event decodes the FEDs that have any once more, in order.
__global__ void __launch_bounds__(errorThreads) recordErrors(DeviceUnpacking task, UnpackScratch scratch) {
  using Scan = cub::BlockScan<std::uint32_t, errorThreads>;
  __shared__ Scan::TempStorage storage;
  const std::uint32_t event = blockIdx.x;
  const std::uint32_t events = gpu::eventsForBlock(task.words);
  if (event >= events) return;
  const std::uint64_t total = gpu::warpSumOfFirst(scratch.errorCounts, events);
  auto next = static_cast<std::uint32_t>(gpu::warpSumOfFirst(scratch.errorCounts, event));
  const std::uint32_t end = next + scratch.errorCounts[event];
  if (threadIdx.x == 0) {
    if (event == 0) task.errors.offsets[0] = 0;
    if (event == 0) task.errorRoom.claim(total);
    task.errors.offsets[event + 1] = end;
  }
  if (total > task.errorRoom.rows) return;

  for (std::uint32_t place = event * fedThreads; next < end; ++place) {
    const FedWork work = scratch.feds[place];
    if (work.hasFramingErrors) {
      const ConstView<Fragments> fragments = task.fragments.event(event);
      const std::uint32_t row = scratch.fragmentRows[place];
      findPayload(task.words.event(event).word + fragments.first_word[row], fragments.words[row], work.fed,
                  [&](ErrorCode code, std::uint32_t word) {
                    if (threadIdx.x == 0) storeError(work.fed, word, errorOf(code), task.errors, next);
                    ++next;
                  });
    }
    for (std::uint32_t first = 0; work.hasWordErrors && first < work.words; first += errorThreads) {
      const std::uint32_t index = first + threadIdx.x;
      const std::uint32_t word = index < work.words ? task.words.word[work.firstWord + index] : 0;
      const DecodedWord decoded = decodeWord(word, work.fed, task.cabling.data());
      std::uint32_t before = 0;
      std::uint32_t found = 0;
      Scan(storage).ExclusiveSum(isRecorded(decoded.error) ? 1 : 0, before, found);
      if (isRecorded(decoded.error)) storeError(work.fed, word, decoded, task.errors, next + before);
      next += found;
      __syncthreads();
    }
  }
}

}  // namespace

void unpack(Stream& stream, const DeviceUnpacking& task) {
  const unsigned events = stream.maxEvents();
  const UnpackScratch scratch{stream.scratch<RocFacts>(cablingEntries),
                              stream.scratch<FedWork>(std::size_t{events} * fedThreads),
                              stream.scratch<std::uint32_t>(std::size_t{events} * fedThreads),
                              stream.scratch<std::uint32_t>(events), stream.scratch<std::uint32_t>(events)};
  gpu::launch(stream, {events + gpu::blocksFor(cablingEntries, fedThreads), fedThreads}, prepareUnpacking, task,
              scratch, events);
  gpu::launch(stream, {{fedCount, events}, wordThreads}, unpackWords, task, scratch);
  gpu::launch(stream, {events, errorThreads}, recordErrors, task, scratch);
}

}  // namespace penstock::pixel
