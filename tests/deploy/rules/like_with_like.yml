rule_files: [../../../deploy/prometheus/rules/thresholds.yml, ../../../deploy/prometheus/rules/brands.yml]
group_eval_order: [thresholds, brand-baselines, brands]
evaluation_interval: 5m

# Each series has one sample every 5 minutes. The twelfth after the first is at 60m.
tests:
  - name: a better model moves the share from 46% to 63% and is quiet; a real rise after it fires
    interval: 5m
    external_labels: {page_url: "http://page"}
    input_series:
      - {series: 'polarity_scoring_info{version="old", effort="full"}', values: 1+0x12 stale}
      - {series: 'polarity_scoring_info{version="new", effort="full"}', values: _x13 1+0x20}
      - {series: 'polarity_brand_info{brand="Acme", rule="a"}', values: 1+0x33}
      - series: polarity_brand_timely_mentions_total{brand="Acme", effort="full", side="negative"}
        values: 0+46x12 615+63x17 1776+90x2
      - series: polarity_brand_timely_mentions_total{brand="Acme", effort="full", side="other"}
        values: 0+54x12 685+37x17 1324+10x2
    promql_expr_test:
      - {eval_time: 150m, expr: "count_over_time(ALERTS[3h])"}
    alert_rule_test:
      - eval_time: 165m
        alertname: NegativeSpike
        exp_alerts:
          - exp_labels: {brand: Acme, window: 15m, severity: critical}
            exp_annotations:
              summary: "Acme: 90% of posts were negative in the last 15m, against a usual 63%."
              posts: http://page/?brand=Acme&label=negative&from=1970-01-01T02:28:00Z&to=1970-01-01T02:46:00Z

  - name: a new model is quiet after an outage, and on a scorer that exports only its version
    interval: 5m
    input_series:
      - {series: 'polarity_model_info{version="old"}', values: 1+0x12 stale}
      - {series: 'polarity_model_info{version="new"}', values: _x20 1+0x12}
      - {series: 'polarity_brand_mentions_total{brand="Acme", mode="live", label="negative"}', values: 0+46x12 stale _x6 0+80x12}
      - {series: 'polarity_brand_mentions_total{brand="Acme", mode="live", label="neutral"}', values: 0+54x12 stale _x6 0+20x12}
    promql_expr_test:
      - {eval_time: 160m, expr: "count_over_time(ALERTS[3h])"}
    alert_rule_test: []

  - name: a rollback brings its model's baseline back, and a restart changes nothing
    interval: 5m
    input_series:
      - {series: 'polarity_scoring_info{version="old", effort="full", instance="a"}', values: 1+0x12 stale}
      - {series: 'polarity_scoring_info{version="new", effort="full", instance="a"}', values: _x13 1+0x5 stale}
      - {series: 'polarity_scoring_info{version="old", effort="full", instance="b"}', values: _x19 1+0x5}
      - {series: 'polarity_brand_info{brand="Acme", rule="a"}', values: 1+0x24}
      - series: polarity_brand_timely_mentions_total{brand="Acme", effort="full", side="negative"}
        values: 0+50x12 610+10x5 710+50x5
      - series: polarity_brand_timely_mentions_total{brand="Acme", effort="full", side="other"}
        values: 0+50x12 690+90x5 1190+50x5
    promql_expr_test:
      - {eval_time: 120m, expr: "count_over_time(ALERTS[3h])"}
      - eval_time: 115m
        expr: sum(brand_window:polarity_negative_share:expected{window="15m"})
        exp_samples: [{labels: "{}", value: 0.5}]
    alert_rule_test: []

  - name: a wider rule, a new brand and a removed one are quiet, and leave other brands watched
    interval: 5m
    external_labels: {page_url: "http://page"}
    input_series:
      - {series: 'polarity_scoring_info{version="a", effort="full"}', values: 1+0x30}
      - {series: 'polarity_brand_info{brand="Edited", rule="narrow"}', values: 1+0x12 stale}
      - {series: 'polarity_brand_info{brand="Edited", rule="wide"}', values: _x13 1+0x17}
      - {series: 'polarity_brand_timely_mentions_total{brand="Edited", effort="full", side="negative"}', values: 0+10x12 920+800x17}
      - {series: 'polarity_brand_timely_mentions_total{brand="Edited", effort="full", side="other"}', values: 0+40x12 680+200x17}
      - {series: 'polarity_brand_info{brand="New", rule="a"}', values: _x13 1+0x17}
      - {series: 'polarity_brand_timely_mentions_total{brand="New", effort="full", side="negative"}', values: _x13 0+400x17}
      - {series: 'polarity_brand_timely_mentions_total{brand="New", effort="full", side="other"}', values: _x13 0+600x17}
      # Its last 5 minutes were bad, but only once the calm ones have left the window is that a spike.
      - {series: 'polarity_brand_info{brand="Removed", rule="a"}', values: 1+0x12 stale}
      - {series: 'polarity_brand_timely_mentions_total{brand="Removed", effort="full", side="negative"}', values: 0+20x11 265 stale}
      - {series: 'polarity_brand_timely_mentions_total{brand="Removed", effort="full", side="other"}', values: 0+80x11 935 stale}
      - {series: 'polarity_brand_info{brand="Other", rule="a"}', values: 1+0x30}
      - {series: 'polarity_brand_timely_mentions_total{brand="Other", effort="full", side="negative"}', values: 0+20x12 300+60x2 440+20x14}
      - {series: 'polarity_brand_timely_mentions_total{brand="Other", effort="full", side="other"}', values: 0+80x12 1000+40x2 1160+80x14}
    promql_expr_test:
      - eval_time: 150m
        expr: group by (alertname, brand) (count_over_time(ALERTS[3h]))
        exp_samples: [{labels: '{alertname="NegativeSpike", brand="Other"}', value: 1}]
    alert_rule_test: []

  - name: posts that had to take fast are not compared with the rest, which are still watched
    interval: 5m
    input_series:
      - {series: 'polarity_scoring_info{version="a", effort="full"}', values: 1+0x18}
      - {series: 'polarity_brand_info{brand="Calm", rule="a"}', values: 1+0x18}
      - {series: 'polarity_brand_timely_mentions_total{brand="Calm", effort="full", side="negative"}', values: 0+20x12 244+4x5}
      - {series: 'polarity_brand_timely_mentions_total{brand="Calm", effort="full", side="other"}', values: 0+80x12 976+16x5}
      - {series: 'polarity_brand_timely_mentions_total{brand="Calm", effort="fast", side="negative"}', values: 0+0x12 50+50x5}
      - {series: 'polarity_brand_timely_mentions_total{brand="Calm", effort="fast", side="other"}', values: 0+0x12 30+30x5}
      - {series: 'polarity_brand_info{brand="Upset", rule="a"}', values: 1+0x18}
      - {series: 'polarity_brand_timely_mentions_total{brand="Upset", effort="full", side="negative"}', values: 0+20x12 256+16x5}
      - {series: 'polarity_brand_timely_mentions_total{brand="Upset", effort="full", side="other"}', values: 0+80x12 964+4x5}
      - {series: 'polarity_brand_timely_mentions_total{brand="Upset", effort="fast", side="other"}', values: 0+0x12 80+80x5}
    promql_expr_test:
      - eval_time: 90m
        expr: group by (alertname, brand) (count_over_time(ALERTS[3h]))
        exp_samples: [{labels: '{alertname="NegativeSpike", brand="Upset"}', value: 1}]
    alert_rule_test: []

  - name: scorers that stay on different efforts fire; a swap of model does not
    interval: 5m
    input_series:
      - {series: 'polarity_scoring_info{version="old", effort="full", instance="a"}', values: 1 1 stale}
      - {series: 'polarity_scoring_info{version="new", effort="full", instance="b"}', values: _ 1+0x8}
      - {series: 'polarity_scoring_info{version="new", effort="fast", instance="c"}', values: _x5 1+0x4}
    alert_rule_test:
      - {eval_time: 15m, alertname: ScorersDisagree}
      - eval_time: 40m
        alertname: ScorersDisagree
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The scorers have differed in their model, effort or brand rules for 10 minutes, so negative spikes can go unreported.

  - name: after an outage, a backlog fires with its own times; one of the usual posts is quiet
    interval: 5m
    external_labels: {page_url: "http://page"}
    input_series:
      - {series: 'polarity_scoring_info{version="a", effort="full"}', values: 1+0x12 stale _x35 1+0x2}
      - {series: 'polarity_brand_info{brand="A&B \"Co\" \\", rule="a"}', values: 1+0x12 stale _x35 1+0x2}
      - {series: 'polarity_brand_timely_mentions_total{brand="A&B \"Co\" \\", effort="full", side="negative"}', values: 0+5x12 stale _x35 0+0x2}
      - {series: 'polarity_brand_timely_mentions_total{brand="A&B \"Co\" \\", effort="full", side="other"}', values: 0+20x12 stale _x35 0+0x2}
      - {series: 'polarity_brand_backlog_mentions{brand="A&B \"Co\" \\", effort="full", side="negative"}', values: _x49 900+0x2}
      - {series: 'polarity_brand_backlog_start_timestamp_seconds{brand="A&B \"Co\" \\"}', values: _x49 3910+0x2}
      - {series: 'polarity_brand_backlog_end_timestamp_seconds{brand="A&B \"Co\" \\"}', values: _x49 4150+0x2}
      - {series: 'polarity_brand_info{brand="Usual", rule="a"}', values: 1+0x12 stale _x35 1+0x2}
      - {series: 'polarity_brand_timely_mentions_total{brand="Usual", effort="full", side="negative"}', values: 0+20x12 stale _x35 0+20x2}
      - {series: 'polarity_brand_timely_mentions_total{brand="Usual", effort="full", side="other"}', values: 0+80x12 stale _x35 0+80x2}
      - {series: 'polarity_brand_backlog_mentions{brand="Usual", effort="full", side="negative"}', values: _x49 720+0x2}
      - {series: 'polarity_brand_backlog_mentions{brand="Usual", effort="full", side="other"}', values: _x49 2880+0x2}
      - {series: 'polarity_brand_backlog_start_timestamp_seconds{brand="Usual"}', values: _x49 3600+0x2}
      - {series: 'polarity_brand_backlog_end_timestamp_seconds{brand="Usual"}', values: _x49 14400+0x2}
    alert_rule_test:
      - eval_time: 250m
        alertname: NegativeSpike
        exp_alerts:
          - exp_labels: {brand: 'A&B "Co" \', window: backlog, severity: critical}
            exp_annotations:
              summary: 'A&B "Co" \: 100% of posts were negative in a backlog from 1 Jan 01:05 to 1 Jan 01:10 UTC, against a usual 20%.'
              posts: http://page/?brand=A%26B+%22Co%22+%5C&label=negative&from=1970-01-01T01:05:00Z&to=1970-01-01T01:10:00Z
      - eval_time: 250m
        alertname: VolumeSurge
        exp_alerts:
          - exp_labels: {brand: 'A&B "Co" \', window: backlog, severity: warning}
            exp_annotations:
              summary: 'A&B "Co" \: 900 posts in a backlog from 1 Jan 01:05 to 1 Jan 01:10 UTC, against a usual 75.'
              posts: http://page/?brand=A%26B+%22Co%22+%5C&from=1970-01-01T01:05:00Z&to=1970-01-01T01:10:00Z
