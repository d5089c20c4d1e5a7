#include "Validation/Compare/Observe.h"

#include "Validation/Bench/Trial.h"

namespace penstock::compare {
namespace {

class Comparison : public Sink {
 public:
  Comparison(Observer observer, SkipObserver skipObserver)
      : observer_(std::move(observer)), skipObserver_(std::move(skipObserver)) {}

  // The one that watches skipped events reads a file.
  bool blocks() const override { return skipObserver_ != nullptr; }
  void consume(const Event& event) override {
    views_.clear();
    for (const AnyInputs::Product& product : keep_.products) views_.push_back(event.get(product));
    observer_(event, views_);
  }
  void skip(const SkippedEvent& event) override { skipObserver_(event); }

 private:
  AnyInputs keep_{this, "keep", "The collections to compare"};
  Observer observer_;
  SkipObserver skipObserver_;
  std::vector<AnyView> views_;
};

}  // namespace

Summary observe(JobFile job, const std::vector<std::string>& products, const Observer& observer,
                const SkipObserver& skipObserver) {
  std::erase_if(job.sections, [](const JobFile::Section& section) {
    return section.name.starts_with("outputs.") || section.name.starts_with("tolerances.");
  });
  // Skipping or redoing an event would hide a module's failure.
  for (JobFile::Section& section : job.sections) {
    std::erase_if(section.settings,
                  [&](const JobFile::Setting& setting) { return !skipObserver && setting.key == "on_error"; });
  }
  job.set("process.keep", Value::List{}, "validate");
  job.set("outputs.validate.keep", Value::List(products.begin(), products.end()), "validate");
  job.set("outputs.validate.when", Value::List{}, "validate");
  return bench::runTrial(std::move(job), {{"outputs.validate", std::make_shared<Comparison>(observer, skipObserver)}});
}

}  // namespace penstock::compare
