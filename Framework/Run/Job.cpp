#include "Framework/Job.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <set>

#include "Framework/Backend/Ranks.h"
#include "Framework/Run/Runner.h"

namespace penstock {
namespace {

// The output behind Job::next.
class Batches : public BatchSink {
 public:
  bool blocks() const override { return true; }
  void stayOnDevice(bool stays) { keep_.staysOnDevice = stays; }

  void consumeBatch(const EventBatch& batch) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return waiting_.empty() || mode_ != Mode::HandsOver; });
    if (mode_ != Mode::Drops) waiting_.push_back(batch.retain());
    changed_.notify_all();
  }

  bool waitFor(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, time, [this] { return !waiting_.empty() || isOver_; });
  }

  std::optional<EventBatch> take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !waiting_.empty() || isOver_; });
    if (waiting_.empty()) return std::nullopt;
    EventBatch batch = std::move(waiting_.front());
    waiting_.pop_front();
    changed_.notify_all();
    return batch;
  }

  enum class Mode : std::uint8_t {
    HandsOver,
    Gathers,  // those in flight, without waiting for each to be taken, so that a stopped job can end
    Drops
  };
  void setMode(Mode mode) {
    const std::scoped_lock lock(mutex_);
    mode_ = std::max(mode_, mode);
    if (mode_ == Mode::Drops) waiting_.clear();
    changed_.notify_all();
  }

  void end() {
    const std::scoped_lock lock(mutex_);
    isOver_ = true;
    changed_.notify_all();
  }

 private:
  AnyInputs keep_{this, "keep", "The collections to hand over"};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<EventBatch> waiting_;
  Mode mode_ = Mode::HandsOver;
  bool isOver_ = false;
};

}  // namespace

const char* GivenComponent::nameOf(const std::type_info& type) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  return names.insert(detail::typeName({&type, nullptr})).first->c_str();
}

struct Job::Running {
  void launch(std::launch how) {
    if (result.valid()) throw UsageError("a Job runs once; make another");
    result = std::async(how, [this] {
      const std::shared_ptr<Batches> ending(batches.get(), [](Batches* output) { output->end(); });
      return detail::runToEnd(state, options);
    });
  }

  JobOptions options;
  std::shared_ptr<Batches> batches = std::make_shared<Batches>();
  std::shared_ptr<detail::JobState> state;
  std::shared_future<Summary> result;  // last, since it waits for the job's thread
};

Job::Job(JobFile file, JobOptions options) : running_(std::make_unique<Running>()) {
  const std::string batches(JobGraph::batchesSection);
  running_->batches->stayOnDevice(options.batchesStayOnDevice);
  if (!options.batches.empty()) options.components.emplace_back(batches, running_->batches);
  for (const GivenComponent& given : options.components) {
    file.set(given.section + ".type", std::string(given.type.name), "an object given to the job");
  }
  if (!options.batches.empty()) {
    file.set(batches + ".keep", Value::List(options.batches.begin(), options.batches.end()), "the batches asked for");
  }
  detail::Plan plan = detail::makePlan(file, std::exchange(options.components, {}));
  detail::connectedRanks();  // on the caller's thread, which is also the one that ends MPI
  running_->state = std::make_shared<detail::JobState>(std::move(plan), taskPlace(), options.log);
  running_->options = std::move(options);
}

Job::~Job() {
  stop();
  running_->batches->setMode(Batches::Mode::Drops);
}

JobGraph Job::graph() const {
  JobGraph graph = graphOf(running_->state->plan);
  graph.ownerOfSchemas = running_->state;
  return graph;
}

Summary Job::run() {
  running_->launch(std::launch::deferred);
  return wait();
}

void Job::start() { running_->launch(std::launch::async); }

std::optional<EventBatch> Job::next() {
  if (running_->options.batches.empty()) throw UsageError("name the collections to take in JobOptions::batches");
  if (!running_->result.valid()) start();
  std::optional<EventBatch> batch = running_->batches->take();
  if (!batch) running_->result.get();
  return batch;
}

bool Job::waitFor(std::chrono::milliseconds time) { return running_->batches->waitFor(time); }

Summary Job::wait() {
  if (!running_->result.valid()) throw UsageError("the job has not been started");
  running_->batches->setMode(Batches::Mode::Drops);
  return running_->result.get();
}

bool Job::hasBegunEvents() const {
  const detail::Plan& plan = running_->state->plan;
  return plan.nodes[plan.source].writer->stage != detail::Writer::Stage::Prepare;
}

std::optional<std::string> Job::findChangedInput() const { return running_->state->outputs->inputs.findChange(); }

void Job::stop() {
  running_->state->isStopped = true;
  running_->batches->setMode(Batches::Mode::Gathers);
}

}  // namespace penstock
