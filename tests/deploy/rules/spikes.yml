rule_files: [../../../deploy/prometheus/rules/thresholds.yml, ../../../deploy/prometheus/rules/brands.yml]
group_eval_order: [thresholds, brand-baselines, brands]

# These cases have only the series that every scorer exports. like_with_like.yml has the rest.
# Each series has one sample a minute. "0+2x60 126+6x14" is 2 a minute for an hour, then 6.
tests:
  - name: a rise from 20% to 60% over two scorers and five classes fires, once
    interval: 1m
    external_labels: {page_url: "http://page"}
    input_series:
      - series: polarity_brand_mentions_total{brand="A&B \"Co\"", mode="live", label="neutral", instance="a"}
        values: 0+8x60 484+4x14 548+8x60
      - series: polarity_brand_mentions_total{brand="A&B \"Co\"", mode="live", label="negative", instance="a"}
        values: 0+2x136
      - series: polarity_brand_mentions_total{brand="A&B \"Co\"", mode="live", label="very_negative", instance="b"}
        values: 0+0x60 4+4x14 60+0x60
      - series: polarity_brand_mentions_total{brand="Calm", mode="live", label="neutral"}
        values: 0+9x136
      - series: polarity_brand_mentions_total{brand="Calm", mode="live", label="negative"}
        values: 0+1x136
    alert_rule_test:
      - {eval_time: 60m, alertname: NegativeSpike}
      - eval_time: 75m
        alertname: NegativeSpike
        exp_alerts:
          - exp_labels: {brand: 'A&B "Co"', window: 15m, severity: critical}
            exp_annotations:
              summary: 'A&B "Co": 60% of posts were negative in the last 15m, against a usual 20%.'
              posts: http://page/?brand=A%26B+%22Co%22&label=negative&from=1970-01-01T00:58:00Z&to=1970-01-01T01:16:00Z
      - {eval_time: 75m, alertname: NegativeWithoutBaseline}
      - {eval_time: 100m, alertname: NegativeSpike}

  - name: each brand misses exactly one of the tests, and stays quiet
    interval: 1m
    input_series:
      # 20% to 100%, but of 28 posts.
      - series: polarity_brand_mentions_total{brand="Few posts", mode="live", label="neutral"}
        values: 0+8x40 320+0x34
      - series: polarity_brand_mentions_total{brand="Few posts", mode="live", label="negative"}
        values: 0+2x40 80+0x19 81.9+1.9x14
      # 1% to 20%, but that is 9 posts.
      - series: polarity_brand_mentions_total{brand="Few negative", mode="live", label="neutral"}
        values: 0+9.9x60 596.4+2.4x14
      - series: polarity_brand_mentions_total{brand="Few negative", mode="live", label="negative"}
        values: 0+0.1x60 6.6+0.6x14
      # A z of 8.7, but from 20% to 29%.
      - series: polarity_brand_mentions_total{brand="Small rise", mode="live", label="neutral"}
        values: 0+80x60 4871+71x14
      - series: polarity_brand_mentions_total{brand="Small rise", mode="live", label="negative"}
        values: 0+20x60 1229+29x14
      # 40% to 60% of 45 posts, which is a z of 2.7.
      - series: polarity_brand_mentions_total{brand="Chance", mode="live", label="neutral"}
        values: 0+6x60 361.2+1.2x14
      - series: polarity_brand_mentions_total{brand="Chance", mode="live", label="negative"}
        values: 0+4x60 241.8+1.8x14
    alert_rule_test:
      - {eval_time: 75m, alertname: NegativeSpike}
      - {eval_time: 75m, alertname: NegativeWithoutBaseline}

  - name: a replay, and a brand without posts, stay quiet
    interval: 1m
    input_series:
      - series: polarity_brand_mentions_total{brand="Acme", mode="live", label="neutral"}
        values: 0+8x75
      - series: polarity_brand_mentions_total{brand="Acme", mode="live", label="negative"}
        values: 0+2x75
      - series: polarity_brand_mentions_total{brand="Acme", mode="replay", label="negative"}
        values: 0+500x10 5000+0x49 5500+500x14
      - series: polarity_brand_mentions_total{brand="Unheard of", mode="live", label="negative"}
        values: 0+0x75
    alert_rule_test:
      - {eval_time: 10m, alertname: NegativeWithoutBaseline}
      - {eval_time: 75m, alertname: NegativeSpike}
    promql_expr_test:
      - {eval_time: 75m, expr: 'brand_window:polarity_negative_share:ratio{brand="Unheard of"}'}

  - name: a brand that never had a complaint fires, also across a scorer's restart
    interval: 1m
    external_labels: {page_url: "http://page"}
    input_series:
      - series: polarity_brand_mentions_total{brand="Acme", mode="live", label="positive"}
        values: 0+5x65 5+5x9
      - series: polarity_brand_mentions_total{brand="Acme", mode="live", label="negative"}
        values: 0+0x60 5+5x4 5+5x9
    alert_rule_test:
      - eval_time: 75m
        alertname: NegativeSpike
        exp_alerts:
          - exp_labels: {brand: Acme, window: 15m, severity: critical}
            exp_annotations:
              summary: "Acme: 50% of posts were negative in the last 15m, against a usual 0%."
              posts: http://page/?brand=Acme&label=negative&from=1970-01-01T00:58:00Z&to=1970-01-01T01:16:00Z

  - name: a new install warns of a mostly negative brand, until it learns that this is usual
    interval: 1m
    external_labels: {page_url: "http://page"}
    input_series:
      - series: polarity_brand_mentions_total{brand="Grim", mode="live", label="neutral"}
        values: 0+4x60
      - series: polarity_brand_mentions_total{brand="Grim", mode="live", label="negative"}
        values: 0+16x60
      - series: polarity_brand_mentions_total{brand="Mixed", mode="live", label="neutral"}
        values: 0+45x60
      - series: polarity_brand_mentions_total{brand="Mixed", mode="live", label="negative"}
        values: 0+55x60
    alert_rule_test:
      - eval_time: 5m
        alertname: NegativeWithoutBaseline
        exp_alerts:
          - exp_labels: {brand: Grim, window: 15m, severity: warning}
            exp_annotations:
              summary: "Grim: 80% of posts were negative in the last 15m. It has no baseline yet, so that may be usual."
              posts: http://page/?brand=Grim&label=negative&from=1969-12-31T23:48:00Z&to=1970-01-01T00:06:00Z
      - {eval_time: 5m, alertname: NegativeSpike}
      - {eval_time: 45m, alertname: NegativeWithoutBaseline}
      - {eval_time: 45m, alertname: NegativeSpike}

  - name: a small brand fires on the long window, where a sharp spike does not fire again
    interval: 1m
    external_labels: {page_url: "http://page"}
    input_series:
      # 15 posts in 15 minutes: 20% negative for four hours, then 60% for six.
      - series: polarity_brand_mentions_total{brand="Small", mode="live", label="neutral"}
        values: 0+0.8x240 192.4+0.4x359
      - series: polarity_brand_mentions_total{brand="Small", mode="live", label="negative"}
        values: 0+0.2x240 48.6+0.6x359
      # The same, but 20% throughout.
      - series: polarity_brand_mentions_total{brand="Steady", mode="live", label="neutral"}
        values: 0+0.8x600
      - series: polarity_brand_mentions_total{brand="Steady", mode="live", label="negative"}
        values: 0+0.2x600
      # As Steady, with 300 complaints in the eighth hour.
      - series: polarity_brand_mentions_total{brand="Sharp", mode="live", label="neutral"}
        values: 0+0.8x600
      - series: polarity_brand_mentions_total{brand="Sharp", mode="live", label="negative"}
        values: 0+0.2x450 390.2+0.2x149
    alert_rule_test:
      - {eval_time: 4h, alertname: NegativeSpikeSlow}
      - {eval_time: 10h, alertname: NegativeSpike}
      - eval_time: 10h
        alertname: NegativeSpikeSlow
        exp_alerts:
          - exp_labels: {brand: Small, window: 6h, severity: warning}
            exp_annotations:
              summary: "Small: 60% of posts were negative in the last 6h, against a usual 20%."
              posts: http://page/?brand=Small&label=negative&from=1970-01-01T03:58:00Z&to=1970-01-01T10:01:00Z

  - name: a small brand is watched before it has a baseline
    interval: 1m
    external_labels: {page_url: "http://page"}
    input_series:
      - series: polarity_brand_mentions_total{brand="Small", mode="live", label="negative"}
        values: 0+0.5x70
    alert_rule_test:
      - {eval_time: 50m, alertname: NegativeWithoutBaseline}
      - eval_time: 70m
        alertname: NegativeWithoutBaseline
        exp_alerts:
          - exp_labels: {brand: Small, window: 6h, severity: warning}
            exp_annotations:
              summary: "Small: 100% of posts were negative in the last 6h. It has no baseline yet, so that may be usual."
              posts: http://page/?brand=Small&label=negative&from=1969-12-31T19:08:00Z&to=1970-01-01T01:11:00Z
