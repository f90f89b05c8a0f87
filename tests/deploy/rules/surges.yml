rule_files: [../../../deploy/prometheus/rules/thresholds.yml, ../../../deploy/prometheus/rules/brands.yml]
group_eval_order: [thresholds, brand-baselines, brands]
evaluation_interval: 5m

# Each series has one sample every 5 minutes, which is 12 an hour.
tests:
  - name: twenty times the volume fires, though the negative share only goes from 55% to 61%
    interval: 5m
    external_labels: {page_url: "http://page"}
    input_series:
      - {series: 'polarity_brand_mentions_total{brand="Air", mode="live", label="negative"}', values: 0+11x24 508+244x2}
      - {series: 'polarity_brand_mentions_total{brand="Air", mode="live", label="neutral"}', values: 0+9x24 372+156x2}
      # Twenty times as well, but that is 24 posts.
      - {series: 'polarity_brand_mentions_total{brand="Tiny", mode="live", label="neutral"}', values: 0+0.4x24 17.6+8x2}
      - {series: 'polarity_brand_mentions_total{brand="Replayed", mode="live", label="neutral"}', values: 0+20x27}
      - {series: 'polarity_brand_mentions_total{brand="Replayed", mode="replay", label="neutral"}', values: 0+0x24 900+900x2}
    alert_rule_test:
      - {eval_time: 120m, alertname: VolumeSurge}
      - {eval_time: 135m, alertname: NegativeSpike}
      - eval_time: 135m
        alertname: VolumeSurge
        exp_alerts:
          - exp_labels: {brand: Air, window: 15m, severity: warning}
            exp_annotations:
              summary: "Air: 1200 posts in the last 15m, against a usual 60."
              posts: http://page/?brand=Air&from=1970-01-01T01:58:00Z&to=1970-01-01T02:16:00Z

  - name: a first source, and one that catches up after an outage and reconnects, are quiet
    interval: 5m
    input_series:
      - {series: 'polarity_source_connected{source="bluesky"}', values: _x24 1+0x24 0+0x35 1 0 1+0x9}
      - series: polarity_brand_mentions_total{brand="Acme", mode="live", label="neutral"}
        values: 0+0x24 100+100x23 2400+0x35 6100+100x11
    promql_expr_test:
      - {eval_time: 8h, expr: "count_over_time(ALERTS[8h])"}
    alert_rule_test: []

  - name: a daily rush is quiet, and the same at night fires; a small brand fires on the long window
    interval: 5m
    external_labels: {page_url: "http://page"}
    input_series:
      # 30 posts in 15 minutes, and 270 from 04:00 to 05:00 each day.
      - series: polarity_brand_mentions_total{brand="Rush", mode="live", label="neutral"}
        values: 0+10x48 570+90x11 1570+10x275 4410+90x11 5410+10x23
      # The same, but on the second day the rush comes at 06:30.
      - series: polarity_brand_mentions_total{brand="Odd hour", mode="live", label="neutral"}
        values: 0+10x48 570+90x11 1570+10x305 4710+90x5
      # 1.5 posts in 15 minutes, and 24 for the last six hours.
      - series: polarity_brand_mentions_total{brand="Small", mode="live", label="neutral"}
        values: 0+0.5x300 158+8x71
    promql_expr_test:
      - {eval_time: 31h, expr: 'count_over_time(ALERTS{brand="Rush"}[2d])'}
    alert_rule_test:
      - eval_time: 30h45m
        alertname: VolumeSurge
        exp_alerts:
          - exp_labels: {brand: Odd hour, window: 15m, severity: warning}
            exp_annotations:
              summary: "Odd hour: 270 posts in the last 15m, against a usual 38."
              posts: http://page/?brand=Odd+hour&from=1970-01-02T06:28:00Z&to=1970-01-02T06:46:00Z
          - exp_labels: {brand: Small, window: 6h, severity: warning}
            exp_annotations:
              summary: "Small: 554 posts in the last 6h, against a usual 36."
              posts: http://page/?brand=Small&from=1970-01-02T00:43:00Z&to=1970-01-02T06:46:00Z
