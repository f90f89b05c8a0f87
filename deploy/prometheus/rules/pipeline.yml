# Is every post getting through? thresholds.yml has the levels.
groups:
  - name: pipeline
    rules:
      - record: job:polarity_lag_records:sum
        # Each indexer gives the lag of its own partitions, and each page that of them all.
        expr: >-
          sum by (job) (polarity_consumer_lag_records)
          or sum by (job) (polarity_web_lag_records{job="indexer"})
          or max by (job) (polarity_web_lag_records)

      # A stopped container leaves DNS, and so has no `up` at all.
      - alert: PartDown
        expr: |
          up{job=~"scorer|trainer|ingest|web|indexer|alerter|supervisor|alertmanager|grafana"} == 0
          or absent(up{job="scorer"})
          or absent(up{job="trainer"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.job }}{{ with $labels.instance }} at {{ . }}{{ end }} has been down for 2 minutes.

      # `polarity up` restarts a part too quickly for PartDown.
      - alert: PartRestarting
        expr: increase(polarity_part_restarts_total[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: >-
            polarity up has restarted {{ $labels.part }} {{ printf "%.0f" $value }} times in 15 minutes.

      - alert: KafkaUnreachable
        expr: max by (job) (polarity_consumer_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.job }} has been able to use Kafka for 2 minutes.

      # It is 0 for a moment at each rebalance.
      - alert: SchemaRegistryUnavailable
        expr: max(avg_over_time(polarity_schema_registry_waiting[2m])) > 0.5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Scoring is paused, because the schema registry is down or refuses our login.

      - alert: PageNotUpdating
        expr: polarity_web_feed_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The page at {{ $labels.instance }} has been unable to store posts for 5 minutes.

      # It is 1 for a moment at each retry.
      - alert: HistoryNotUpdating
        expr: max(avg_over_time(polarity_history_up[15m]) and polarity_history_up) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Stored posts cannot be brought up to date with the brands, themes and model.

      - alert: LagHigh
        expr: job:polarity_lag_records:sum > scalar(polarity_threshold:lag_records)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.job }} has been behind for 5 minutes, now by {{ printf "%.0f" $value }} records.

      # A quiet brand may take days to reach LagHigh's level.
      - alert: ScorerStalled
        expr: |
          sum by (job, instance) (polarity_consumer_lag_records{job="scorer"}) > 0
          and increase(polarity_raw_records_total[2m]) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: >-
            The scorer at {{ $labels.instance }} has finished nothing for 5 minutes, with
            {{ printf "%.0f" $value }} records waiting.

      - alert: LatencyHigh
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(polarity_end_to_end_latency_seconds_bucket{mode="live"}[5m])))
          > scalar(polarity_threshold:latency_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Live posts have been slow for 10 minutes: one in twenty waits over
            {{ humanizeDuration $value }} for its score.

      - record: effort:polarity_posts:share
        expr: |
          sum by (effort) (rate(polarity_posts_by_effort_total[5m]))
          / on () group_left () (sum(rate(polarity_posts_by_effort_total[5m])) > 0)

      - alert: EncoderOverloaded
        expr: |
          effort:polarity_posts:share{effort="fast"} > scalar(polarity_threshold:fast_share)
          and on () polarity_scoring_info{effort="full"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            The scorers have had too little time for the encoder for 30 minutes:
            {{ humanizePercentage $value }} of posts are scored at fast.

      - alert: DeadLetters
        expr: |
          sum by (job, reason) (
            increase(polarity_dead_letters_total[15m]) or increase(polarity_labels_dead_total[15m])
          ) > scalar(polarity_threshold:dead_letters)
        labels: {severity: warning}
        annotations:
          summary: >-
            The {{ $labels.job }} set aside {{ printf "%.0f" $value }} record(s) as
            {{ $labels.reason }} in the last 15 minutes.

      # Most losses are found at a start, before the first scrape, where `increase` sees none.
      - alert: RecordsLost
        expr: |
          sum by (job, reason) (max_over_time(polarity_losses_total[1h])) > 0
          and time() - max by (job, reason) (max_over_time(polarity_last_loss_timestamp_seconds[1h])) < 3600
        labels: {severity: warning}
        annotations:
          summary: >-
            polarity {{ $labels.job }} lost records ({{ $labels.reason }}) in the last hour:
            {{ printf "%.0f" $value }} since it started. polarity doctor says which.

  # The built-in alerts cannot report their own failure.
  - name: alerter
    rules:
      # Looking back a day also catches an alerter whose container has stopped.
      - alert: AlerterNotChecking
        expr: |
          max(last_over_time(polarity_alerter_rules[1d])) > 0
          unless time() - max(max_over_time(polarity_alerter_checked_timestamp_seconds[1h]))
            < scalar(polarity_threshold:alerter_silence_seconds)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No alerter is checking the alert rules that were set up on the page.

      - alert: AlertsWaiting
        expr: max(polarity_alerter_waiting_deliveries) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The alerter has had messages waiting to be delivered for 15 minutes, now
            {{ printf "%.0f" $value }}.

      - alert: AlertsNotDelivered
        expr: sum(increase(polarity_alerter_deliveries_total{outcome="given_up"}[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: The alerter gave up on {{ printf "%.0f" $value }} message(s) in the last hour.

  - name: sources
    rules:
      # Looking back a day also catches a source whose container has stopped. One that was paused
      # or removed on the page is `off`, which is remembered across a restart of its container.
      - alert: SourceDisconnected
        expr: |
          max by (source) (max_over_time(polarity_source_connected[1d]))
          unless max by (source) (polarity_source_connected) == 1
          unless (
            max by (source) (polarity_source_off)
            or max by (source) (last_over_time(polarity_source_off[1d]))
          ) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }} has been disconnected or stopped for 5 minutes."

      - alert: SourceSilent
        expr: |
          time() - max by (source) (polarity_source_last_event_timestamp_seconds{source="bluesky"})
            > scalar(polarity_threshold:firehose_silence_seconds)
          or time() - max by (source) (polarity_source_last_event_timestamp_seconds)
            > scalar(polarity_threshold:stream_silence_seconds)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} has sent nothing for {{ humanizeDuration $value }}."

      # Deletes and keep-alives count as events, so SourceSilent misses a feed that is turned off.
      - alert: SourceSendsNoPosts
        expr: max by (source) (polarity_source_quiet) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} is connected, but sends no posts."

      # This one also covers your own producers, which export nothing.
      - alert: LivePostsStopped
        expr: |
          sum(increase(polarity_posts_scored_total{mode="live"}[1d])) >= scalar(polarity_threshold:steady_posts_per_day)
          and sum(increase(polarity_posts_scored_total{mode="live"}[1h])) == 0
        labels: {severity: warning}
        annotations:
          summary: >-
            No live post has been scored for an hour, after {{ printf "%.0f" $value }} in the last day.
