#include "Validation/Compare/Observe.h"

#include "Framework/Plan/Tolerances.h"

namespace penstock::compare {
namespace {

// A job file cannot carry a function, but its components are made on the thread that runs it.
thread_local const Observer* startingObserver = nullptr;
thread_local const SkipObserver* startingSkipObserver = nullptr;

class Comparison : public Sink {
 public:
  void consume(const Event& event) override {
    views_.clear();
    for (const AnyInputs::Product& product : keep_.products) views_.push_back(event.get(product));
    (*observer_)(event, views_);
  }
  void skip(const SkippedEvent& event) override { (*skipObserver_)(event); }

 private:
  AnyInputs keep_{this, "keep", "The collections to compare"};
  const Observer* observer_ = startingObserver;
  const SkipObserver* skipObserver_ = startingSkipObserver;
  std::vector<AnyView> views_;
};

}  // namespace

Summary observe(JobFile job, const std::vector<std::string>& products, const Observer& observer,
                const SkipObserver& skipObserver) {
  // Registered only now, after the user's job has been checked: it is no type for job files.
  [[maybe_unused]] static const bool registered = detail::registerComponent(
      detail::interfaceVersion, detail::componentType<Comparison>("(comparison)", "Part of penstock validate"));
  std::erase_if(job.sections, [](const JobFile::Section& section) {
    return section.name.starts_with("outputs.") || detail::isToleranceSection(section);
  });
  // Skipping or redoing an event would hide a module's failure.
  for (JobFile::Section& section : job.sections) {
    std::erase_if(section.settings,
                  [&](const JobFile::Setting& setting) { return !skipObserver && setting.key == "on_error"; });
  }
  job.set("process.keep", Value::List{}, "validate");
  job.set("outputs.validate.type", std::string("(comparison)"), "validate");
  job.set("outputs.validate.keep", Value::List(products.begin(), products.end()), "validate");
  job.set("outputs.validate.when", Value::List{}, "validate");
  startingObserver = &observer;
  startingSkipObserver = &skipObserver;
  return runJob(job);
}

}  // namespace penstock::compare
