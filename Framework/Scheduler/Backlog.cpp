#include "Framework/Scheduler/Backlog.h"

#include <fmt/format.h>

#include <random>

#include "Framework/Support/EventFault.h"
#include "Framework/Text.h"

namespace penstock {
namespace detail {

Backlog::Backlog(const Node& source, const std::atomic<bool>& isStopped) : node_(source), isStopped_(isStopped) {
  std::random_device random;
  originOfThisRun_ = fmt::format("a stream that cannot be read again ({:08x}{:08x})", random(), random());
  static_cast<StreamingSource&>(*source.component).backlog_ = this;
}

void Backlog::resumeAfter(std::vector<Stretch> stored, std::uint64_t firstLacking) {
  for (Stretch& stretch : stored) {
    const std::uint64_t inAll = std::min(stretch.events, firstLacking);
    firstLacking -= inAll;
    if (inAll > 0) toDrop_[stretch.origin] += inAll;
    if (inAll < stretch.events) owed_.push_back({std::move(stretch.origin), stretch.events - inAll});
  }
}

void Backlog::open(Settings settings) {
  settings_ = std::move(settings);
  added_ = dealt_ = settings_.numbers.first;
  announcer_ = std::thread(&Backlog::announceDueEvents, this);
  reader_ = std::thread(&Backlog::runSource, this);
}

void Backlog::close() {
  const std::scoped_lock lock(mutex_);
  isClosed_ = true;
  hasRoom_.notify_all();
}

void Backlog::shutDown() {
  close();
  if (reader_.joinable()) reader_.join();
  {
    const std::scoped_lock lock(mutex_);
    isShutDown_ = true;
    mayBeDue_.notify_all();
  }
  if (announcer_.joinable()) announcer_.join();
  settings_.onDue = nullptr;
}

void Backlog::runSource() {
  try {
    try {
      const WriterScope scope(node_.writer);
      static_cast<StreamingSource&>(*node_.component).stream(*this);
      if (isOpen() && !owed_.empty()) refuseToLoseOwed();
    } catch (...) {
      rethrowIn(node_.describe());
    }
  } catch (const std::exception& error) {
    failure_.emplace(error.what());
  }
  const std::scoped_lock lock(mutex_);
  wasCutShort_ = !isOpen() && added_ < settings_.numbers.end;
  hasEnded_ = true;
  mayBeDue_.notify_all();
}

void Backlog::refuseToLoseOwed() const {
  std::uint64_t events = 0;
  for (const Stretch& stretch : owed_) events += stretch.events;
  throw Error(
      fmt::format("an output lacks {} that another has stored. The first are from {}, which has not come again; "
                  "provide that, or give the outputs new paths",
                  counted(events, "event"), owed_.front().origin));
}

std::optional<std::string> Backlog::owedOrigin() const {
  const std::scoped_lock lock(mutex_);
  return owed_.empty() ? std::nullopt : std::optional(owed_.front().origin);
}

bool Backlog::awaitsAgain(const std::string& startOfOrigin) const {
  const std::scoped_lock lock(mutex_);
  const auto stored = toDrop_.lower_bound(startOfOrigin);
  return stored != toDrop_.end() && stored->first.starts_with(startOfOrigin);
}

// An output knows an event by its number, so those that only some outputs hold must get the same numbers again.
bool Backlog::isStoredAlready(const std::string& origin) {
  if (const auto stored = toDrop_.find(origin); stored != toDrop_.end()) {
    if (--stored->second == 0) toDrop_.erase(stored);
    return true;
  }
  if (owed_.empty()) return false;
  if (owed_.front().origin != origin) refuseToLoseOwed();
  if (--owed_.front().events == 0) owed_.pop_front();
  return false;
}

std::uint64_t Backlog::mostAhead() const { return std::max(2 * settings_.batch, 32U); }

bool Backlog::add(Arrival arrival) {
  if (arrival.origin.empty()) arrival.origin = originOfThisRun_;
  std::unique_lock lock(mutex_);
  if (added_ == settings_.numbers.end || isStoredAlready(arrival.origin)) return isOpen();
  if (!arrival.id) arrival.id = {1, added_};
  entries_.emplace_hint(entries_.end(), added_, Entry{std::move(arrival), Clock::now()});
  if (++added_ == settings_.numbers.end) isClosed_ = true;
  const std::uint64_t ahead = added_ - dealt_;
  if (isAwaited_ && (ahead == 1 || ahead == settings_.batch)) mayBeDue_.notify_all();
  if (ahead >= mostAhead()) hasRoom_.wait(lock, [this] { return isClosed_ || added_ - dealt_ <= mostAhead() / 2; });
  return isOpen();
}

bool Backlog::isDue(std::uint64_t first) const {
  return hasEnded_ || added_ - first >= settings_.batch ||
         (added_ > first && Clock::now() >= entries_.at(first).arrivedAt + settings_.longestWait);
}

std::optional<std::uint64_t> Backlog::endOfBatch(std::uint64_t first) {
  const std::scoped_lock lock(mutex_);
  if (isDue(first)) return std::min(added_, first + settings_.batch);
  isAwaited_ = true;
  mayBeDue_.notify_all();
  return std::nullopt;
}

Clock::time_point Backlog::markDealt(EventRange dealt) {
  const std::scoped_lock lock(mutex_);
  dealt_ = dealt.end;
  if (added_ - dealt_ <= mostAhead() / 2) hasRoom_.notify_all();
  return entries_.at(dealt.first).arrivedAt;
}

void Backlog::announceDueEvents() {
  std::unique_lock lock(mutex_);
  while (!isShutDown_) {
    if (isAwaited_ && isDue(dealt_)) {
      isAwaited_ = false;
      lock.unlock();
      settings_.onDue();
      lock.lock();
    } else if (isAwaited_ && added_ > dealt_) {
      mayBeDue_.wait_until(lock, entries_.at(dealt_).arrivedAt + settings_.longestWait);
    } else {
      mayBeDue_.wait(lock);
    }
  }
}

const Arrival& Backlog::arrivalOf(std::uint64_t number) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(number);
  if (found == entries_.end()) throw Error(fmt::format("event {} of the stream is not under way", number));
  return found->second.arrival;
}

void Backlog::release(std::span<const std::uint64_t> numbers) {
  std::map<std::uint64_t, Entry> released;  // and freed without the lock
  const std::scoped_lock lock(mutex_);
  for (const std::uint64_t number : numbers) released.insert(entries_.extract(number));
}

}  // namespace detail

const Arrival& StreamingSource::arrivalOf(std::uint64_t number) const {
  if (backlog_ == nullptr) throw Error("a source whose isStream is false must override size, id and blockOf");
  return backlog_->arrivalOf(number);
}

}  // namespace penstock
