# Every level at which an alert fires, and why. The other rules and the dashboards read them from
# here. After a change: docker compose restart prometheus
groups:
  - name: thresholds
    rules:
      # A negative spike must pass all four tests in one window.
      # With fewer posts than this, a share is mostly chance.
      - {record: "polarity_threshold:spike_posts", expr: "30"}
      # A handful of complaints is not news, even about a well-liked brand.
      - {record: "polarity_threshold:spike_negative_posts", expr: "10"}
      # The rise over the baseline's negative share. At high volume a trivial rise passes the z test.
      - {record: "polarity_threshold:spike_rise", expr: "0.10"}
      # Binomial standard deviations over the baseline. At low volume 10 points are often chance.
      - {record: "polarity_threshold:spike_z", expr: "3"}

      # Posts that make a baseline. With 200, its own standard error is at most 3.5 points.
      - {record: "polarity_threshold:baseline_posts", expr: "200"}
      # The negative share assumed until then. It is high, because some brands mostly hear
      # complaints: 23 of 30 posts must be negative, or 65 of 100.
      - {record: "polarity_threshold:assumed_negative_share", expr: "0.5"}

      # A surge is this many times the usual posts. A daily cycle alone cannot put more than 4 times
      # the average into 6 hours.
      - {record: "polarity_threshold:surge_ratio", expr: "5"}
      # The same until a brand has been seen at this hour of the day, as a morning may be that busy.
      - {record: "polarity_threshold:surge_first_day_ratio", expr: "10"}
      # Five times next to nothing is not news.
      - {record: "polarity_threshold:surge_posts", expr: "30"}
      # Quarters of an hour that make a usual volume.
      - {record: "polarity_threshold:surge_baseline_quarters", expr: "3"}

      # Ten full batches. A worker that keeps up clears that many in seconds.
      - {record: "polarity_threshold:lag_records", expr: "10000"}
      # The 95th percentile, from arrival to score. Well under a second is normal.
      - {record: "polarity_threshold:latency_seconds", expr: "5"}
      # The share of posts at `fast` from which `auto` is no longer just absorbing a burst.
      - {record: "polarity_threshold:fast_share", expr: "0.5"}
      # An alerter checks every few seconds, and a standby takes over well within this.
      - {record: "polarity_threshold:alerter_silence_seconds", expr: "5 * 60"}
      # Dead letters to tolerate in 15 minutes. None, since each is a post or label left out.
      - {record: "polarity_threshold:dead_letters", expr: "0"}

      # Bluesky sends its whole network's posts, many a second, so 5 quiet minutes are a fault.
      - {record: "polarity_threshold:firehose_silence_seconds", expr: "5 * 60"}
      # A filtered stream or a small server can be quiet for a night's worth of hours.
      - {record: "polarity_threshold:stream_silence_seconds", expr: "6 * 3600"}
      # Live posts in a day from which an empty hour is a fault. That is about 40 an hour.
      - {record: "polarity_threshold:steady_posts_per_day", expr: "1000"}

      # Labels behind a live accuracy that is worth comparing.
      - {record: "polarity_threshold:accuracy_labels", expr: "200"}
      # The fall from the week's average that is worth a person's time...
      - {record: "polarity_threshold:accuracy_fall", expr: "0.05"}
      # ...provided that it is this many standard errors: about 10 points with 200 labels.
      - {record: "polarity_threshold:accuracy_z", expr: "3"}
