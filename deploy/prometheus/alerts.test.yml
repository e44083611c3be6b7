# promtool test rules deploy/prometheus/alerts.test.yml
# Each test lists all that fires, so it also shows that the other alerts keep quiet.
rule_files: [alerts.yml]

tests:
  - name: a busy fleet that works off a backlog is quiet
    interval: 1m
    input_series:
      - {series: 'tagwell_lag{stream="pages"}', values: 90000-100x60}
      - {series: 'tagwell_events_in_total{stream="pages"}', values: 0+100x60}
      - {series: 'tagwell_lag{stream="labels"}', values: 0x60}
      - {series: 'tagwell_events_in_total{stream="labels"}', values: 7x60}
      - {series: 'tagwell_dead_letters_total{stream="pages"}', values: 3x60}
      - {series: 'tagwell_run_failing{work="refresh", task="topics"}', values: 0x60}
      - {series: tagwell_model_server_up, values: 1x48 0 0 1x10}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 50m, exp_samples: []}

  - name: one drift event, one dead letter and a missed gate
    interval: 1m
    input_series:
      - {series: 'tagwell_lag{stream="pages"}', values: 0x120}
      - {series: 'tagwell_drift_events_total{task="topics", cause="new_subject"}', values: 0x9 1x110}
      - {series: 'tagwell_dead_letters_total{stream="pages"}', values: 0x9 1x110}
      - {series: 'tagwell_run_failing{work="refresh", task="sector"}', values: 1x30 0x90}
    promql_expr_test:
      - expr: &firing sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="TagwellDrift", task="topics", cause="new_subject"}', value: 1}
          - {labels: '{alertname="TagwellDeadLetters", stream="pages"}', value: 1}
          - {labels: '{alertname="TagwellRefreshFailed", work="refresh", task="sector"}', value: 1}
      - {expr: *firing, eval_time: 90m, exp_samples: []}

  - name: a loss fires for a day, even if the first scrape of the worker already shows it
    interval: 1m
    input_series:
      - {series: 'tagwell_lag{stream="pages"}', values: 0x1500}
      - {series: 'tagwell_last_loss_timestamp_seconds{stream="pages"}', values: _x10 600x1490}
      - {series: 'tagwell_last_loss_timestamp_seconds{stream="labels"}', values: 0x1500}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples: [{labels: '{alertname="TagwellInputLost", stream="pages"}', value: 1}]
      - {expr: *firing, eval_time: 1460m, exp_samples: []}

  - name: a backlog that grows while the workers work
    interval: 1m
    input_series:
      - {series: 'tagwell_lag{stream="pages"}', values: 0+500x60}
      - {series: 'tagwell_events_in_total{stream="pages"}', values: 0+100x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="TagwellLag", stream="pages"}', value: 1}]

  - name: workers that wait for the model server are not stalled
    interval: 1m
    input_series:
      - {series: 'tagwell_lag{stream="pages"}', values: 20x60}
      - {series: 'tagwell_events_in_total{stream="pages"}', values: 5x60}
      - {series: tagwell_model_server_up, values: 0x30 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="TagwellModelServerDown"}', value: 1}]
      - expr: *firing
        eval_time: 50m
        exp_samples: [{labels: '{alertname="TagwellWorkerStalled", stream="pages"}', value: 1}]

  - name: no worker at all
    interval: 1m
    input_series:
      - {series: 'tagwell_lag{stream="pages"}', values: 0x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="TagwellWorkerStalled"}', value: 1}]

  - name: a worker in a crash loop
    interval: 1m
    input_series:
      - {series: 'tagwell_lag{stream="pages"}', values: 0 stale _ _ 0 stale _ _ 0 stale _ _ 0 stale _ _}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="TagwellWorkerStalled"}', value: 1}]

  - name: a dead endpoint, a flaky one, a stopped role and expired events
    interval: 1m
    input_series:
      - {series: 'tagwell_lag{stream="pages"}', values: 0x180}
      - {series: 'tagwell_destination_failing{destination="dead", stream="s"}', values: 1x30 0x150}
      - {series: 'tagwell_destination_failing{destination="flaky", stream="s"}', values: 1x180}
      - series: 'tagwell_destination_events_total{destination="flaky", stream="s", outcome="delivered"}'
        values: 0+5x180
      - series: 'tagwell_destination_caught_up_timestamp_seconds{destination="flaky", stream="s"}'
        values: 0+60x180
      - series: 'tagwell_destination_caught_up_timestamp_seconds{destination="stopped", stream="s"}'
        values: 0+60x10
      - series: 'tagwell_destination_last_loss_timestamp_seconds{destination="dead", stream="s"}'
        values: 0x59 3600x120
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TagwellDestinationFailing", destination="dead", stream="s"}', value: 1}
      - expr: *firing
        eval_time: 150m
        exp_samples:
          - {labels: '{alertname="TagwellDestinationBehind", destination="stopped", stream="s"}', value: 1}
          - {labels: '{alertname="TagwellDestinationMissedEvents", destination="dead", stream="s"}', value: 1}
