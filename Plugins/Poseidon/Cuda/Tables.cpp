#include "Plugins/Poseidon/Cuda/Tables.h"

#include <mutex>
#include <numeric>

#include "Plugins/Poseidon/Hash/Constants.h"

namespace penstock::poseidon {
namespace {

Element limbPower(std::uint64_t limbs) { return Element(std::uint64_t{1} << 32).power({limbs}); }

// The least common multiple of the MDS matrix's denominators, or 0 if it needs more than 64 bits.
std::uint64_t commonDenominator(unsigned width) {
  std::uint64_t multiple = 1;
  for (std::uint64_t denominator = width; denominator < 3 * width - 1; ++denominator) {
    if (__builtin_mul_overflow(multiple, denominator / std::gcd(multiple, denominator), &multiple)) return 0;
  }
  return multiple;
}

// Between S-boxes a partial round is linear: s' = A s + (x, 0, ...), where A is the MDS matrix without its first row.
// In the basis of these columns (the controllable canonical form) that shifts the state and appends feedback . s + x.
struct ShiftBasis {
  Matrix columns;
  Vector feedback;
};

ShiftBasis findShiftBasis(const Matrix& mds) {
  const std::size_t width = mds.size();
  Matrix step = mds;
  step[0] = Vector(width);
  Matrix powers{Vector(width)};
  powers[0][0] = Element(1);
  while (powers.size() < width) powers.push_back(step * powers.back());
  const Vector feedback = inverted(transposed(powers)) * (step * powers.back());
  Matrix basis(width, powers[0]);
  for (std::size_t column = width - 1; column > 0; --column) {
    basis[column - 1] = step * basis[column];
    basis[column - 1][0] = Element() - feedback[column];
  }
  return {transposed(basis), feedback};
}

// A kernel holds each value times a known scale, and never converts to or from Montgomery form: the S-box and the
// reductions only change that scale, and the constants written here make up for it.
class TableWriter {
 public:
  TableWriter(std::size_t arity, Variant variant)
      : constants_(constantsFor(arity)), denominator_(commonDenominator(constants_.width)) {
    const unsigned limbs = denominator_ / constants_.width >> 32 == 0 ? 1 : 2;
    table_.layout = {variant, constants_.width, static_cast<unsigned>(constants_.sparseRounds.size()),
                     denominator_ == 0 ? 0 : limbs};
  }

  KernelTable write() && {
    if (denominator_ != 0) {
      for (unsigned sum = 0; sum < 2 * constants_.width - 1; ++sum) {
        put(Element(denominator_ / (sum + constants_.width)));
      }
    }
    Vector first = constants_.roundConstants[0];
    first[0] = first[0] + constants_.domainTag;
    for (const Element& constant : first) put(constant);

    for (unsigned round = 0; round + 1 < fullRounds; ++round) {
      scale_ = afterSBox(scale_);
      const Vector& keys = constants_.fullRoundKeys[round];
      if (round + 1 != roundsBeforePartial) {
        writeMds(keys);
      } else if (table_.layout.variant == Variant::Recurrence) {
        writeRecurrence(keys);
      } else {
        writeSparseRounds(keys);
      }
    }
    scale_ = afterSBox(scale_);
    writeMatrix({constants_.mds[1]}, Vector(constants_.width), Element(1));
    return std::move(table_);
  }

 private:
  void put(const Element& element) { table_.nodes.push_back(element.node()); }

  Element afterSBox(const Element& scale) const { return scale.power({5}) * sBoxFactor_; }

  // Writes the coefficients of a dot product. Returns the sum of their products in pairs, counted from the end.
  Element writeCoefficients(const Vector& row, const Element& ratio) {
    const Element factor = ratio * dotDivisor_;
    Element pairs;
    for (const Element& entry : row) put(entry * factor);
    for (std::size_t entry = row.size() % 2; entry < row.size(); entry += 2) {
      pairs = pairs + row[entry] * row[entry + 1];
    }
    return pairs * factor * factor;
  }

  // What a paired dot product starts from, so that `added` is added to its result. The kernel's sum of pairs is a
  // complement, and so one too small.
  void writeStart(const Element& added, const Element& pairs) {
    put((added * dotDivisor_ - pairs + Element(1)) * startFactor_);
  }

  // s = matrix (s + keys)
  void writeMatrix(const Matrix& matrix, const Vector& keys, const Element& newScale) {
    const Element ratio = newScale * scale_.inverse();
    for (const Vector& row : matrix) writeStart(dot(row, keys) * newScale, writeCoefficients(row, ratio));
    scale_ = newScale;
  }

  void writeMds(const Vector& keys) {
    if (denominator_ == 0) return writeMatrix(constants_.mds, keys, scale_);
    scale_ = scale_ * Element(denominator_);
    for (const Element& added : constants_.mds* keys) put(added * scale_ * startFactor_);
    scale_ = scale_ * limbPower(integerDotSteps).inverse();
  }

  // In Montgomery form the S-box keeps the scale, so its result can be added to the rest of the state.
  void writeSparseRounds(const Vector& keys) {
    writeMatrix(constants_.preSparse, keys, montgomery_);
    for (const SparseRound& round : constants_.sparseRounds) {
      put(round.key * scale_);
      writeCoefficients(round.row, Element(1));
      for (const Element& entry : round.column) put(entry * montgomery_);
    }
  }

  void writeRecurrence(const Vector& keys) {
    const ShiftBasis basis = findShiftBasis(constants_.mds);
    const Matrix exit = constants_.mds * basis.columns;
    writeMatrix(inverted(basis.columns), keys, montgomery_);
    writeStart(Element(), writeCoefficients(exit[0], Element(1)));
    const Element feedbackPairs = writeCoefficients(basis.feedback, Element(1));
    for (const SparseRound& round : constants_.sparseRounds) writeStart(round.key * scale_, feedbackPairs);
    writeMatrix(exit, Vector(constants_.width), scale_);
  }

  const Constants& constants_;
  const std::uint64_t denominator_;
  const Element montgomery_ = limbPower(8);
  const Element sBoxFactor_ = montgomery_.power({4}).inverse();
  const Element dotDivisor_ = limbPower(dotSteps);
  const Element startFactor_ = limbPower(1).inverse();  // an Accumulator starts one limb up
  Element scale_{1};
  KernelTable table_;
};

}  // namespace

const KernelTable& kernelTableFor(std::size_t arity, Variant variant) {
  struct Cached {
    std::once_flag written;
    KernelTable table;
  };
  static Cached tables[arities.size()][std::size(bothVariants)];
  Cached& cached = tables[indexOfArity(arity)][static_cast<std::size_t>(variant)];
  std::call_once(cached.written, [&] { cached.table = TableWriter(arity, variant).write(); });
  return cached.table;
}

}  // namespace penstock::poseidon
