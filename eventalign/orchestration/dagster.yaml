telemetry:
  enabled: false
nux: # a dialog that offers a newsletter
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 2
    tag_concurrency_limits: # batches that overlap could give other events than the same ones in turn
      - {key: eventalign/ingest, limit: 1}
run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
retention:
  sensor:
    purge_after_days:
      skipped: 1
