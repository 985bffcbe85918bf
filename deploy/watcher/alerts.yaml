# Prometheus rules. With the Prometheus Operator, this is the spec of a PrometheusRule.
groups:
  - name: kubedrift
    rules:
      - alert: KubedriftClusterDiffers
        expr: sum without (status) (kubedrift_objects{status=~"changed|create|prune"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} objects differ from their manifests. The watcher's log names them."
      # While this fires, the silence of the alert above means nothing.
      - alert: KubedriftCannotCheck
        expr: time() - kubedrift_last_success_timestamp_seconds > 120
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The watcher cannot see the cluster, or cannot check some of its manifests.
      # For a Prometheus in each cluster. A central one needs such a rule for each cluster's label.
      - alert: KubedriftAbsent
        expr: absent(kubedrift_cluster_visible)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No watcher is being scraped.
