"""What an operator sees of a running process: metrics, health routes and logs."""

from stream.monitoring.logs import configure_logging, report_failure
from stream.monitoring.server import MonitoringServer, new_registry

__all__ = ["MonitoringServer", "configure_logging", "new_registry", "report_failure"]
