#pragma once

#include <vector>

#include "DataFormats/RawData.h"
#include "Framework/Setup.h"

namespace penstock::pixel {

// The raw words of events that a source keeps in memory. They lie one after another, so a batch is one copy.
class HeldWords {
 public:
  template <class WordsOf>
  void create(Setup& setup, const Output<RawWords>& output, std::size_t events, const WordsOf& wordsOf) {
    for (std::size_t event = 0; event < events; ++event) starts_.push_back(starts_.back() + wordsOf(event));
    if (events > 0) all_ = setup.createHeld(output, starts_.back());
  }

  View<RawWords> operator[](std::size_t event) const {
    return {all_.fromRow(starts_[event]), starts_[event + 1] - starts_[event]};
  }

 private:
  View<RawWords> all_{};
  std::vector<std::size_t> starts_{0};
};

}  // namespace penstock::pixel
