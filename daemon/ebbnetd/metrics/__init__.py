"""What the daemon tells its operators: Prometheus metrics, health, readiness and logs."""
