#include "Plugins/Linalg/Tiles/TileRun.h"

#include <atomic>
#include <utility>

namespace penstock::linalg {
namespace {

// The target comes first, and no tile twice.
std::array<TileId, 3> tilesOf(const Step& step) {
  return {step.target, step.left, step.right == step.left ? noTile : step.right};
}

void note(std::vector<Progress>& list, const Progress& progress) {
  const auto earlier = std::ranges::find(list, progress.queue, &Progress::queue);
  (earlier != list.end() ? *earlier : list.emplace_back()) = progress;
}

void awaitAll(TileQueue& queue, const std::vector<Progress>& list) {
  for (const Progress& progress : list) queue.await(progress);
}

// c = lᵀ b + beta c, where l has zeros above its diagonal. Strips pass over most of them, and unlike TRMM take any
// orders.
void multiplyByTriangle(Blas& blas, const MatrixView& l, const MatrixView& b, double beta, const MatrixView& c) {
  constexpr std::int64_t strips = 4;
  constexpr std::int64_t step = 16;
  const std::int64_t strip = (l.rows + strips * step - 1) / (strips * step) * step;
  for (std::int64_t first = 0; first < l.rows; first += strip) {
    blas.multiply(1, l.block(first, first, l.rows, strip).transposed(), b.block(first, 0, b.rows, b.columns), beta,
                  c.block(first, 0, strip, c.columns));
  }
}

}  // namespace

TileRun::TileRun(std::deque<TileDevice>& devices, const TileLayout& layout, const TileOperands& operands,
                 std::vector<Step> steps)
    : devices_(&devices),
      layout_(layout),
      operands_(operands),
      steps_(std::move(steps)),
      nextUses_(steps_.size()),
      transfers_(layout.grid.count()) {
  const bool stages =
      std::ranges::any_of(std::array{operands.factor, operands.start, operands.result},
                          [](auto matrix) { return !matrix.empty() && matrix.memory != Memory::Device; });
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const std::uint32_t slots = planUses(index);
    devices[index].reserve(slots * layout.slotBytes, stages && slots > 0 ? layout.slotBytes : 0);
    states_.push_back({&devices[index], {slots, slots < layout.slots ? 0 : layout.reserve, layout.grid.count()}, {}});
    states_.back().slots.resize(slots);
  }
}

// Fills in the next uses. Returns the slots to use: there is no gain beyond keeping each tile until its last use, with
// some more for loading ahead.
std::uint32_t TileRun::planUses(std::size_t device) {
  constexpr std::uint32_t mostAhead = 48;
  std::vector<std::uint32_t> nextUse(layout_.grid.count(), TileCache::never);
  std::uint32_t distinct = 0;
  for (auto number = static_cast<std::uint32_t>(steps_.size()); number-- > 0;) {
    if (steps_[number].lane % devices_->size() != device) continue;
    const auto tiles = tilesOf(steps_[number]);
    for (std::size_t role = 0; role < tiles.size(); ++role) {
      if (tiles[role] != noTile) nextUses_[number][role] = std::exchange(nextUse[tiles[role]], number);
    }
  }
  std::uint32_t alive = 0;
  std::uint32_t mostAlive = 0;
  for (std::uint32_t number = 0; number < steps_.size(); ++number) {
    if (steps_[number].lane % devices_->size() != device) continue;
    const auto tiles = tilesOf(steps_[number]);
    for (std::size_t role = 0; role < tiles.size(); ++role) {
      if (tiles[role] == noTile) continue;
      if (nextUse[tiles[role]] == number) {
        ++distinct;
        mostAlive = std::max(mostAlive, ++alive);
      }
      if (nextUses_[number][role] == TileCache::never) --alive;
    }
  }
  return std::min({layout_.slots, distinct, mostAlive + mostAhead});
}

MatrixView TileRun::partOf(const MatrixView& matrix, TileId tile) const {
  const std::int64_t edge = layout_.tile;
  return matrix.block(layout_.grid.rowOf(tile) * edge, layout_.grid.columnOf(tile) * edge, edge, edge);
}

bool TileRun::isTriangular(TileId tile) const {
  return layout_.grid.isDiagonal(tile) && (layout_.grid.isFactor(tile) || operands_.resultIsLower);
}

void TileRun::enqueue() {
  const auto failed = [](const TileDevice& device) { return std::atomic_ref(*device.badMinor()).load() != 0; };
  for (std::uint32_t number = 0; number < steps_.size() && std::ranges::none_of(*devices_, failed); ++number) {
    enqueueStep(number);
  }
}

