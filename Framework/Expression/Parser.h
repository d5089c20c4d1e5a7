#pragma once

// The grammar, from the weakest bond to the strongest:
//   or;  and;  not;  < <= > >= == !=;  + -;  * /;  a sign;  a number, a name, a function or brackets

#include <string>

#include "Framework/Expression/Operand.h"
#include "Framework/Expression/Tokens.h"

namespace penstock::expression {

inline constexpr unsigned mostNesting = 32;

// Such as tracks.covariance[2].
struct Name {
  std::vector<std::string> parts;
  std::optional<std::uint64_t> element;
  bool isQuoted;
  std::size_t position;
};

// All that the parser cannot tell from the text. Each may throw Mistake.
class Meanings {
 public:
  virtual Operand ofName(const Name& name, unsigned nesting) = 0;
  virtual Operand ofTerm(Op combine, const Operand& ofRows) = 0;
  virtual Operand ofPrescale(std::uint64_t factor, std::size_t position) = 0;

 protected:
  ~Meanings() = default;
};

// `nesting` is that of the place where another expression names this one.
Operand parse(std::string_view text, Meanings& meanings, unsigned nesting);

}  // namespace penstock::expression
