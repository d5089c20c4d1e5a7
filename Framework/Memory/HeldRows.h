#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "Framework/Backend/Queue.h"

namespace penstock::detail {

// The memory of Setup::createHeld. It is ordinary memory, which can be filled while the devices start, and is pinned
// afterwards.
class HeldRows {
 public:
  // The blocks that are pinned for as long as this lives. Their device must outlive it.
  class Pinned {
   public:
    bool contains(const std::byte* address) const;

   private:
    friend class HeldRows;

    std::vector<std::span<const std::byte>> blocks_;
    std::vector<std::shared_ptr<void>> locks_;
  };

  std::byte* allocate(std::uint32_t product, std::size_t bytes);
  // Those of the wanted products that the device agrees to, up to `mostBytes` in all.
  Pinned pin(Device& device, const std::function<bool(std::uint32_t product)>& isWanted, std::size_t mostBytes) const;

 private:
  struct Free {
    void operator()(std::byte* memory) const;
  };
  struct Block {
    std::uint32_t product;
    std::unique_ptr<std::byte, Free> memory;
    std::size_t bytes;
  };

  mutable std::mutex mutex_;
  std::vector<Block> blocks_;
};

}  // namespace penstock::detail
