#include "Plugins/Root/Library/Calls.h"

#include <TError.h>
#include <TROOT.h>

#include <ROOT/RError.hxx>
#include <atomic>
#include <iostream>
#include <utility>

namespace penstock::root {
namespace {

thread_local std::optional<std::string>* firstComplaint = nullptr;  // null outside callRoot
std::atomic<ErrorHandlerFunc_t> hostsHandler = DefaultErrorHandler;

// ROOT has one handler for the process, so what the rest of a program does with ROOT goes on to that program's.
void takeMessage(int level, Bool_t aborts, const char* place, const char* message) {
  if (firstComplaint == nullptr) return hostsHandler.load()(level, aborts, place, message);
  if (level >= kError && !*firstComplaint) *firstComplaint = message;
  if (aborts) throw Error(message);
}

}  // namespace

void callRoot(const std::function<void()>& work) {
  // PyROOT sets its own when it is imported, which may be after ours.
  if (const ErrorHandlerFunc_t handler = GetErrorHandler(); handler != takeMessage) {
    hostsHandler = handler;
    SetErrorHandler(takeMessage);
  }
  std::optional<std::string> complaint;
  std::optional<std::string>* const outer = std::exchange(firstComplaint, &complaint);
  try {
    work();
  } catch (const ROOT::RException& error) {
    complaint = complaint.value_or(error.GetError().GetReport());
  } catch (const std::exception& error) {
    complaint = complaint.value_or(error.what());
  }
  firstComplaint = outer;
  // What follows the first line is ROOT's own stack.
  if (complaint) throw Error(complaint->substr(0, complaint->find('\n')));
}

void callRootIgnoringErrors(const std::function<void()>& work) noexcept {
  try {
    callRoot(work);
  } catch (const Error&) {
    // The file is being given up.
  }
}

}  // namespace penstock::root

const penstock::root::Library* penstockStartRoot() {
  using namespace penstock::root;
  static constexpr Library calls{createNtuple, openNtuple, readRecordText};
  // This starts ROOT's interpreter, which complains there if it finds no compiler. Nothing here needs one.
  const std::ios::iostate state = std::cerr.rdstate();
  std::cerr.setstate(std::ios::failbit);
  const auto restore = [state](std::ostream* stream) { stream->clear(state); };
  const std::unique_ptr<std::ostream, decltype(restore)> silenced(&std::cerr, restore);
  callRoot(ROOT::EnableThreadSafety);
  return &calls;
}
