#pragma once

#include "Framework/Module.h"
#include "Plugins/Linalg/Arrays/Npy.h"

namespace penstock::linalg {

// The output of a routine. Its first file may be an input, for work in place.
class NpySink : public Sink {
 public:
  bool blocks() const override { return true; }
  bool mayNameInputs() const override { return true; }
  // The header has the shape of the whole.
  bool allowsShards() const override { return false; }
  std::vector<std::string> incidentalKeys() const override { return {"replace_npy"}; }

 protected:
  OutputRules rules() const { return *replacesNpy_ ? OutputRules{isNpy} : OutputRules{}; }

 private:
  Parameter<bool> replacesNpy_{this, "replace_npy", false, "Replace a .npy file, and no other, without --overwrite"};
};

}  // namespace penstock::linalg
