# Tested by alerts.test.yml. The rules hold under `tagwell up` and with a process for each role.
groups:
  - name: tagwell
    rules:
      - alert: TagwellDrift
        expr: sum by (task, cause) (increase(tagwell_drift_events_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} has drifted: {{ $labels.cause }}"
          description: >-
            `tagwell tail events.drift` names the site and example records. For broken_template,
            open an example, fix the site or its producer, and send its pages again. For
            new_subject, look at the examples, and at `tagwell taxonomy` once discovery has run. For
            model_worse, run `tagwell models rollback TASK` if it followed a promotion, and
            otherwise send more labels.

      - alert: TagwellLag
        expr: max by (stream) (tagwell_lag) > 1000 and deriv(max by (stream) (tagwell_lag)[15m:]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} has a backlog that is not shrinking"
          description: >-
            Nothing is lost for 14 days, but tags are late. If tagwell_model_queued_texts is high,
            add a model server or a GPU. Otherwise add workers, up to the number of partitions.

      - alert: TagwellDeadLetters
        expr: sum by (stream) (increase(tagwell_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Inputs on {{ $labels.stream }} could not be used"
          description: >-
            `tagwell dead-letters list` gives each cause. If the data was wrong, fix the producer
            and send it again. If Tagwell lacked a label or a task, add it and run
            `tagwell dead-letters replay`. Dead letters are kept for 14 days.

      - alert: TagwellInputLost
        expr: time() - max by (stream) (tagwell_last_loss_timestamp_seconds > 0) < 24 * 3600
        labels: {severity: critical}
        annotations:
          summary: "Kafka removed messages of {{ $labels.stream }} before a worker read them"
          description: >-
            `tagwell status` gives the partitions and offsets. Send those records again from their
            source. Then raise the topic's retention, or find out why the workers were down or
            behind for that long, or who deleted the topic.

      - alert: TagwellModelServerDown
        expr: max(tagwell_model_server_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker reaches the model server
          description: >-
            New records wait, and none is lost. Read the model server's log: it may be out of
            memory, or still downloading a base model. If it is running, check the workers'
            model_server_url and TAGWELL_TOKEN.

      - alert: TagwellRefreshFailed
        expr: max by (work, task) (tagwell_run_failing) == 1
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.work }} of {{ $labels.task }} failed or missed the gate"
          description: >-
            The live model is untouched. `tagwell status` gives the reason. After a missed gate,
            look for wrong labels in the run's report, and correct them or overrule the gate with
            `tagwell models promote`. After a failure, `tagwell refresh TASK` shows the whole error.

      # A worker in a crash loop reports its lag now and then, so half the time counts as none.
      - alert: TagwellWorkerStalled
        expr: >-
          (max by (stream) (tagwell_lag) > 0
          unless sum by (stream) (increase(tagwell_events_in_total[5m])) > 0
          unless on () max(tagwell_model_server_up) == 0)
          or avg_over_time((group(tagwell_lag) or vector(0))[5m:15s]) < 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Messages wait and no worker handles them, or no worker runs
          description: >-
            Read the workers' logs for a crash loop, and check that they reach Kafka and have disk
            space. A restart is safe: a worker goes on from its last finished batch.

      # A receiver that fails now and then still takes events, and is left alone.
      - alert: TagwellDestinationFailing
        expr: >-
          max by (destination, stream) (tagwell_destination_failing) == 1
          unless sum by (destination, stream)
          (increase(tagwell_destination_events_total{outcome="delivered"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.destination }} takes no events of {{ $labels.stream }}"
          description: >-
            `tagwell status` gives the error and the event that waits. Delivery resumes by itself,
            and nothing is lost until the stream's retention has passed. If the receiver refuses
            only that event, add its id to the destination's `skip`.

      # The last day's values count, so this also fires when the role has stopped.
      - alert: TagwellDestinationBehind
        expr: >-
          time() - max by (destination, stream)
          (max_over_time(tagwell_destination_caught_up_timestamp_seconds[1d])) > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} has not caught up with {{ $labels.stream }} for 2 hours"
          description: >-
            Check with `tagwell status` that `tagwell destinations` runs. If it does and nothing
            fails, the receiver is slower than the stream: make it answer before it does its work,
            or use Parquet. After a destination is removed, this ends within a day.

      - alert: TagwellDestinationMissedEvents
        expr: >-
          time() - max by (destination, stream)
          (tagwell_destination_last_loss_timestamp_seconds > 0) < 24 * 3600
        labels: {severity: critical}
        annotations:
          summary: "Events of {{ $labels.stream }} expired before {{ $labels.destination }} got them"
          description: >-
            `tagwell status` gives the partitions and offsets. The later events are still
            delivered. For a compacted stream, `tagwell export` has the current records.
