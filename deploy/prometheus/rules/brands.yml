# Negative spikes and surges in volume. thresholds.yml has the levels.
#
# Prometheus stamps a post with the time of the scrape. So replays never count, and live posts that
# were scored late have a window of their own, "backlog", beside "15m" and "6h". A scorer without
# polarity_brand_timely_mentions_total, which is an older one, is read as if it were never late.
#
# Like is compared with like. A volume is compared with those under the same brand rule. A share is
# compared with those under the same rule, model and effort, which together are a "scoring".
groups:
  # A week's sums are costly and change slowly. Each ends before its window starts, so that a spike
  # is not part of its own baseline.
  - name: brand-baselines
    interval: 2m
    rules:
      - record: scoring_window:polarity_mentions:baseline
        labels: {window: 15m}
        expr: |
          sum_over_time(scoring:polarity_mentions:increase15m[7d:15m] offset 15m)
          and scoring:polarity_mentions:increase15m
      - record: scoring_window:polarity_mentions:baseline
        labels: {window: 6h}
        expr: |
          sum_over_time(scoring:polarity_mentions:increase15m[7d:15m] offset 6h)
          and scoring:polarity_mentions:increase15m
      - record: scoring_window:polarity_negative_mentions:baseline
        labels: {window: 15m}
        expr: |
          sum_over_time(scoring:polarity_negative_mentions:increase15m[7d:15m] offset 15m)
          and scoring:polarity_mentions:increase15m
      - record: scoring_window:polarity_negative_mentions:baseline
        labels: {window: 6h}
        expr: |
          sum_over_time(scoring:polarity_negative_mentions:increase15m[7d:15m] offset 6h)
          and scoring:polarity_mentions:increase15m

      # Under any scoring. It tells a new brand from one whose baseline has begun again.
      - record: brand:polarity_mentions:week
        expr: |
          sum by (brand) (
            sum_over_time(brand_window:polarity_mentions:increase{window!="6h"}[7d:15m] offset 15m)
          )

      # A quarter of an hour's posts at each hour of the day, in UTC. count_values makes the label.
      - record: rule_hour:polarity_volume:median
        expr: |
          quantile_over_time(0.5, (
            rule:polarity_volume:increase15m * on () group_left (hour) count_values("hour", hour())
          )[7d:15m] offset 2h)
          and on (brand, rule) rule_window:polarity_brand:steady
      - record: rule:polarity_volume:mean
        expr: |
          avg_over_time(rule:polarity_volume:increase15m[7d:15m] offset 15m)
          and count_over_time(rule:polarity_volume:increase15m[7d:15m] offset 15m)
            >= scalar(polarity_threshold:surge_baseline_quarters)
          and on (brand, rule) rule_window:polarity_brand:steady

      # The busier of the two nearest hours, as a daily rush need not keep to the clock. It is never
      # under the mean, or a few posts at night would be a surge.
      - record: rule_window:polarity_volume:baseline
        labels: {window: 15m}
        expr: |
          max by (brand, rule) (
            rule:polarity_volume:mean
            or rule_hour:polarity_volume:median and on (hour) (
              count_values("hour", hour(vector(time() - 1800))) or count_values("hour", hour(vector(time() + 1800)))
            )
          )
      # A backlog may be from any hour, so it is compared with the busiest.
      - record: rule_window:polarity_volume:baseline
        labels: {window: backlog}
        expr: max by (brand, rule) (rule:polarity_volume:mean or rule_hour:polarity_volume:median)
      - record: rule_window:polarity_volume:baseline
        labels: {window: 6h}
        expr: |
          24 * avg_over_time(rule:polarity_volume:increase15m[7d:15m] offset 6h)
          and count_over_time(rule:polarity_volume:increase15m[7d:15m] offset 6h) >= 24
          and on (brand, rule) rule_window:polarity_brand:steady

  # One group, as each rule must see what those above it made at the same moment.
  - name: brands
    rules:
      # What scored each window.
      - record: model_window:polarity_scoring:seen
        labels: {window: 15m}
        expr: |
          group by (version, effort) (last_over_time(polarity_scoring_info[15m]))
          or on () group by (version) (last_over_time(polarity_model_info[15m]))
          or on () vector(1)
      - record: model_window:polarity_scoring:seen
        labels: {window: 6h}
        expr: |
          group by (version, effort) (last_over_time(polarity_scoring_info[6h]))
          or on () group by (version) (last_over_time(polarity_model_info[6h]))
          or on () vector(1)
      - record: model_window:polarity_scoring:seen
        labels: {window: backlog}
        expr: model_window:polarity_scoring:seen{window="15m"}
      - record: rule_window:polarity_brand:seen
        labels: {window: 15m}
        expr: |
          group by (brand, rule) (last_over_time(polarity_brand_info[15m]))
          or on (brand) group by (brand) (polarity_brand_mentions_total)
      - record: rule_window:polarity_brand:seen
        labels: {window: 6h}
        expr: |
          group by (brand, rule) (last_over_time(polarity_brand_info[6h]))
          or on (brand) group by (brand) (polarity_brand_mentions_total)
      - record: rule_window:polarity_brand:seen
        labels: {window: backlog}
        expr: rule_window:polarity_brand:seen{window="15m"}

      # The windows that hold no change, of brands that have not been removed.
      - record: rule_window:polarity_brand:steady
        expr: |
          rule_window:polarity_brand:seen
          and on (brand, window) count by (brand, window) (rule_window:polarity_brand:seen) == 1
          unless (rule_window:polarity_brand:seen unless on (brand) polarity_brand_info and on () polarity_scoring_info)
      - record: scoring_window:polarity_brand:steady
        expr: |
          rule_window:polarity_brand:steady * on (window) group_left (version, effort) (
            model_window:polarity_scoring:seen
            and on (window) count by (window) (model_window:polarity_scoring:seen) == 1
          )

      # The posts of each window.
      - record: brand_effort_side_window:polarity_mentions:increase
        labels: {window: backlog}
        expr: sum by (brand, effort, side) (polarity_brand_backlog_mentions)
      - record: brand_effort_side_window:polarity_mentions:increase
        labels: {window: 15m}
        expr: |
          sum by (brand, effort, side) (increase(polarity_brand_timely_mentions_total[15m]))
          or on (brand) sum by (brand, side) (label_replace(
            increase(polarity_brand_mentions_total{mode="live"}[15m]), "side", "negative", "label", ".*negative"
          ))
      - record: brand_effort_side_window:polarity_mentions:increase
        labels: {window: 6h}
        expr: |
          sum by (brand, effort, side) (increase(polarity_brand_timely_mentions_total[6h]))
          or on (brand) sum by (brand, side) (label_replace(
            increase(polarity_brand_mentions_total{mode="live"}[6h]), "side", "negative", "label", ".*negative"
          ))

      # When they arrived, to the minute. A post that is on time may be two minutes old.
      - record: brand_window:polarity_mentions:from
        expr: |
          60 * floor((
            group by (brand, window) (rule_window:polarity_brand:seen{window="15m"}) * (time() - 15 * 60 - 120)
            or group by (brand, window) (rule_window:polarity_brand:seen{window="6h"}) * (time() - 6 * 3600 - 120)
            or label_replace(min by (brand) (polarity_brand_backlog_start_timestamp_seconds), "window", "backlog", "", "")
          ) / 60)
      - record: brand_window:polarity_mentions:to
        expr: |
          60 + 60 * floor((
            group by (brand, window) (rule_window:polarity_brand:seen{window!="backlog"}) * time()
            or label_replace(max by (brand) (polarity_brand_backlog_end_timestamp_seconds), "window", "backlog", "", "")
          ) / 60)

      # Shares leave out the posts that `auto` had to score at a lower effort than usual.
      - record: brand_window:polarity_mentions:increase
        expr: |
          sum by (brand, window) (
            brand_effort_side_window:polarity_mentions:increase
            and on (effort, window) model_window:polarity_scoring:seen
          )
      - record: brand_window:polarity_negative_mentions:increase
        expr: |
          sum by (brand, window) (
            brand_effort_side_window:polarity_mentions:increase{side="negative"}
            and on (effort, window) model_window:polarity_scoring:seen
          )
      - record: brand_window:polarity_negative_share:ratio
        expr: brand_window:polarity_negative_mentions:increase / (brand_window:polarity_mentions:increase > 0)

      # What later baselines are made of.
      - record: scoring:polarity_mentions:increase15m
        expr: |
          sum by (brand) (brand_window:polarity_mentions:increase{window!="6h"})
          * on (brand) group_left (rule, version, effort) scoring_window:polarity_brand:steady{window="15m"}
      - record: scoring:polarity_negative_mentions:increase15m
        expr: |
          sum by (brand) (brand_window:polarity_negative_mentions:increase{window!="6h"})
          * on (brand) group_left (rule, version, effort) scoring_window:polarity_brand:steady{window="15m"}

      # last_over_time bridges the wait for the slower group after Prometheus has been down.
      - record: brand_window:polarity_mentions:baseline
        expr: |
          sum by (brand, window) (
            last_over_time(scoring_window:polarity_mentions:baseline[1d]) and scoring_window:polarity_brand:steady
          )
      - record: brand_window:polarity_negative_mentions:baseline
        expr: |
          sum by (brand, window) (
            last_over_time(scoring_window:polarity_negative_mentions:baseline[1d]) and scoring_window:polarity_brand:steady
          )
      - record: brand_window:polarity_negative_share:baseline
        expr: |
          brand_window:polarity_negative_mentions:baseline
          / (brand_window:polarity_mentions:baseline >= scalar(polarity_threshold:baseline_posts))
      - record: brand_window:polarity_negative_share:baseline
        labels: {window: backlog}
        expr: brand_window:polarity_negative_share:baseline{window="15m"}

      # The assumption is only for a new brand. After a change, nothing is expected until the
      # baseline is back.
      - record: brand_window:polarity_negative_share:expected
        expr: |
          brand_window:polarity_negative_share:baseline
          or (
            brand_window:polarity_mentions:increase * 0 + scalar(polarity_threshold:assumed_negative_share)
            and on (brand, window) scoring_window:polarity_brand:steady
            unless on (brand) brand_window:polarity_negative_share:baseline
            unless on (brand) last_over_time(brand:polarity_mentions:week[1d]) >= scalar(polarity_threshold:baseline_posts)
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
          brand_window:polarity_negative_share:spike{window!="6h"}
          or (
            brand_window:polarity_negative_share:spike{window="6h"}
            unless on (brand) max_over_time(brand_window:polarity_negative_share:spike{window="15m"}[6h])
          )

      - alert: NegativeSpike
        expr: |
          brand_window:polarity_negative_share:new_spike{window!="6h"}
          and brand_window:polarity_negative_share:baseline
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations: &against-baseline
          # %q quotes a name as PromQL does, so no name can break a query.
          summary: >-
            {{ $of := printf "{brand=%q, window=%q}" $labels.brand $labels.window -}}
            {{ $labels.brand }}: {{ humanizePercentage $value }} of posts were negative
            {{ if ne $labels.window "backlog" }}in the last {{ $labels.window }}{{ else }}in a backlog from
            {{ range query (print "brand_window:polarity_mentions:from" $of) }}{{ (toTime .Value).Format "2 Jan 15:04" }}{{ end }}
            to {{ range query (print "brand_window:polarity_mentions:to" $of) }}{{ (toTime .Value).Format "2 Jan 15:04" }}{{ end }}
            UTC{{ end }}, against a usual
            {{ range query (print "brand_window:polarity_negative_share:baseline" $of) }}{{ humanizePercentage .Value }}{{ end }}.
          # Fixed times, so that it shows the same posts next week.
          posts: &negative-posts >-
            {{ $of := printf "{brand=%q, window=%q}" $labels.brand $labels.window -}}
            {{ $externalLabels.page_url }}/?brand={{ urlquery $labels.brand }}&label=negative
            {{- range query (print "brand_window:polarity_mentions:from" $of) }}&from={{ (toTime .Value).Format "2006-01-02T15:04:05Z" }}{{ end }}
            {{- range query (print "brand_window:polarity_mentions:to" $of) }}&to={{ (toTime .Value).Format "2006-01-02T15:04:05Z" }}{{ end }}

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
            {{ $of := printf "{brand=%q, window=%q}" $labels.brand $labels.window -}}
            {{ $labels.brand }}: {{ humanizePercentage $value }} of posts were negative
            {{ if ne $labels.window "backlog" }}in the last {{ $labels.window }}{{ else }}in a backlog from
            {{ range query (print "brand_window:polarity_mentions:from" $of) }}{{ (toTime .Value).Format "2 Jan 15:04" }}{{ end }}
            to {{ range query (print "brand_window:polarity_mentions:to" $of) }}{{ (toTime .Value).Format "2 Jan 15:04" }}{{ end }}
            UTC{{ end }}. It has no baseline yet, so that may be usual.
          posts: *negative-posts

      # Volume counts posts at any effort. A backlog's is spread over the time that it covers.
      - record: brand_window:polarity_volume:increase
        expr: sum by (brand, window) (brand_effort_side_window:polarity_mentions:increase)
      - record: brand_window:polarity_volume:quarters
        expr: |
          clamp_min(
            (brand_window:polarity_mentions:to{window="backlog"} - brand_window:polarity_mentions:from) / (15 * 60), 1
          )
          or brand_window:polarity_volume:increase * 0 + 1
      # Time without a post on any brand is left out: it means that no source was running.
      - record: rule:polarity_volume:increase15m
        expr: |
          sum by (brand) (brand_window:polarity_volume:increase{window!="6h"} / brand_window:polarity_volume:quarters)
          * on (brand) group_left (rule) rule_window:polarity_brand:steady{window="15m"}
          and on () sum(brand_window:polarity_volume:increase{window!="6h"}) > 0
      - record: brand_window:polarity_volume:expected
        expr: |
          brand_window:polarity_volume:quarters * sum by (brand, window) (
            last_over_time(rule_window:polarity_volume:baseline[1d]) and rule_window:polarity_brand:steady
          )

      # The number of posts, only while it is a surge.
      - record: brand_window:polarity_volume:surge
        expr: |
          brand_window:polarity_volume:increase >= scalar(polarity_threshold:surge_posts)
            >= brand_window:polarity_volume:expected * scalar(polarity_threshold:surge_ratio)
          and on (brand, window) (
            brand_window:polarity_volume:increase
              >= brand_window:polarity_volume:expected * scalar(polarity_threshold:surge_first_day_ratio)
            or (
              rule_window:polarity_brand:steady
              and on (brand, rule) (rule_hour:polarity_volume:median and on (hour) count_values("hour", hour()))
            )
          )

      # A source that has just connected may be catching up, and its posts all arrive now.
      - alert: VolumeSurge
        expr: |
          (
            brand_window:polarity_volume:surge{window="15m"}
            unless on () (
              max_over_time(polarity_source_connected[15m]) == 1
              unless on (source) max_over_time(polarity_source_connected[15m] offset 20m) == 1
            )
          )
          or brand_window:polarity_volume:surge{window="backlog"}
          or (
            brand_window:polarity_volume:surge{window="6h"}
            unless on (brand) max_over_time(brand_window:polarity_volume:surge{window="15m"}[6h])
          )
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $of := printf "{brand=%q, window=%q}" $labels.brand $labels.window -}}
            {{ $labels.brand }}: {{ printf "%.0f" $value }} posts
            {{ if ne $labels.window "backlog" }}in the last {{ $labels.window }}{{ else }}in a backlog from
            {{ range query (print "brand_window:polarity_mentions:from" $of) }}{{ (toTime .Value).Format "2 Jan 15:04" }}{{ end }}
            to {{ range query (print "brand_window:polarity_mentions:to" $of) }}{{ (toTime .Value).Format "2 Jan 15:04" }}{{ end }}
            UTC{{ end }}, against a usual
            {{ range query (print "brand_window:polarity_volume:expected" $of) }}{{ printf "%.0f" .Value }}{{ end }}.
          posts: >-
            {{ $of := printf "{brand=%q, window=%q}" $labels.brand $labels.window -}}
            {{ $externalLabels.page_url }}/?brand={{ urlquery $labels.brand }}
            {{- range query (print "brand_window:polarity_mentions:from" $of) }}&from={{ (toTime .Value).Format "2006-01-02T15:04:05Z" }}{{ end }}
            {{- range query (print "brand_window:polarity_mentions:to" $of) }}&to={{ (toTime .Value).Format "2006-01-02T15:04:05Z" }}{{ end }}

      # No share is compared meanwhile. A change of model or rule takes seconds.
      - alert: ScorersDisagree
        expr: |
          count(group by (version, effort) (polarity_scoring_info)) > 1
          or max(count by (brand) (group by (brand, rule) (polarity_brand_info))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The scorers have differed in their model, effort or brand rules for 10 minutes, so
            negative spikes can go unreported.
