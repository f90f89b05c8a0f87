# Negative spikes. Only mode="live" counts: Prometheus stamps a post with the time of the scrape, so
# a replay of old posts would look like a spike now. thresholds.yml has the levels.
groups:
  # A week's sums are costly and change slowly. Each ends before its window starts, so that a spike
  # is not part of its own baseline.
  - name: brand-baselines
    interval: 2m
    rules:
      - record: brand_window:polarity_mentions:baseline
        labels: {window: 15m}
        expr: sum_over_time(brand_window:polarity_mentions:increase{window="15m"}[7d:15m] offset 15m)
      - record: brand_window:polarity_mentions:baseline
        labels: {window: 6h}
        expr: sum_over_time(brand_window:polarity_mentions:increase{window="15m"}[7d:15m] offset 6h)
      - record: brand_window:polarity_negative_mentions:baseline
        labels: {window: 15m}
        expr: sum_over_time(brand_window:polarity_negative_mentions:increase{window="15m"}[7d:15m] offset 15m)
      - record: brand_window:polarity_negative_mentions:baseline
        labels: {window: 6h}
        expr: sum_over_time(brand_window:polarity_negative_mentions:increase{window="15m"}[7d:15m] offset 6h)

  - name: brands
    rules:
      - record: brand_window:polarity_mentions:increase
        labels: {window: 15m}
        expr: sum by (brand) (increase(polarity_brand_mentions_total{mode="live"}[15m]))
      - record: brand_window:polarity_mentions:increase
        labels: {window: 6h}
        expr: sum by (brand) (increase(polarity_brand_mentions_total{mode="live"}[6h]))
      - record: brand_window:polarity_negative_mentions:increase
        labels: {window: 15m}
        expr: sum by (brand) (increase(polarity_brand_mentions_total{mode="live", label=~".*negative"}[15m]))
      - record: brand_window:polarity_negative_mentions:increase
        labels: {window: 6h}
        expr: sum by (brand) (increase(polarity_brand_mentions_total{mode="live", label=~".*negative"}[6h]))

      - record: brand_window:polarity_negative_share:ratio
        expr: brand_window:polarity_negative_mentions:increase / (brand_window:polarity_mentions:increase > 0)

      # last_over_time bridges the wait for the slower group after Prometheus has been down.
      - record: brand_window:polarity_negative_share:baseline
        expr: |
          last_over_time(brand_window:polarity_negative_mentions:baseline[1d])
          / (last_over_time(brand_window:polarity_mentions:baseline[1d]) >= scalar(polarity_threshold:baseline_posts))

      # Once a brand has any baseline, the assumption is dropped for both windows.
      - record: brand_window:polarity_negative_share:expected
        expr: |
          brand_window:polarity_negative_share:baseline
          or (
            brand_window:polarity_mentions:increase * 0 + scalar(polarity_threshold:assumed_negative_share)
            unless on (brand) brand_window:polarity_negative_share:baseline
          )

      - record: brand_window:polarity_negative_share:z
        expr: |
          (brand_window:polarity_negative_share:ratio - brand_window:polarity_negative_share:expected)
          / sqrt(
            brand_window:polarity_negative_share:expected * (1 - brand_window:polarity_negative_share:expected)
            / brand_window:polarity_mentions:increase
          )

      # The negative share, only while it is a spike.
      - record: brand_window:polarity_negative_share:spike
        expr: |
          brand_window:polarity_negative_share:ratio
            >= brand_window:polarity_negative_share:expected + scalar(polarity_threshold:spike_rise)
          and brand_window:polarity_mentions:increase >= scalar(polarity_threshold:spike_posts)
          and brand_window:polarity_negative_mentions:increase >= scalar(polarity_threshold:spike_negative_posts)
          and brand_window:polarity_negative_share:z >= scalar(polarity_threshold:spike_z)

      # A sharp spike stays in the long window for six hours, but should be reported only once.
      - record: brand_window:polarity_negative_share:new_spike
        expr: |
          brand_window:polarity_negative_share:spike{window="15m"}
          or (
            brand_window:polarity_negative_share:spike{window="6h"}
            unless on (brand) max_over_time(brand_window:polarity_negative_share:spike{window="15m"}[6h])
          )

      - alert: NegativeSpike
        expr: |
          brand_window:polarity_negative_share:new_spike{window="15m"}
          and brand_window:polarity_negative_share:baseline
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations: &against-baseline
          # The name is compared in the template, so it never becomes part of a query.
          summary: >-
            {{ $labels.brand }}: {{ humanizePercentage $value }} of posts were negative in the last
            {{ $labels.window }}, against a usual
            {{ range query "brand_window:polarity_negative_share:baseline" }}
            {{- if and (eq .Labels.brand $labels.brand) (eq .Labels.window $labels.window) }}
            {{- humanizePercentage .Value }}{{ end }}{{ end }}.
          posts: &posts >-
            {{ $externalLabels.page_url }}/?brand={{ urlquery $labels.brand }}&label=negative&period={{ $labels.window }}

      - alert: NegativeSpikeSlow
        expr: |
          brand_window:polarity_negative_share:new_spike{window="6h"}
          and brand_window:polarity_negative_share:baseline
        keep_firing_for: 30m
        labels: {severity: warning}
        annotations: *against-baseline

      - alert: NegativeWithoutBaseline
        expr: |
          brand_window:polarity_negative_share:new_spike
          unless brand_window:polarity_negative_share:baseline
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.brand }}: {{ humanizePercentage $value }} of posts were negative in the last
            {{ $labels.window }}. It has no baseline yet, so that may be usual.
          posts: *posts