void TileRun::enqueueStep(std::uint32_t number) {
  const Step& step = steps_[number];
  DeviceState& state = states_[step.lane % states_.size()];
  TileQueue& queue = step.operation == Operation::Factorise
                         ? state.device->urgent()
                         : state.device->arithmetic(step.lane / states_.size() % operands_.lanes);
  const auto ids = tilesOf(step);
  std::array<Resident, 3> tiles;
  for (std::size_t role = 0; role < ids.size(); ++role) {
    if (ids[role] == noTile) continue;
    tiles[role] = bring(state, ids[role], role == 0);
    queue.await(tiles[role].slot->written);
  }
  Slot& target = *tiles[0].slot;
  awaitAll(queue, target.readers);
  compute(queue, *state.device, step, tiles);
  target = {queue.mark(), {}};
  for (std::size_t role = 1; role < ids.size(); ++role) {
    if (ids[role] == noTile) continue;
    note(tiles[role].slot->readers, target.written);
    state.cache.release(ids[role], number, nextUses_[number][role]);
  }
  if (!step.isLast) return;
  store(state, step.target, tiles[0]);
  state.cache.release(step.target, number, nextUses_[number][0]);
}

TileRun::Resident TileRun::bring(DeviceState& state, TileId tile, bool isTarget) {
  const bool isFactor = layout_.grid.isFactor(tile);
  const auto [index, wasThere] = state.cache.hold(tile);
  const MatrixView& home = isFactor ? operands_.factor : operands_.result;
  const MatrixView arrival =
      partOf(home, tile).movedTo(state.device->tiles() + index * layout_.slotBytes, layout_.tile, Memory::Device);
  const bool changesOrder = isFactor && operands_.factorChangesOrder;
  const Resident resident{&state.slots[index], changesOrder ? arrival.inOtherOrder() : arrival};
  const MatrixView& source = isTarget ? operands_.start : home;
  if (wasThere || source.empty()) return resident;

  TileQueue& queue = state.device->nextLoader();
  awaitAll(queue, resident.slot->readers);  // every tile is read or stored after it is written
  if (!isFactor) awaitAll(queue, transfers_[tile]);
  if (isTriangular(tile)) {
    const Triangle triangle = isFactor ? operands_.factorTriangle : Triangle::Lower;
    queue.load(partOf(source, tile).withLower(triangle), arrival.withLower(triangle), Part::LowerAndZeros);
  } else {
    queue.load(partOf(source, tile), arrival, Part::All);
  }
  if (changesOrder) queue.blas().changeOrder(arrival);
  *resident.slot = {queue.mark(), {}};
  if (isFactor && operands_.resultIsLower) note(transfers_[tile], resident.slot->written);
  return resident;
}

void TileRun::compute(TileQueue& queue, TileDevice& device, const Step& step,
                      const std::array<Resident, 3>& tiles) const {
  const MatrixView& target = tiles[0].view;
  const MatrixView& left = tiles[1].view;
  const MatrixView& right = tiles[2].view;
  const bool isSymmetric = step.left == step.right;
  Blas& blas = queue.blas();
  switch (step.operation) {
    case Operation::Factorise:
      return blas.potrf(target, layout_.grid.rowOf(step.target) * layout_.tile, device.badMinor());
    case Operation::SolveRight:
      return blas.trsm(1, left, Triangle::Lower, target.transposed());
    case Operation::Downdate:
      return isSymmetric ? blas.syrk(-1, left, 1, target) : blas.multiply(-1, left, right.transposed(), 1, target);
    case Operation::Accumulate:
      if (!isSymmetric) {
        const double beta = step.isFirst ? 0 : 1;
        return isTriangular(step.left) ? multiplyByTriangle(blas, left, right, beta, target)
                                       : blas.multiply(1, left.transposed(), right, beta, target);
      }
      // The whole tile is copied back, so all of it is given a value.
      if (step.isFirst) queue.work().fill(target.data, 0, layout_.slotBytes);
      return blas.syrk(1, left.transposed(), 1, target);
    case Operation::Eliminate:
      return blas.multiply(-1, left, right, step.isFirst ? operands_.alpha : 1, target);
    case Operation::SolveLeft:
      return blas.trsm(step.isFirst ? operands_.alpha : 1, left, operands_.factorTriangle, target);
    case Operation::Clear:
      return queue.work().fill(target.data, 0, layout_.slotBytes);
  }
}

void TileRun::store(DeviceState& state, TileId tile, const Resident& resident) {
  const TileGrid& grid = layout_.grid;
  TileQueue& queue = state.device->nextStorer();
  queue.await(resident.slot->written);
  if (operands_.resultIsLower) awaitAll(queue, transfers_[grid.factor(grid.rowOf(tile), grid.columnOf(tile))]);
  queue.store(resident.view, partOf(operands_.result, tile), isTriangular(tile) ? Part::Lower : Part::All);
  transfers_[tile] = {queue.mark()};
  note(resident.slot->readers, transfers_[tile].front());
}

}  // namespace penstock::linalg
