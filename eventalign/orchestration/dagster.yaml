telemetry:
  enabled: false
nux: # a dialog that offers a newsletter
  enabled: false
freshness: # no asset has a policy of either kind, so their daemons would only use the processor
  enabled: false
auto_materialize:
  enabled: false
  use_sensors: false
concurrency:
  runs:
    max_concurrent_runs: 3
  pools: # one run at a time in each, in the order of the queue: batches that overlap could give other events
    granularity: run
    default_limit: 1
run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 2 # at 1, looking at an empty queue takes 0.7% of a core
retention:
  schedule:
    purge_after_days:
      skipped: 1
  sensor:
    purge_after_days:
      skipped: 1
