rule_files: [../../../deploy/prometheus/rules/thresholds.yml, ../../../deploy/prometheus/rules/pipeline.yml]
group_eval_order: [thresholds, pipeline, alerter, sources]

tests:
  - name: a part that stops answering or leaves DNS fires; a restart or scaling down does not
    interval: 1m
    input_series:
      - {series: 'up{job="scorer", instance="a"}', values: 1 1 0 1+0x17}
      - {series: 'up{job="scorer", instance="b"}', values: 1 1 stale}
      - {series: 'up{job="trainer", instance="c"}', values: 1+0x10 stale}
      - {series: 'up{job="web", instance="d"}', values: 1+0x10 0+0x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: PartDown}
      - {eval_time: 10m, alertname: PartDown}
      - eval_time: 14m
        alertname: PartDown
        exp_alerts:
          - exp_labels: {job: trainer, severity: critical}
            exp_annotations: {summary: trainer has been down for 2 minutes.}
          - exp_labels: {job: web, instance: d, severity: critical}
            exp_annotations: {summary: web at d has been down for 2 minutes.}

  - name: Kafka is unreachable only when no scorer is ready
    interval: 1m
    input_series:
      - {series: 'polarity_consumer_ready{job="scorer", instance="a"}', values: 0+0x20}
      - {series: 'polarity_consumer_ready{job="scorer", instance="b"}', values: 1+0x10 0+0x10}
      - {series: 'polarity_web_feed_up{job="web", instance="d"}', values: 1+0x10 0+0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: KafkaUnreachable}
      - eval_time: 13m
        alertname: KafkaUnreachable
        exp_alerts:
          - exp_labels: {job: scorer, severity: critical}
            exp_annotations: {summary: No scorer has been able to use Kafka for 2 minutes.}
      - {eval_time: 13m, alertname: PageNotUpdating}
      - eval_time: 16m
        alertname: PageNotUpdating
        exp_alerts:
          - exp_labels: {job: web, instance: d, severity: warning}
            exp_annotations: {summary: The page at d has been unable to store posts for 5 minutes.}

  - name: lag fires when it is large and lasts, summed over partitions
    interval: 1m
    input_series:
      - series: polarity_consumer_lag_records{job="scorer", instance="a", partition="0"}
        values: 90000 90000 90000 4000+0x7 6000+0x10
      - series: polarity_consumer_lag_records{job="scorer", instance="b", partition="1"}
        values: 5000+0x21
      - {series: 'polarity_web_lag_records{job="web", instance="a"}', values: 0+0x10 20000+0x10}
      - {series: 'polarity_web_lag_records{job="web", instance="b"}', values: 0+0x10 20000+0x10}
      - {series: 'polarity_web_lag_records{job="indexer", instance="a"}', values: 0+0x10 8000+0x10}
      - {series: 'polarity_web_lag_records{job="indexer", instance="b"}', values: 0+0x10 12000+0x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: LagHigh}
      - {eval_time: 10m, alertname: LagHigh}
      - eval_time: 17m
        alertname: LagHigh
        exp_alerts:
          - exp_labels: {job: scorer, severity: warning}
            exp_annotations: {summary: "scorer has been behind for 5 minutes, now by 11000 records."}
          - exp_labels: {job: indexer, severity: warning}
            exp_annotations: {summary: "indexer has been behind for 5 minutes, now by 20000 records."}
          - exp_labels: {job: web, severity: warning}
            exp_annotations: {summary: "web has been behind for 5 minutes, now by 20000 records."}

  - name: a scorer that finishes nothing is stalled, unless it has nothing to do
    interval: 1m
    input_series:
      - {series: 'polarity_consumer_lag_records{job="scorer", instance="a", partition="0"}', values: 7+0x20}
      - {series: 'polarity_raw_records_total{job="scorer", instance="a"}', values: 0+10x10 100+0x10}
      - {series: 'polarity_consumer_lag_records{job="scorer", instance="b", partition="1"}', values: 0+0x20}
      - {series: 'polarity_raw_records_total{job="scorer", instance="b"}', values: 0+0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: ScorerStalled}
      - eval_time: 16m
        alertname: ScorerStalled
        exp_alerts:
          - exp_labels: {job: scorer, instance: a, severity: critical}
            exp_annotations: {summary: "The scorer at a has finished nothing for 5 minutes, with 7 records waiting."}

  - name: a scorer that waits for the schema registry fires, unless the wait is brief
    interval: 1m
    input_series:
      - {series: 'polarity_schema_registry_waiting{job="scorer", instance="a"}', values: 0 0 1 0+0x6 1+0x10}
      - {series: 'polarity_schema_registry_waiting{job="scorer", instance="b"}', values: 0+0x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: SchemaRegistryUnavailable}
      - eval_time: 14m
        alertname: SchemaRegistryUnavailable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Scoring is paused, because the schema registry is down or refuses our login."}

  - name: slow live posts fire; slow replays do not
    interval: 1m
    input_series:
      - {series: 'polarity_end_to_end_latency_seconds_bucket{mode="live", le="1.0"}', values: 0+100x20 2000+0x20}
      - {series: 'polarity_end_to_end_latency_seconds_bucket{mode="live", le="21.0"}', values: 0+100x41}
      - {series: 'polarity_end_to_end_latency_seconds_bucket{mode="live", le="+Inf"}', values: 0+100x41}
      - {series: 'polarity_end_to_end_latency_seconds_bucket{mode="replay", le="1.0"}', values: 0+0x41}
      - {series: 'polarity_end_to_end_latency_seconds_bucket{mode="replay", le="21.0"}', values: 0+900x41}
      - {series: 'polarity_end_to_end_latency_seconds_bucket{mode="replay", le="+Inf"}', values: 0+900x41}
    alert_rule_test:
      - {eval_time: 20m, alertname: LatencyHigh}
      - eval_time: 35m
        alertname: LatencyHigh
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Live posts have been slow for 10 minutes: one in twenty waits over 20s for its score."}

  - name: new dead letters fire; old ones do not
    interval: 1m
    input_series:
      - {series: 'polarity_dead_letters_total{job="scorer", reason="undecodable"}', values: 5+0x20 6+0x20}
      - {series: 'polarity_labels_dead_total{job="trainer", reason="unknown_label"}', values: 0+0x20 3+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: DeadLetters}
      - eval_time: 22m
        alertname: DeadLetters
        exp_alerts:
          - exp_labels: {job: scorer, reason: undecodable, severity: warning}
            exp_annotations: {summary: The scorer set aside 1 record(s) as undecodable in the last 15 minutes.}
          - exp_labels: {job: trainer, reason: unknown_label, severity: warning}
            exp_annotations: {summary: The trainer set aside 3 record(s) as unknown_label in the last 15 minutes.}
      - {eval_time: 40m, alertname: DeadLetters}

  - name: a source that stays disconnected or is stopped fires; a reconnect or a new container does not
    interval: 1m
    input_series:
      - {series: 'polarity_source_connected{source="bluesky", instance="a"}', values: 1 0 1 stale}
      - {series: 'polarity_source_connected{source="bluesky", instance="b"}', values: _x4 1+0x16}
      - {series: 'polarity_source_connected{source="mastodon", instance="c"}', values: 1+0x10 0+0x10}
      - {series: 'polarity_source_connected{source="x", instance="d"}', values: 1+0x10 stale}
      - {series: 'polarity_source_off{source="x", instance="d"}', values: 1+0x3 0+0x6 stale}
      - {series: 'polarity_source_connected{source="paused", instance="e"}', values: 1+0x3 stale}
      - {series: 'polarity_source_off{source="paused", instance="e"}', values: 0+0x3 1+0x3 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: SourceDisconnected}
      - eval_time: 17m
        alertname: SourceDisconnected
        exp_alerts:
          - exp_labels: {source: mastodon, severity: critical}
            exp_annotations: {summary: mastodon has been disconnected or stopped for 5 minutes.}
          - exp_labels: {source: x, severity: critical}
            exp_annotations: {summary: x has been disconnected or stopped for 5 minutes.}

  - name: a firehose is silent after minutes, a filtered stream after hours
    interval: 1m
    input_series:
      - {series: 'polarity_source_last_event_timestamp_seconds{source="bluesky"}', values: 0+60x10 600+0x9 1260+60x400}
      - {series: 'polarity_source_last_event_timestamp_seconds{source="x"}', values: 0+0x400}
    alert_rule_test:
      - {eval_time: 14m, alertname: SourceSilent}
      - eval_time: 16m
        alertname: SourceSilent
        exp_alerts:
          - exp_labels: {source: bluesky, severity: warning}
            exp_annotations: {summary: bluesky has sent nothing for 6m 0s.}
      - {eval_time: 5h59m, alertname: SourceSilent}
      - eval_time: 6h1m
        alertname: SourceSilent
        exp_alerts:
          - exp_labels: {source: x, severity: warning}
            exp_annotations: {summary: x has sent nothing for 6h 1m 0s.}

  - name: a steady flow of live posts that stops fires, even during a replay
    interval: 1m
    input_series:
      - {series: 'polarity_posts_scored_total{mode="live"}', values: 0+50x30 1500+0x70}
      - {series: 'polarity_posts_scored_total{mode="replay"}', values: 0+50x100}
    alert_rule_test:
      - {eval_time: 85m, alertname: LivePostsStopped}
      - eval_time: 95m
        alertname: LivePostsStopped
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "No live post has been scored for an hour, after 1500 in the last day."}

  - name: a trickle may pause, and a replay may end
    interval: 1m
    input_series:
      - {series: 'polarity_posts_scored_total{mode="live"}', values: 0+5x30 150+0x70}
      - {series: 'polarity_posts_scored_total{mode="replay"}', values: 0+500x30 15000+0x70}
    alert_rule_test:
      - {eval_time: 95m, alertname: LivePostsStopped}

  - name: a loss fires for an hour, even if it came before the first scrape or the part has restarted
    interval: 1m
    input_series:
      - {series: 'polarity_losses_total{job="scorer", reason="expired"}', values: _x10 500+0x5 0+0x70}
      - {series: 'polarity_last_loss_timestamp_seconds{job="scorer", reason="expired"}', values: _x10 590+0x5 0+0x70}
      - {series: 'polarity_losses_total{job="web", reason="replaced"}', values: 0+0x10 3+0x80}
      - {series: 'polarity_last_loss_timestamp_seconds{job="web", reason="replaced"}', values: 0+0x10 650+0x80}
      - {series: 'polarity_losses_total{job="web", reason="expired"}', values: 0+0x90}
      - {series: 'polarity_last_loss_timestamp_seconds{job="web", reason="expired"}', values: 0+0x90}
    alert_rule_test:
      - {eval_time: 9m, alertname: RecordsLost}
      - eval_time: 30m
        alertname: RecordsLost
        exp_alerts:
          - exp_labels: {job: scorer, reason: expired, severity: warning}
            exp_annotations: {summary: "polarity scorer lost records (expired) in the last hour: 500 since it started. polarity doctor says which."}
          - exp_labels: {job: web, reason: replaced, severity: warning}
            exp_annotations: {summary: "polarity web lost records (replaced) in the last hour: 3 since it started. polarity doctor says which."}
      - {eval_time: 75m, alertname: RecordsLost}

  - name: a source that stays without posts fires; one that soon gets some does not
    interval: 1m
    input_series:
      - {series: 'polarity_source_quiet{source="mastodon"}', values: 0 1+0x20}
      - {series: 'polarity_source_quiet{source="bluesky"}', values: 0 1+0x3 0+0x17}
    alert_rule_test:
      - {eval_time: 4m, alertname: SourceSendsNoPosts}
      - eval_time: 10m
        alertname: SourceSendsNoPosts
        exp_alerts:
          - exp_labels: {source: mastodon, severity: warning}
            exp_annotations: {summary: "mastodon is connected, but sends no posts."}

  - name: a part that keeps dying fires; one restart does not
    interval: 1m
    input_series:
      - {series: 'polarity_part_restarts_total{part="scorer"}', values: 0+0x15 1 2 3+0x3}
      - {series: 'polarity_part_restarts_total{part="kafka"}', values: 0+0x15 1+0x5}
    alert_rule_test:
      - {eval_time: 16m, alertname: PartRestarting}
      - eval_time: 20m
        alertname: PartRestarting
        exp_alerts:
          - exp_labels: {part: scorer, severity: warning}
            exp_annotations: {summary: polarity up has restarted scorer 3 times in 15 minutes.}

  - name: history that keeps failing fires, despite its retries; a short failure does not
    interval: 1m
    input_series:
      - {series: 'polarity_history_up{job="indexer"}', values: 1+0x10 0 0 1+0x7 0+0x4 1 0+0x4 1 0+0x9}
    alert_rule_test:
      - {eval_time: 20m, alertname: HistoryNotUpdating}
      - eval_time: 38m
        alertname: HistoryNotUpdating
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Stored posts cannot be brought up to date with the brands, themes and model."}

  - name: half an hour mostly at fast fires; a burst does not
    interval: 1m
    input_series:
      - {series: 'polarity_scoring_info{effort="full"}', values: 1+0x60}
      - {series: 'polarity_posts_by_effort_total{effort="full"}', values: 0+100x60}
      - {series: 'polarity_posts_by_effort_total{effort="fast"}', values: 0+900x10 9000+0x9 9300+300x39}
    alert_rule_test:
      - {eval_time: 35m, alertname: EncoderOverloaded}
      - eval_time: 60m
        alertname: EncoderOverloaded
        exp_alerts:
          - exp_labels: {effort: fast, severity: warning}
            exp_annotations:
              summary: "The scorers have had too little time for the encoder for 30 minutes: 75% of posts are scored at fast."

  - name: scorers that are set to fast, and an alerter without rules, stay quiet
    interval: 1m
    input_series:
      - {series: 'polarity_scoring_info{effort="fast"}', values: 1+0x35}
      - {series: 'polarity_posts_by_effort_total{effort="fast"}', values: 0+900x35}
      - {series: polarity_alerter_rules, values: 0+0x5 stale}
    alert_rule_test:
      - {eval_time: 35m, alertname: EncoderOverloaded}
      - {eval_time: 35m, alertname: AlerterNotChecking}

  - name: no alerter fires; a standby that takes over does not
    interval: 1m
    input_series:
      - {series: 'polarity_alerter_rules{instance="a"}', values: 2+0x5 stale}
      - {series: 'polarity_alerter_checked_timestamp_seconds{instance="a"}', values: 0+60x5 stale}
      - {series: 'polarity_alerter_checked_timestamp_seconds{instance="b"}', values: _x7 420+60x8 stale}
    alert_rule_test:
      - {eval_time: 15m, alertname: AlerterNotChecking}
      - eval_time: 23m
        alertname: AlerterNotChecking
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No alerter is checking the alert rules that were set up on the page.}

  - name: messages that stay undelivered fire; a retry that works does not
    interval: 1m
    input_series:
      - {series: polarity_alerter_waiting_deliveries, values: 0 1+0x4 0+0x13 2+0x20 0+0x20}
      - {series: 'polarity_alerter_deliveries_total{outcome="error"}', values: 0+1x60}
      - {series: 'polarity_alerter_deliveries_total{outcome="given_up"}', values: 0+0x40 2+0x19}
    alert_rule_test:
      - {eval_time: 19m, alertname: AlertsWaiting}
      - eval_time: 36m
        alertname: AlertsWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The alerter has had messages waiting to be delivered for 15 minutes, now 2."}
      - {eval_time: 36m, alertname: AlertsNotDelivered}
      - eval_time: 60m
        alertname: AlertsNotDelivered
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: The alerter gave up on 2 message(s) in the last hour.}
