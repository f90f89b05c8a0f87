"""Metrics that a service reads off its model and its consumer, at each scrape."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Protocol

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream.kafka.faust.status import WorkerStatus

if TYPE_CHECKING:
    from ensemble import Model


class ModelSource(Protocol):
    @property
    def model(self) -> "Model": ...
    @property
    def failures(self) -> Mapping[str, int]: ...
    @property
    def healthy(self) -> bool: ...


class ModelCollector(Collector):
    """Only the model in use is reported, so the `version` label has one value at a time."""

    def __init__(self, source: ModelSource) -> None:
        self._source = source

    def collect(self) -> Iterator[Metric]:
        model = self._source.model
        info = GaugeMetricFamily(
            "polarity_model_info", "Always 1; the label names the model in use.", labels=["version"]
        )
        info.add_metric([model.version], 1)
        scoring = GaugeMetricFamily(
            "polarity_scoring_info",
            "Always 1; the labels name that model and its effort when there is time.",
            labels=["version", "effort"],
        )
        scoring.add_metric([model.version, model.effort], 1)
        weights = GaugeMetricFamily(
            "polarity_model_member_weight", "Each member's weight in that model.", labels=["member"]
        )
        for member, weight in model.member_weights.items():
            weights.add_metric([member], weight)
        failures = CounterMetricFamily(
            "polarity_model_load_failures",
            "Published models that could not be used.",
            labels=["reason"],
        )
        for reason, count in self._source.failures.items():
            failures.add_metric([reason], count)
        yield from (info, scoring, weights, failures)


class ConsumerCollector(Collector):
    def __init__(self, app: WorkerStatus) -> None:
        self._app = app

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "polarity_consumer_lag_records",
            "Records not yet dealt with, in each of this worker's partitions.",
            labels=["topic", "partition"],
        )
        for (topic, partition), behind in sorted(self._app.lag.items()):
            lag.add_metric([topic, str(partition)], behind)
        yield lag
        yield GaugeMetricFamily(
            "polarity_consumer_ready",
            "1 while this worker is in its group and Kafka answers.",
            self._app.not_ready() is None,
        )
        yield CounterMetricFamily(
            "polarity_consumer_rebalances",
            "Times that this worker was given its share of the partitions.",
            self._app.rebalances,
        )
