# Prometheus's alerts for keysetd. They expect a job named keysetd that scrapes `admin_listen`.

groups:
  - name: keysetd
    rules:
      - alert: KeysetdDown
        expr: up{job="keysetd"} == 0 or absent(up{job="keysetd"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: keysetd cannot be scraped.

      - alert: KeysetdListFailing
        expr: |
          sum by (list) (rate(keysetd_requests_total{status=~"5.."}[5m]))
            / sum by (list) (rate(keysetd_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of the list's requests fail. The log's `error` field gives the cause.

      - alert: KeysetdListSlow
        expr: |
          histogram_quantile(0.99,
            sum by (list, le) (rate(keysetd_request_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the list's requests take more than a second. Run `keysetd check`.

      - alert: KeysetdPoolQueueing
        expr: keysetd_pool_waiting > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests keep waiting for a database connection.

      - alert: KeysetdMemoryShort
        expr: increase(keysetd_request_memory_refusals_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests are refused for lack of memory. Raise the limit, or lower `max_page_size`.

      - alert: KeysetdTooManyClients
        expr: increase(keysetd_clients_refused_total{reason="too_many_connections"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Clients are refused at `max_connections`.

      - alert: KeysetdIndexBehind
        expr: keysetd_index_age_seconds > 60 and keysetd_index_loaded == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The tuple index has not caught up with OpenFGA for a minute.

      - alert: KeysetdIndexLost
        expr: keysetd_index_loaded == 0 and max_over_time(keysetd_index_loaded[1d]) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: keysetd no longer has a tuple index. The log gives the cause.

      - alert: KeysetdIndexRepaired
        expr: increase(keysetd_index_repairs_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Tuples changed without showing in OpenFGA's log, so they took effect late.

      - alert: KeysetdReloadFailed
        expr: keysetd_config_stale == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The last SIGHUP has not taken effect. The log gives the cause.

      - alert: KeysetdLogLinesDropped
        expr: increase(keysetd_log_lines_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The program that reads the log is not keeping up.
